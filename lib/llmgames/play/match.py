"""Matches. Replay and collection both play them by `advance`."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from math import inf

from .. import home, limits
from ..design.checks import check
from ..design.condition import Condition
from ..design.design import Design
from ..design.meeting import Meeting
from ..errors import InputError
from ..games.players import Script
from ..models.model import Model
from ..models.roster import look_up
from .keys import Request
from .lineup import Ask, Expected, Lineup, Made
from .log import Log
from .seats import Decision, Player, Seat, identity

SENT = "params max_tokens answer temperature logprobs structure seed max_steps".split()


class Match:
    """One trial of one cell, and what has been played of it.

    Where files of the log answer a request differently, it follows the one that it `prefer`s.
    """

    def __init__(self, lineup: Lineup, trial: int, prefer: int | None = None) -> None:
        self.lineup, self.trial, self.prefer = lineup, trial, prefer
        self.design, self.condition = lineup.design, lineup.condition
        self.step, self.over = 0, False
        self.meetings: list[Meeting] = []
        self.made: Made = {}
        self.lacks: dict[int, list[Request]] = {}  # at this step, by subject
        self._asks: list[Ask] = []  # of this step
        self._scripts: dict[int, Script] = {}  # each subject's own copy
        self._course = lineup.course(trial, self.made, self.meetings)

    @property
    def seats(self) -> list[Seat]:
        return self.lineup.seats

    @property
    def weighed(self) -> bool:
        return self.lineup.weighed

    @property
    def complete(self) -> bool:
        return self.over and all(each.reading.status == "valid" for each in self.made.values())

    def again(self, trial: int) -> "Match":
        return Match(self.lineup, trial)

    def advance(self, log: Log) -> list[tuple[Seat, Request]]:
        """Play as far as the log allows, and return what the next step lacks.

        Merged logs may answer a request twice. If the first answer leads to rounds that nobody
        bought, the match follows the file that goes furthest.
        """
        fresh = not self._asks
        self._play(log)
        for file in sorted(log.passed_over) if fresh and self.lacks and self.step else ():
            other = Match(self.lineup, self.trial, file)
            other._play(log)
            if (other.over, other.step) > (self.over, self.step):
                vars(self).update(vars(other))
        return [(ask.seat, each) for ask in self._asks for each in self.lacks.get(ask.subject, ())]

    def _play(self, log: Log) -> None:
        replies = partial(log.get, prefer=self.prefer)
        self._asks, self.lacks = self._asks or next(self._course, []), {}
        while self._asks:
            for seat, subject, meeting, memory, place in self._asks:
                if place in self.made:
                    continue
                if isinstance(seat.player, Script):
                    if subject not in self._scripts:
                        self._scripts[subject] = seat.player.fresh()
                    self.made[place] = seat.follow(
                        self._scripts[subject], self.trial, meeting, memory
                    )
                elif isinstance(found := seat.decide(self.trial, meeting, memory, replies), list):
                    self.lacks[subject] = found
                else:
                    self.made[place] = found
            if self.lacks:
                return
            self._asks, self.step = next(self._course, []), self.step + 1
        self.over = True

    def ahead(self) -> list[Expected]:
        """Each decision that models have yet to make, if the match runs its course."""
        step, lacks = self.step, self.lacks
        return [
            each
            for each in ([] if self.over else self.lineup.rehearsal(self.trial, self.made))
            if each.step > step or (each.step == step and (each.subject in lacks or not lacks))
        ]

    def decisions_of(self, player: Player) -> Iterator[Decision]:
        made = self.made.items()
        return (each for (_, subject, _), each in made if self.lineup.player_of(subject) is player)


Job = list[Match]  # one design, played by one player
Players = Iterable[str | Player] | str | Player


@contextmanager
def without_gc() -> Iterator[None]:
    """Replay keeps most of what it makes, and searching that for garbage took a fifth of its time."""
    with ExitStack() as afterwards:
        if gc.isenabled():
            gc.disable()
            afterwards.callback(gc.enable)
        yield


@without_gc()
def owed(jobs: Sequence[Job], log: Log) -> Counter[str]:
    """Play every match as far as the log allows, and count the decisions still to make, by model."""
    found = Counter[str]()
    for job in jobs:
        for match, times in unfinished(job, log):
            for each in match.ahead():
                found[each.seat.player.name] += times
    return found


def unfinished(job: Job, log: Log, grouped: bool = True) -> Iterator[tuple[Match, int]]:
    """Each match that lacks replies, with the number of matches that it stands for.

    A cell's trials past the last one logged all lack the same. If `grouped`, only the first is played.
    """
    for lineup, trials in groupby(job, lambda match: match.lineup):
        cell, last = list(trials), last_logged(lineup, log) if grouped else inf
        for place, match in enumerate(cell):
            if not match.advance(log):
                continue
            if match.trial > last:
                yield match, len(cell) - place
                break
            yield match, 1


def last_logged(lineup: Lineup, log: Log) -> float:
    """Infinite if later trials may differ: by chance, or by probabilities that others have bought."""
    if lineup.condition.varies or lineup.weighed:
        return inf
    models = [seat.player for seat in lineup.seats if isinstance(seat.player, Model)]
    logged = [log.usage[lineup.design.logged_as, model.id, model.revision] for model in models]
    return max((usage.last_trial for usage in logged), default=inf)


def models_in(job: Job) -> list[Model]:
    found = {id(s.player): s.player for s in seats_in(job) if isinstance(s.player, Model)}
    return list(found.values())


def seats_in(job: Job) -> list[Seat]:
    return [seat for lineup in dict.fromkeys(m.lineup for m in job) for seat in lineup.seats]


def player_named(given: str | Player) -> Player:
    if isinstance(given, str):
        return look_up(given, home.roster())
    if not isinstance(given, Model | Script):
        raise InputError(f"A player is a Model, a roster name or a script, not {given!r}.")
    return given


def matches_of(design: Design, player: Player, conditions: Sequence[Condition] = ()) -> Job:
    """Cell by cell, so that a local server can reuse each prompt's start."""
    matches = []
    for condition in conditions or design.conditions:
        rival = player if condition.against == "self" else player_named(condition.against)
        lineup = Lineup(design, condition, player, rival)
        matches += [Match(lineup, trial) for trial in range(1, condition.trials + 1)]
    seats_in(matches)  # refuses a model that cannot answer as the design asks
    return matches


def jobs_of(design: Design, models: Players, tournament: bool = False) -> list[Job]:
    """A job for each player; in a tournament, for each ordered pair, with every seat asked."""
    players = players_of(design, models)
    if not tournament:
        return [matches_of(design, player) for player in players]
    if any(condition.against != "self" for condition in design.conditions):
        raise InputError(f"A tournament sets the opponents. Leave `against` out of {design.name}.")
    seated = [replace(c, subjects=c.subjects or c.game.players) for c in design.conditions]
    for condition in seated:
        check(condition, design.name)
    size = len(players) ** 2 * sum(condition.trials * condition.decisions for condition in seated)
    design.limit("decisions", size, limits.DECISIONS)
    return [
        matches_of(
            design, one, [replace(c, against="self" if other is one else other) for c in seated]
        )
        for one, other in product(players, repeat=2)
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
        if not model.heeds_temperature and len({c.temperature for c in design.conditions}) > 1:
            how = "refused" if model.temperature == "refused" else "ignored"
            raise InputError(
                f"Design {design.name} contrasts temperatures, but temperature is "
                f"{how} by {model.name}. Leave that model out."
            )
    return players
