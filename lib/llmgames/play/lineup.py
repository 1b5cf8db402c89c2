"""The players of one cell, and the course that each of its matches takes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..answers.reading import Reading
from ..answers.stages import BELIEF, MOVE
from ..design.condition import Condition, Task
from ..design.design import Design
from ..design.meeting import Meeting, seatings
from ..design.memory import Memory
from ..design.view import View
from ..games.chance import pick, seeded, uniform
from ..games.game import other_seat
from ..games.rules import Options, Rules, own_copy, seen
from ..games.trials import stand_in
from ..models.model import Model
from . import keys
from .seats import Decision, Player, Seat

Place = tuple[int, int, str | int]  # a round, a subject, and a stage's name or a question's number
NO_DRAWS = seeded("")  # shared by the rounds of all games that leave nothing to chance
PASTED = "\0"  # stands for a reply in a rehearsal


class Ask(NamedTuple):
    seat: Seat
    subject: int
    meeting: Meeting
    memory: Memory
    place: Place


class Expected(NamedTuple):
    """A model's decision that is still to come, and about how long its prompt will be."""

    step: int
    subject: int
    seat: Seat
    characters: int
    pasted: int  # earlier replies that it also holds


Made = dict[Place, Decision]
Course = Iterator[list[Ask]]  # all that is asked at once, step by step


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
    _versions: dict[str, "Lineup"] = field(default_factory=dict)

    def player_of(self, subject: int) -> Player:
        return self.player if subject == 1 else self.rival

    def traits_of(self, trial: int, subject: int) -> Mapping[str, Any]:
        traits = self.condition.traits
        if len(traits) == 1:
            return traits[0]
        return dict(pick(traits, uniform(f"{self._seed(trial)} traits {subject}")))

    def seat(self, subject: int, task: Task, moves: Mapping[int, Any] | None = None) -> Seat:
        """Tasks share a seat if they have the same options, or come after the same `moves`."""
        leads, game = subject == 1 or self.player is self.rival, task.game
        if game is self.condition.game:
            options: object = None
        elif isinstance(game, Options):
            options = game.choices
        elif task.move or moves is None:
            options = id(game)
        else:
            options = frozenset(seen(self.condition.rules, moves, task.seat).items())
        key = leads, task.seat, task.stage.name, task.move, task.stage.seats, options
        if key not in self._seats:
            sides = (self.player, self.rival) if leads else (self.rival, self.player)
            self._seats[key] = Seat(self.design, self.condition, *task, *sides)
        return self._seats[key]

    @cached_property
    def seats(self) -> list[Seat]:
        """An example of each kind of seat that a match may fill."""
        condition, found = self.condition, {}
        groups = condition.present > condition.played.players
        for task in condition.tasks:
            subjects = [1] if task.seat == 1 or condition.matching == "strangers" else []
            if task.seat > 1 or groups:
                subjects.append(2)
            for subject in subjects:
                seat = self.seat(subject, task)
                found[id(seat)] = seat
        return list(found.values())

    @cached_property
    def weighed(self) -> bool:
        """Whether a model in it answers with probabilities."""
        return any(isinstance(seat.player, Model) and seat.format.weighs for seat in self.seats)

    def course(self, trial: int, made: Made, played: list[Meeting]) -> Course:
        """It goes on once a step's decisions are in `made`. An unusable one ends it."""
        yield from self._in(self.design.version(trial)).rounds(trial, made, played)

    def _in(self, version: str | None) -> "Lineup":
        """The same players, under this version of a reworded design's prompt."""
        if version is None:
            return self
        if version not in self._versions:
            worded = self.design.worded(self.condition, version)
            self._versions[version] = Lineup(self.design, worded, self.player, self.rival)
        return self._versions[version]

    def rounds(self, trial: int, made: Made, played: list[Meeting]) -> Course:
        """The course under this lineup's own prompt, whatever the trial's version."""
        condition, preset = self.condition, len(self.condition.history)
        seed = self._seed(trial) if condition.varies else ""
        memories = [
            Memory(condition.memory == "chat", self.traits_of(trial, subject))
            for subject in range(1, condition.present + 1)
        ]
        if condition.alone and condition.present > 2:  # a crowd's scripts share one past
            memories[2:] = memories[1:2] * (len(memories) - 2)
        last = preset + condition.length(seed)
        games = defaultdict[int, Rules](lambda: own_copy(condition.played))  # by group
        for number in range(1, last + 1):
            groups = self._meetings(number, seed, games)
            if number <= preset:
                for meeting in groups:
                    condition.preset(meeting, condition.history[number - 1])
            else:
                played += groups
                for asks in self._round(groups, memories):
                    yield asks
                    if not take_in(groups, asks, made, memories):
                        return
                if number == last:
                    return
            for meeting in groups:
                for seat, subject in zip(meeting.seats, meeting.subjects, strict=False):
                    memories[subject - 1].add_round(meeting, seat, self._view(subject, seat))

    def _meetings(self, number: int, seed: str, games: Mapping[int, Rules]) -> list[Meeting]:
        condition = self.condition
        mixed = seed if condition.matching == "strangers" else None
        groups = seatings(number, condition.present, condition.played.players, mixed)
        found = []
        for group, subjects in enumerate(groups, 1):
            rules = games[group] if number > len(condition.history) else condition.rules
            chance = seeded(f"{seed} {number} {group}") if seed else NO_DRAWS
            found.append(Meeting(rules, number, chance, group=group, subjects=subjects))
        return found

    def _round(self, groups: list[Meeting], memories: list[Memory]) -> Course:
        """The stages, and then each group's questions, side by side until all groups have ended."""

        def ask(meeting: Meeting, task: Task, step: str | int) -> Ask:
            subject = meeting.subjects[task.seat - 1]
            seat = self.seat(subject, task, meeting.moves)
            return Ask(
                seat, subject, meeting, memories[subject - 1], (meeting.number, subject, step)
            )

        for meeting in groups:
            meeting.start()
        staged, asked = self.condition.staged, self.condition.asked
        for stage in self.condition.stages:
            yield [ask(m, task, stage.name) for m in groups for task in staged(stage, m)]
        while questions := {m: m.question for m in groups if m.question}:
            yield [ask(m, task, len(m.turns)) for m in questions for task in asked(questions[m])]

    def _seed(self, trial: int) -> str:
        """Chance falls the same way whoever plays."""
        return keys.canonical([self.design.name, keys.factor_labels(self.condition.cell), trial])

    def _view(self, subject: int, number: int) -> View | None:
        if not isinstance(self.player_of(subject), Model):
            return None
        if number not in self._views:
            task = Task(number, self.condition.move, self.condition.game)
            self._views[number] = self.condition.view(task, None)
        return self._views[number]

    def rehearsal(self, trial: int, made: Made) -> list[Expected]:
        """The models' decisions in a match that goes on from those `made` by its longest course."""
        varies, habit = self.condition.varies, self.condition.longest[1]
        if self._rehearsed is not None and not varies:
            return self._rehearsed
        made, expected = dict(made) if varies else {}, []
        for step, asks in enumerate(self._in(self.design.typical_version).rounds(trial, made, [])):
            for ask in (ask for ask in asks if ask.place not in made):
                seat, subject, meeting, memory, place = ask
                made[place] = rehearsed(ask, habit)
                if isinstance(seat.player, Model):
                    text = "".join(m["content"] for m in memory.messages(seat.view, meeting))
                    expected.append(Expected(step, subject, seat, len(text), text.count(PASTED)))
        self._rehearsed = expected
        return expected


