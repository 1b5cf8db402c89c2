"""Matches. Replay and collection both play them by `advance`."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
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
from .lineup import Ask, Course, Expected, Lineup, Made
from .log import Log
from .seats import Decision, Player, Seat, identity

SENT = "params max_tokens answer temperature logprobs structure seed max_steps".split()


@dataclass(slots=True)
class Progress:
    """How far a match has come, by following one file of the log where it has a choice."""

    prefer: int | None = None
    step: int = 0
    meetings: list[Meeting] = field(default_factory=list)
    made: Made = field(default_factory=dict)
    lacks: dict[int, list[Request]] = field(default_factory=dict)  # at this step, by subject
    asks: list[Ask] | None = None  # of this step; empty once the match is over
    course: Course = field(init=False)
    scripts: dict[int, Script] = field(default_factory=dict)  # each subject's own copy

    def play(self, lineup: Lineup, trial: int, log: Log) -> None:
        if self.asks is None:
            self.course = lineup.course(trial, self.made, self.meetings)
            self.asks = next(self.course, [])
        replies = partial(log.get, prefer=self.prefer)
        while self.asks:
            self.lacks = {}
            for seat, subject, meeting, memory, place in self.asks:
                if place in self.made:
                    continue
                if isinstance(seat.player, Script):
                    if subject not in self.scripts:
                        self.scripts[subject] = seat.player.fresh()
                    self.made[place] = seat.follow(self.scripts[subject], trial, meeting, memory)
                elif isinstance(found := seat.decide(trial, meeting, memory, replies), list):
                    self.lacks[subject] = found
                else:
                    self.made[place] = found
            if self.lacks:
                return
            self.asks, self.step = next(self.course, []), self.step + 1


@dataclass(slots=True)
class Match:
    """One trial of one cell, and what has been played of it."""

    lineup: Lineup
    trial: int
    progress: Progress = field(default_factory=Progress)

    @property
    def seats(self) -> list[Seat]:
        return self.lineup.seats

    @property
    def design(self) -> Design:
        return self.lineup.design

    @property
    def condition(self) -> Condition:
        return self.lineup.condition

    @property
    def weighed(self) -> bool:
        return self.lineup.weighed

    @property
    def over(self) -> bool:
        return self.progress.asks == []

    @property
    def complete(self) -> bool:
        return self.over and all(d.reading.status == "valid" for d in self.progress.made.values())

    def again(self, trial: int) -> "Match":
        return Match(self.lineup, trial)

    def advance(self, log: Log) -> list[tuple[Seat, Request]]:
        """Play as far as the log allows, and return what the next step lacks.

        Merged logs may answer a request twice. If the first answer leads to rounds that nobody
        bought, the match follows the file that goes furthest.
        """
        first, fresh = self.progress, self.progress.asks is None
        first.play(self.lineup, self.trial, log)
        if fresh and first.lacks and first.step:
            for file in sorted(log.passed_over):
                (other := Progress(file)).play(self.lineup, self.trial, log)
                self.progress = max(self.progress, other, key=lambda p: (not p.lacks, p.step))
        asks, lacks = self.progress.asks or [], self.progress.lacks
        return [(ask.seat, request) for ask in asks for request in lacks.get(ask.subject, ())]

    def ahead(self) -> list[Expected]:
        """Each decision that models have yet to make, if the match runs its course."""
        step, lacks = self.progress.step, self.progress.lacks
        return [
            each
            for each in ([] if self.over else self.lineup.rehearsal(self.trial, self.progress.made))
            if each.step > step or (each.step == step and (each.subject in lacks or not lacks))
        ]

    def decisions_of(self, player: Player) -> Iterator[Decision]:
        made = self.progress.made.items()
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
