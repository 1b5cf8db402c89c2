"""Matches. Replay and collection both play them by `advance`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import home
from ..errors import InputError
from ..games.game import Choice
from ..games.players import Script
from ..models.model import Model
from ..models.roster import look_up
from .design import Condition, Design
from .keys import Request
from .log import Log
from .seats import Decision, Player, Seat


@dataclass(slots=True)
class Match:
    """One trial of one cell, and the rounds played so far."""

    seats: list[Seat]
    trial: int
    played: list[list[Decision]] = field(default_factory=list)
    over: bool = False
    _made: dict[int, Decision] = field(default_factory=dict)  # this round's, by seat
    _scripts: dict[int, Script] = field(default_factory=dict)  # each seat's own copy

    @property
    def complete(self) -> bool:
        return self.over and all(made.reading.status == "valid" for made in self.played[-1])

    def history(self, seat: Seat) -> list[tuple[Choice, Choice]]:
        """(own, other) choices, as `seat` sees them."""
        pairs = [*seat.condition.history]
        pairs += [(first.reading.choice, second.reading.choice) for first, second in self.played]
        return pairs if seat.number == 1 else [(second, first) for first, second in pairs]

    def advance(self, log: Log) -> list[tuple[Seat, Request]]:
        """Play as far as the log allows, and return what the next round lacks."""
        while not self.over:
            missing = []
            for seat in (seat for seat in self.seats if seat.number not in self._made):
                if isinstance(seat.player, Script) and seat.number not in self._scripts:
                    self._scripts[seat.number] = seat.player.fresh()
                script = self._scripts.get(seat.number)
                found = seat.decide(self.trial, self.history(seat), log, script)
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

    def owed(self, log: Log) -> Iterator[tuple[Seat, int]]:
        """Each model seat, with how many decisions it has yet to make if the match runs its course."""
        waiting = [seat for seat, _ in self.advance(log)]
        for seat in self.seats:
            if waiting and isinstance(seat.player, Model):
                later = seat.design.rounds - len(self.played) - 1
                yield seat, later + any(seat is other for other in waiting)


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
    cells = [seats_of(design, condition, player) for condition in design._conditions]
    return [
        Match(seats, trial) for seats in cells for trial in range(1, seats[0].condition.trials + 1)
    ]
