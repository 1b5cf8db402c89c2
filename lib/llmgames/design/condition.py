"""One cell of a design, with everything that may depend on the cell worked out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from .. import limits
from ..answers.formats import FORMATS, JSON, Format
from ..answers.stages import BELIEF, MOVE, TALK, Move, MoveAbout, Stage
from ..errors import InputError, unknown
from ..games.chance import Continue, seeded
from ..games.game import Choice, Game, other_seat, written
from ..games.players import Cell, History, Script
from ..games.round import TAKEN, UNNAMED, Question, Round
from ..games.rules import Rules, TwoSides, movers, own_copy, rules_of, simultaneous, whole_range
from ..games.trials import play_out, stand_in, trial_runs
from ..models.model import Model
from .factors import Traits
from .meeting import Meeting
from .memory import Memory
from .prompt import Prompt
from .view import Messages, View


class Task(NamedTuple):
    """What one seat is asked: a stage, or a move with its name, and the options that it has."""

    seat: int
    stage: Stage
    game: Game
    move: str | None = None


@dataclass(frozen=True)
class Condition:
    cell: Cell
    texts: Mapping[str, str]
    answer: Format
    move: Move
    traits: Traits
    retries: int
    rounds: int | Continue
    game: Game
    prompt: Prompt
    against: str | Model | Script
    temperature: float | None
    trials: int
    history: History
    subjects: int | None
    matching: str
    memory: str
    stages: Sequence[Stage]

    def has(self, stage: str) -> bool:
        return any(each.name == stage for each in self.stages)

    @property
    def repeated(self) -> bool:
        return self.rounds != 1

    @property
    def has_past(self) -> bool:
        return self.repeated or bool(self.history)

    @property
    def mean_rounds(self) -> float:
        return 1 / (1 - self.rounds.chance) if isinstance(self.rounds, Continue) else self.rounds

    @property
    def duration(self) -> dict[str, str]:
        """The placeholder that says how long a match is."""
        if isinstance(self.rounds, Continue):
            return {"continuation": f"{written(100 * self.rounds.chance)}%"}
        return {"rounds": str(len(self.history) + self.rounds)}

    def length(self, seed: str) -> int:
        """The rounds that one match is asked."""
        if isinstance(self.rounds, Continue):
            return min(self.rounds.length(f"{seed} rounds"), limits.ROUNDS)
        return self.rounds

    @cached_property
    def varies(self) -> bool:
        """Whether chance, or what is chosen, can change what a match asks."""
        drawn = self.matching == "strangers" or isinstance(self.rounds, Continue)
        return drawn or len(self.traits) > 1 or len(self.runs) > 1

    @cached_property
    def builds(self) -> bool:
        """Whether a later prompt may rest on a reply."""
        steps = len(self.runs) > 1 or len(self.runs[0].turns) > 1
        return bool(self.repeated or self.stages or self.retries or steps)

    @cached_property
    def alone(self) -> bool:
        """Whether only seat 1 is asked: in a one-shot simultaneous game the others add nothing."""
        return not (self.repeated or self.subjects or self.has(TALK)) and simultaneous(self.game)

    @cached_property
    def rules(self) -> Rules:
        """As they are told. A seat that is asked alone hears of all the others as one."""
        return TwoSides(self.game) if self.alone else rules_of(self.game)

    @cached_property
    def played(self) -> Rules:
        """As they are played. Against a seat that is asked alone, a script fills each other seat.

        A game that has its own `payoff` against one number is paid by that.
        """
        ours = type(self.game).payoff.__module__.startswith("llmgames.")
        crowd = self.game.players > 2 and isinstance(self.against, Script) and ours
        return rules_of(self.game) if crowd else self.rules

    @cached_property
    def present(self) -> int:
        """The subjects of one match."""
        if self.alone:
            return self.played.players if isinstance(self.against, Script) else 1
        return self.subjects or self.rules.players

    @cached_property
    def runs(self) -> list[Round]:
        return trial_runs(self.rules)

    def staged(self, stage: Stage, round: Round) -> list[Task]:
        """A stage comes before the round's first question."""
        seats = round.seats[: self.present]
        if stage.name == BELIEF:
            moving = movers(round.rules)
            return [Task(s, stage, self.rules.after({})) for s in seats if other_seat(s) in moving]
        first = round.questions[:1]
        games = first[0].games if first and first[0].move else {}
        return [Task(seat, stage, games.get(seat) or self.rules.after({})) for seat in seats]

    def asked(self, question: Question) -> list[Task]:
        return [self._task(question, seat) for seat in question.games if seat <= self.present]

    def _task(self, question: Question, seat: int) -> Task:
        stage = MoveAbout(question.about[seat]) if question.about else self.move
        return Task(seat, stage, question.games[seat], question.move)

    def tasks_in(self, run: Round) -> list[tuple[Task, int]]:
        """Each task of a trial run, with the number of questions that came before it."""
        found = [(task, 0) for stage in self.stages for task in self.staged(stage, run)]
        for turn, question in enumerate(run.questions):
            found += [(task, turn) for task in self.asked(question)]
        return found

    @cached_property
    def tasks(self) -> list[Task]:
        """An example of each kind."""
        found: dict[object, Task] = {}
        for task, _ in (pair for run in self.runs for pair in self.tasks_in(run)):
            found.setdefault((task.seat, task.stage.name, task.move), task)
        return list(found.values())

    @cached_property
    def longest(self) -> tuple[int, int]:
        """The most decisions that a trial run took, and the first habit that led to so many."""
        sizes = [len(self.tasks_in(run)) for run in self.runs]
        return max(sizes), sizes.index(max(sizes))

    @cached_property
    def names(self) -> set[str]:
        """The placeholders that differ between subjects: traits, and all that a seat may learn."""
        told = [name for run in self.runs for seat in run.seats for name in run.known(seat)]
        return {name.lower() for name in (*told, *self.traits[0])} - TAKEN - self.texts.keys()

    @property
    def seats(self) -> tuple[int, ...]:
        """The seats whose moves make rows."""
        return (1,) if self.alone else tuple(movers(self.rules))

    @property
    def decisions(self) -> int:
        """In one match of the mean length that runs its longest course, with each stage as one."""
        if self.alone:
            return len(self.stages) + 1
        return round(self.mean_rounds * (self.present // self.rules.players) * self.longest[0])

    def suits(self, answer: Format) -> bool:
        """Probabilities are those of a list of actions, and of nothing else."""
        games = [task.game for task in self.tasks if task.move and task.stage is self.move]
        listed = all(game.actions() for game in games or [self.game])
        return not answer.weighs or (listed and self.move.explain != "trace")

    def format_for(self, model: Model) -> Format:
        """The design's format, or the one that the model's entry maps it to where that can work."""
        mapped = FORMATS[model.answers(self.answer.name)]
        return mapped if self.suits(mapped) else JSON

    def view(self, task: Task, answer: Format | None) -> View:
        return View(self, task, answer)

    def views(self) -> list[tuple[Task, View]]:
        """An example for each question that a model may be asked."""
        tasks = [task for task in self.tasks if task.seat == 1 or not self.alone]
        return [(task, self.view(task, self.answer)) for task in tasks]

    @cached_property
    def signatures(self) -> list[tuple[object, ...]]:
        return [view.signature(True) for _, view in self.views()]

    def preset(self, meeting: Meeting, choices: Sequence[Choice]) -> None:
        """A round that counts as played, with these choices in the order of the seats that move."""
        meeting.moves = dict(zip(sorted(movers(self.rules)), choices, strict=True))
        meeting.payoffs = self.rules.payoffs(meeting.moves)

    def messages(self, history: History, seat: int, move: str | None = None) -> Messages:
        """What a seat is sent for a move. Its traits, and the round so far, are examples."""
        if history and not self.runs[0].one_move_each:
            raise InputError("A game with its own `play` has no history of (own, other) choices.")
        moving = sorted(movers(self.rules))
        rounds = [*self.history, *([a if s == seat else b for s in moving] for a, b in history)]
        now = self._when_asked(len(rounds) + 1, seat, move)
        assert now.question
        view = self.view(self._task(now.question, seat), self.answer)
        memory = Memory(False, self.traits[0])
        for number, choices in enumerate(rounds, 1):
            meeting = Meeting(self.rules, number, now.chance)
            if self.memory == "chat" and number > len(self.history):
                memory.add_turn(view, meeting, "(its reply)")
            self.preset(meeting, choices)
            memory.add_round(meeting, seat, view)
        return memory.messages(view, now)

    def _when_asked(self, number: int, seat: int, move: str | None) -> Meeting:
        def is_it(question: Question) -> bool:
            return seat in question.games and move in (None, question.move or UNNAMED)

        for habit in range(len(self.runs)):
            meeting = Meeting(own_copy(self.rules), number, seeded(str(habit)))
            if play_out(meeting, partial(stand_in, habit), is_it).question:
                return meeting
        moves = [task.move for task in self.tasks if task.seat == seat and task.move]
        if move and moves:
            raise unknown("move", move, moves)
        raise unknown("seat", seat, sorted({t.seat for t in self.tasks if t.stage.name == MOVE}))

    def shown(self) -> list[object]:
        """Equal for two cells exactly when their prompts read the same."""
        return [view.signature(self.has_past) for _, view in self.views()]

    def play(self) -> tuple[object, ...]:
        """Equal for two cells exactly when no player could tell them apart."""
        game = self.game
        table: object = game
        memory: str | None = self.memory
        if self.runs[0].one_move_each:
            own, other = (some_actions(game, seat) for seat in (1, 2))
            table = [game.payoff(a, b) for a in own for b in other], list(map(game.label, own))
            memory = memory if self.has_past or self.stages else None
        rival = self.against.reads(self.cell) if isinstance(self.against, Script) else None
        protocol = self.present, self.matching, memory, self.rounds, [s.name for s in self.stages]
        return self.shown(), table, self.against, rival, self.temperature, self.history, protocol


def some_actions(game: Game, seat: int) -> Sequence[Choice]:
    amounts = whole_range(game, seat)
    return [*amounts[:2], amounts[-1]] if amounts else game.actions(seat)
