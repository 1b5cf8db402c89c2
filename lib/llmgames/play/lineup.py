"""The players of one cell, and the course that each of its matches takes."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..answers.reading import Reading
from ..answers.stages import BELIEF, MOVE, Stage
from ..design.condition import Condition
from ..design.design import Design
from ..design.meeting import Meeting, meetings
from ..design.memory import Memory
from ..design.view import View
from ..games.game import Choice, other_seat
from ..games.rules import movers, seen, widest
from ..models.model import Model
from . import keys
from .seats import Decision, Player, Seat

PASTED = "\0"  # stands for a reply in a rehearsal


class Ask(NamedTuple):
    seat: Seat
    subject: int
    meeting: Meeting
    memory: Memory


class Expected(NamedTuple):
    """A model's decision that is still to come, and about how long its prompt will be."""

    step: int
    subject: int
    seat: Seat
    characters: int
    pasted: int  # earlier replies that it also holds


Course = Generator[list[Ask], list[Decision], None]


@dataclass(eq=False)
class Lineup:
    """Subject 1 is `player`, for whom the design is run. All the others are `rival`."""

    design: Design
    condition: Condition
    player: Player
    rival: Player
    _seats: dict[tuple[object, ...], Seat] = field(default_factory=dict)
    _views: dict[int, View] = field(default_factory=dict)
    _rehearsed: list[Expected] | None = None

    def player_of(self, subject: int) -> Player:
        return self.player if subject == 1 else self.rival

    def seat(self, subject: int, number: int, stage: Stage, moves: Mapping[int, Choice]) -> Seat:
        rules = self.condition.rules
        game = rules.after(known := seen(rules, moves, number))
        leads = subject == 1 or self.player is self.rival
        key = leads, number, stage.name, *(() if game is self.condition.game else known.items())
        if key not in self._seats:
            sides = (self.player, self.rival) if leads else (self.rival, self.player)
            self._seats[key] = Seat(self.design, self.condition, number, *sides, stage, game)
        return self._seats[key]

    @cached_property
    def seats(self) -> list[Seat]:
        """An example of each kind of seat that a match may fill."""
        condition, found = self.condition, {}
        groups = condition.present > condition.rules.players
        for stage, numbers in condition.steps:
            for number in numbers:
                leads = number == 1 or condition.matching == "strangers"
                for subject in [1] * leads + [2] * (number > 1 or groups):
                    seat = self.seat(subject, number, stage, condition.earlier(number, stage))
                    found[id(seat)] = seat
        return list(found.values())

    def course(self, trial: int, played: list[Meeting]) -> Course:
        """Yields all that is asked at once, and is sent the decisions. An unusable one ends it."""
        condition, rules = self.condition, self.condition.rules
        memories = [Memory(condition.memory == "chat") for _ in range(condition.present)]
        seed, moving = self._seed(trial), len(movers(rules))
        last = len(condition.history) + condition.rounds
        for round in range(1, last + 1):
            groups = meetings(round, condition.present, rules.players, seed)
            if round <= len(condition.history):
                groups = [condition.preset(each, condition.history[round - 1]) for each in groups]
            else:
                played += groups
                usable = yield from self._round(groups, memories)
                for meeting in (each for each in groups if len(each.moves) == moving):
                    meeting.payoffs = rules.payoffs(meeting.moves)
                if not usable or round == last:
                    return
            for meeting in groups:
                for number, subject in enumerate(meeting.subjects, 1):
                    memories[subject - 1].add_round(
                        rules, meeting, number, self._view(subject, number)
                    )

    def _round(
        self, groups: list[Meeting], memories: list[Memory]
    ) -> Generator[list[Ask], list[Decision], bool]:
        for stage, numbers in self.condition.steps:
            seated = [(each, n, each.subjects[n - 1]) for each in groups for n in numbers]
            asks = [
                Ask(
                    self.seat(subject, n, stage, meeting.moves),
                    subject,
                    meeting,
                    memories[subject - 1],
                )
                for meeting, n, subject in seated
            ]
            decisions = yield asks
            usable = [
                pair
                for pair in zip(asks, decisions, strict=True)
                if pair[1].reading.status == "valid"
            ]
            for (seat, _, meeting, memory), decision in usable:  # before any answer is made known
                if memory.chat and isinstance(seat.player, Model):
                    memory.add_turn(seat.view, meeting, seat.spoken(decision))
            for (seat, _, meeting, _), decision in usable:
                meeting.answers.setdefault(stage.name, {})[seat.number] = decision.reading.choice
            if len(usable) < len(asks):
                return False
        return True

    def _seed(self, trial: int) -> str | None:
        """Strangers meet in the same order whoever plays."""
        if self.condition.matching != "strangers":
            return None
        return keys.canonical([self.design.name, keys.factor_labels(self.condition.cell), trial])

    def _view(self, subject: int, number: int) -> View | None:
        if not isinstance(self.player_of(subject), Model):
            return None
        if number not in self._views:
            self._views[number] = self.condition.view(number, None, self.condition.game)
        return self._views[number]

    def rehearsal(self, trial: int) -> list[Expected]:
        """The models' decisions in a match that runs its course."""
        if self._rehearsed is None or self.condition.matching == "strangers":
            course, expected, step = self.course(trial, []), [], 0
            asks = next(course)
            while asks:
                for seat, subject, meeting, memory in asks:
                    if isinstance(seat.player, Model):
                        text = "".join(m["content"] for m in memory.messages(seat.view, meeting))
                        expected.append(
                            Expected(step, subject, seat, len(text), text.count(PASTED))
                        )
                asks, step = answer(course, [stand_in(ask.seat) for ask in asks]), step + 1
            self._rehearsed = expected
        return self._rehearsed


def answer(course: Course, decisions: list[Decision]) -> list[Ask]:
    """What is asked next; nothing once the match is over."""
    try:
        return course.send(decisions)
    except StopIteration:
        return []


def stand_in(seat: Seat) -> Decision:
    game, name = seat.game, seat.stage.name
    if name == BELIEF:
        count = len(game.actions(other_seat(seat.number)))
        return Decision(Reading([1 / count] * count, "valid"), PASTED)
    return Decision(Reading(widest(game, seat.number) if name == MOVE else PASTED, "valid"), PASTED)