def take_in(groups: list[Meeting], asks: list[Ask], made: Made, memories: list[Memory]) -> bool:
    """Give each group its seats' answers, and say whether all were usable.

    A chat takes in its own first, before any answer is made known.
    """
    answers: dict[Meeting, dict[int, Any]] = defaultdict(dict)  # by group and seat
    for seat, _, meeting, memory, place in asks:
        if made[place].reading.status != "valid":
            continue
        if memory.chat and isinstance(seat.player, Model):
            memory.add_turn(seat.view, meeting, seat.spoken(made[place]))
        choice = made[place].reading.choice
        if seat.stage.seats:
            choice = dict(zip(seat.stage.seats, choice, strict=True))
        answers[meeting][seat.number] = choice
    stage = asks[0].seat.stage.name
    for meeting in groups:
        if stage != MOVE:
            meeting.answers[stage] = answers[meeting]
            longest = max(map(len, answers[meeting].values()), default=0)
            for subject in meeting.subjects:
                memories[subject - 1].longest = max(memories[subject - 1].longest, longest)
        elif meeting.question:
            meeting.answer(answers[meeting])
    return sum(map(len, answers.values())) == len(asks)


def rehearsed(ask: Ask, habit: int) -> Decision:
    game, stage, number = ask.seat.game, ask.seat.stage, ask.seat.number
    choice: Any = PASTED
    if stage.name == BELIEF:
        count = len(game.actions(other_seat(number)))
        choice = [1 / count] * count
    elif stage.name == MOVE:
        choice = stand_in(habit, game, number, len(ask.meeting.turns))
    if stage.seats:
        choice = [choice] * len(stage.seats)
    return Decision(Reading(choice, "valid"), PASTED)
