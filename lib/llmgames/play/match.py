"""Matches. Replay and collection both play them by `advance`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .. import home
from ..design.condition import Condition
from ..design.design import Design
from ..errors import InputError
from ..games.game import Choice
from ..games.players import Script
from ..models.model import Model
from ..models.roster import look_up
from .keys import Request
from .log import Log
from .seats import Decision, Player, Seat, identity

SENT = "params max_tokens answer temperature logprobs structure seed max_steps".split()


@dataclass(slots=True)
class Match:
    """One trial of one cell, and the rounds played so far."""

    seats: list[Seat]
    trial: int
    played: list[list[Decision]] = field(default_factory=list)
    over: bool = False
    _made: dict[int, Decision] = field(default_factory=dict)  # this round's, by seat
    _scripts: dict[int, Script] = field(default_factory=dict)  # each seat's own copy
    _prefer: int | None = None  # the file of the log that it follows
    _tried: bool = False

    @property
    def design(self) -> Design:
        return self.seats[0].design

    @property
    def condition(self) -> Condition:
        return self.seats[0].condition

    @property
    def player(self) -> Player:
        """The player that the design is run for."""
        return self.seats[0].player

    @property
    def weighed(self) -> bool:
        return any(isinstance(s.player, Model) and s.format.weighs for s in self.seats)

    def again(self, trial: int) -> "Match":
        return Match(self.seats, trial)

    @property
    def complete(self) -> bool:
        return self.over and all(made.reading.status == "valid" for made in self.played[-1])

    def history(self, seat: Seat) -> list[tuple[Choice, Choice]]:
        """(own, other) choices, as `seat` sees them."""
        pairs = [*seat.condition.history]
        pairs += [(first.reading.choice, second.reading.choice) for first, second in self.played]
        return pairs if seat.number == 1 else [(second, first) for first, second in pairs]

    def advance(self, log: Log) -> list[tuple[Seat, Request]]:
        """Play as far as the log allows, and return what the next round lacks.

        Merged logs may answer a round twice. If the first answer leads to rounds that nobody
        bought, the match follows the file that goes furthest.
        """
        missing = self._play(log)
        if missing and self.played and not self._tried:
            made = [
                *self._made.values(),
                *(decision for round in self.played for decision in round),
            ]
            for file in sorted({file for decision in made for file in decision.rivals}):
                other = Match(self.seats, self.trial, _prefer=file)
                lacks = other._play(log)
                if (other.over, len(other.played)) > (self.over, len(self.played)):
                    self.played, self.over, missing = other.played, other.over, lacks
                    self._made, self._scripts, self._prefer = other._made, other._scripts, file
        self._tried = True
        return missing

    def _play(self, log: Log) -> list[tuple[Seat, Request]]:
        while not self.over:
            missing = []
            for seat in (seat for seat in self.seats if seat.number not in self._made):
                if isinstance(seat.player, Script) and seat.number not in self._scripts:
                    self._scripts[seat.number] = seat.player.fresh()
                script = self._scripts.get(seat.number)
                found = seat.decide(self.trial, self.history(seat), log, script, self._prefer)
                if isinstance(found, list):
                    missing += [(seat, request) for request in found]
                else:
                    self._made[seat.number] = found
            if missing:
                return missing
            decisions = [self._made.pop(seat.number) for seat in self.seats]
            self.played.append(decisions)
            unusable = any(decision.reading.status != "valid" for decision in decisions)
            self.over = unusable or len(self.played) == self.seats[0].design.rounds
        return []

    def ahead(self) -> list[tuple[Seat, int]]:
        """Each decision that models have yet to make if the match runs its course, in order, with
        about how many characters its prompt will have."""
        start = len(self.played)
        return [
            (seat, seat.prompt_sizes[round])
            for round in range(start, start if self.over else self.design.rounds)
            for seat in self.seats
            if isinstance(seat.player, Model) and (round > start or seat.number not in self._made)
        ]

    def decisions_of(self, player: Player) -> Iterator[Decision]:
        for decisions in self.played:
            yield from (d for s, d in zip(self.seats, decisions, strict=True) if s.player is player)

    def exchange(
        self, model: Model, round: int
    ) -> tuple[int, list[dict[str, str]], list[Decision]]:
        """A round near this one: its number, what `model` was sent, and its decision before the rest."""
        seat, earlier = self.seats[0], min(round, len(self.played)) - 1
        history = Match(self.seats, self.trial, self.played[:earlier]).history(seat)
        return len(history) + 1, seat.view.messages(seat.view.lines(history)), self.played[earlier]


Job = list[Match]  # one design, played by one player
Players = Iterable[str | Player] | str | Player


def owed(jobs: Sequence[Job], log: Log) -> Counter[str]:
    """Play every match as far as the log allows, and count the decisions still to make, by model."""
    waiting = (match for job in jobs for match in job if match.advance(log))
    return Counter(seat.player.name for match in waiting for seat, _ in match.ahead())


def models_in(job: Job) -> list[Model]:
    found = {id(s.player): s.player for m in job for s in m.seats if isinstance(s.player, Model)}
    return list(found.values())


def player_named(given: str | Player) -> Player:
    if isinstance(given, str):
        return look_up(given, home.roster())
    if not isinstance(given, Model | Script):
        raise InputError(f"A player is a Model, a roster name or a script, not {given!r}.")
    return given


def seats_of(design: Design, condition: Condition, player: Player) -> list[Seat]:
    """Seat 2 is filled in repeated play, and in one-shot play only by a script."""
    rival = player if condition.against == "self" else player_named(condition.against)
    seats = [Seat(design, condition, 1, player, rival)]
    if design.rounds > 1 or (isinstance(rival, Script) and condition.against != "self"):
        seats.append(Seat(design, condition, 2, rival, player))
    return seats


def matches_of(design: Design, player: Player) -> list[Match]:
    """Cell by cell, so that a local server can reuse each prompt's start."""
    cells = [seats_of(design, condition, player) for condition in design.conditions]
    return [
        Match(seats, trial) for seats in cells for trial in range(1, seats[0].condition.trials + 1)
    ]


def players_of(design: Design, models: Players) -> list[Player]:
    given = [models] if isinstance(models, str | Model | Script) else list(models)
    players = [player_named(each) for each in given]
    if not players:
        raise InputError("Name at least one model or script.")
    if len({player.name for player in players}) < len(players):
        raise InputError("Two players have the same name, so would be pooled. Set `name` for each.")
    sends = {(identity(p), *(repr(getattr(p, a, "")) for a in SENT)) for p in players}
    if len(sends) < len(players):
        raise InputError(
            "Two models have the same id and settings, so would share their replies. If they "
            "differ, give each its own `revision`."
        )
    for model in (player for player in players if isinstance(player, Model)):
        if model.temperature != "honoured" and len({c.temperature for c in design.conditions}) > 1:
            raise InputError(
                f"Design {design.name} contrasts temperatures, but temperature is "
                f"{model.temperature} by {model.name}. Leave that model out."
            )
    return players
