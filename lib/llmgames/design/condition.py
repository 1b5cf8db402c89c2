"""One cell of a design, with everything that may depend on the cell worked out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .. import limits
from ..answers.formats import FORMATS, JSON, Format
from ..answers.stages import BELIEF, MOVE, TALK, Move, Stage
from ..errors import InputError, unknown
from ..games import rules
from ..games.game import Choice, Game, other_seat
from ..games.players import Cell, History, Script
from ..games.rules import Rules, TwoSides, movers, sample, seen, simultaneous, whole_range
from ..models.model import Model
from .meeting import MATCHINGS, Meeting
from .memory import MEMORIES, Memory
from .prompt import Prompt
from .view import Messages, View

Step = tuple[Stage, Sequence[int]]  # a stage, and the seats that are asked at once


@dataclass(frozen=True)
class Condition:
    cell: Cell
    texts: Mapping[str, str]
    rounds: int
    answer: Format
    move: Move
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

    @cached_property
    def alone(self) -> bool:
        """Whether only seat 1 is asked: in a one-shot simultaneous game the others add nothing."""
        return (
            self.rounds == 1 and not (self.subjects or self.has(TALK)) and simultaneous(self.game)
        )

    @cached_property
    def rules(self) -> Rules:
        return self.game if isinstance(self.game, Rules) and not self.alone else TwoSides(self.game)

    @cached_property
    def present(self) -> int:
        """The subjects of one match. Where seat 1 is asked alone, a script still sits in seat 2."""
        if self.alone:
            return 1 + isinstance(self.against, Script)
        return self.subjects or self.rules.players

    @cached_property
    def steps(self) -> list[Step]:
        """One group's round."""
        seats, moving = range(1, min(self.present, self.rules.players) + 1), movers(self.rules)
        steps: list[Step] = [
            (stage, [s for s in seats if stage.name != BELIEF or other_seat(s) in moving])
            for stage in self.stages
        ]
        return steps + [(self.move, [s for s in turn if s in seats]) for turn in self.rules.turns]

    @property
    def seats(self) -> tuple[int, ...]:
        """The seats whose moves make rows."""
        return (1,) if self.alone else tuple(movers(self.rules))

    @property
    def decisions(self) -> int:
        """In one match that runs its course, with each stage as one."""
        if self.alone:
            return len(self.steps)
        groups = self.present // self.rules.players
        return self.rounds * groups * sum(len(seats) for _, seats in self.steps)

    def format_for(self, model: Model) -> Format:
        """The design's format, or the one that the model's entry maps it to where that can work."""
        mapped = FORMATS[model.answers(self.answer.name)]
        return mapped if mapped.suits(self.game, self.move.explain) else JSON

    def view(
        self, seat: int, stage: Stage | None, game: Game, answer: Format | None = None
    ) -> View:
        """With no `stage`, it serves only for the lines of history."""
        asked = stage.instruction(game, seat, stage.format(answer or self.answer)) if stage else ""
        texts = {**self.texts, "answer": asked, "rounds": str(len(self.history) + self.rounds)}
        cell = {"seat": seat, "stage": stage.name if stage else MOVE, **self.cell}
        return View(self.prompt, self.rules, game, seat, cell, texts, self.has(TALK))

    def earlier(self, seat: int, stage: Stage) -> dict[int, Choice]:
        """An example of the moves that a seat has seen when it is asked."""
        turns = self.rules.turns if stage.name == MOVE else []
        own = next((n for n, turn in enumerate(turns) if seat in turn), 0)
        moves = sample(self.rules)
        return seen(self.rules, {s: moves[s] for turn in turns[:own] for s in turn}, seat)

    def views(self) -> list[tuple[Stage, int, View]]:
        """An example for each question that a model may be asked."""
        return [
            (stage, seat, self.view(seat, stage, self.rules.after(self.earlier(seat, stage))))
            for stage, seats in self.steps
            for seat in (seats[:1] if self.alone else seats)
        ]

    def preset(self, meeting: Meeting, choices: Sequence[Choice]) -> Meeting:
        """A round that counts as played, with these choices in the order of the seats that move."""
        meeting.answers[MOVE] = dict(zip(sorted(movers(self.rules)), choices, strict=True))
        meeting.payoffs = self.rules.payoffs(meeting.moves)
        return meeting

    def messages(self, history: History, seat: int) -> Messages:
        """What a seat is sent for its move. Earlier moves of the round are examples."""
        moving = sorted(movers(self.rules))
        if seat not in moving:
            raise unknown("seat", seat, moving)
        earlier = self.earlier(seat, self.move)
        view, memory = self.view(seat, self.move, self.rules.after(earlier)), Memory(False)
        past = [[own if s == seat else other for s in moving] for own, other in history]
        for round, choices in enumerate([*self.history, *past], 1):
            if self.memory == "chat" and round > len(self.history):
                memory.add_turn(view, Meeting(round, 1, ()), "(its reply)")
            memory.add_round(self.rules, self.preset(Meeting(round, 1, ()), choices), seat, view)
        return memory.messages(view, Meeting(len(memory.lines) + 1, 1, (), {MOVE: earlier}))

    def check(self, design: str) -> None:
        self._check_protocol(design)
        if not self.answer.suits(self.game, self.move.explain):
            raise InputError(
                'Probabilities need a finite list of actions and no trace. Use answer="json".'
            )
        for stage, seat, view in self.views():
            talked = self.has(TALK) and stage.name == MOVE
            lacks = {
                "history": (self.rounds > 1 or self.history) and not view.needs("history"),
                "this_round": (talked or self.earlier(seat, stage))
                and not view.needs("this_round"),
                "answer": stage.name != MOVE and not self._shows_answer(seat, stage),
            }
            why = {
                "history": "is repeated",
                "this_round": "has talk or turns",
                "answer": "has stages",
            }
            for name in (name for name, lacking in lacks.items() if lacking):
                raise InputError(f"Design {design} {why[name]}, so its prompt needs {{{name}}}.")
        self.prompt.check_factors([*self.texts, "seat", "stage"])

    def _shows_answer(self, seat: int, stage: Stage) -> bool:
        """Whether a stage's prompt is its own, and not that of the move."""
        other = self.move if seat in movers(self.rules) else None
        own, usual = (self.view(seat, s, self.game).signature(False) for s in (stage, other))
        return own != usual

    def _check_protocol(self, design: str) -> None:
        game, players, names = self.game, self.game.players, [stage.name for stage in self.stages]
        if self.matching not in MATCHINGS:
            raise unknown("matching", self.matching, MATCHINGS)
        if self.memory not in MEMORIES:
            raise unknown("memory", self.memory, MEMORIES)
        if isinstance(game, Rules) and not self.alone:
            rules.check(game)
        faults = {
            f"its game has {players} players but only a `payoff` for two. Subclass lg.Rules, and "
            "give `payoffs`": not self.alone and players != self.rules.players,
            f"subjects must be a multiple of the game's {players} players, up to "
            f"{limits.SUBJECTS:,}": (self.subjects or 0) % players
            or self.present > limits.SUBJECTS,
            f"strangers need more than one group. Set subjects={2 * players} or more": (
                self.matching == "strangers" and self.present <= players
            ),
            "each stage can be asked once a round": len(set(names)) < len(names),
            "a belief needs a game with a finite list of actions": BELIEF in names
            and not game.actions(),
            f"each round of `history` needs {len(movers(self.rules))} choices, one for each seat "
            "that moves": any(len(past) != len(movers(self.rules)) for past in self.history),
        }
        for fault in (fault for fault, found in faults.items() if found):
            raise InputError(f"Design {design}: {fault}.")

    def play(self) -> tuple[object, ...]:
        """Equal for two cells exactly when no player could tell them apart."""
        game, repeated = self.game, self.rounds > 1 or bool(self.history)
        own, other = (some_actions(game, seat) for seat in (1, 2))
        table = [game.payoff(a, b) for a in own for b in other], list(map(game.label, own))
        shown = [(stage.name, view.signature(repeated)) for stage, _, view in self.views()]
        rival = self.against.reads(self.cell) if isinstance(self.against, Script) else None
        protocol = self.present, self.matching, self.memory if repeated or self.stages else None
        return shown, table, self.against, rival, self.temperature, self.history, protocol


def some_actions(game: Game, seat: int) -> Sequence[Choice]:
    amounts = whole_range(game, seat)
    return [*amounts[:2], amounts[-1]] if amounts else game.actions(seat)
