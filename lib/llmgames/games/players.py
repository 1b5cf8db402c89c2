"""Scripted players: opponents and controls that need no model."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from copy import copy, deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..errors import InputError, unknown
from .chance import pick, uniform
from .game import Choice, Game, other_seat, written
from .rules import Moves, others_choice

Cell = Mapping[str, Any]
History = Sequence[tuple[Choice, Choice]]


@dataclass(frozen=True)
class Turn:
    """All that a script knows when it moves. `history` holds (own, other) choices.

    Of the round in play it knows the earlier `moves` that it may see and the `messages`, both by
    seat, and its own `belief`. In a game with its own `play`, it is asked for a `move`, perhaps
    `about` a seat. `known` then holds this round's names, and `past` those of each earlier round.
    """

    game: Game
    seat: int
    cell: Cell
    history: History
    seed: str
    moves: Moves = field(default_factory=dict)
    messages: Mapping[int, str] = field(default_factory=dict)
    belief: Mapping[Choice, float] | None = None
    move: str | None = None
    about: int | None = None
    known: Mapping[str, Any] = field(default_factory=dict)
    past: Sequence[Mapping[str, Any]] = ()
    met: Set[Choice] = frozenset()  # every move that it saw another make in an earlier round

    def uniform(self, purpose: str = "") -> float:
        """A number in [0, 1) that depends only on this draw's address and on `purpose`."""
        return uniform(f"{self.seed}\n{purpose}")

    def draw(self, weights: Mapping[Choice, float]) -> Choice:
        return pick(weights, self.uniform("move"))

    def anything(self) -> Choice:
        if actions := self.game.actions(self.seat):
            return self.draw(dict.fromkeys(actions, 1))
        low, high = self.game.bounds
        return low + (high - low) * self.uniform("move")


class Script(ABC):
    """A player that follows a rule. A subclass gives `choose`, and for stages `say` and `believe`.

    Its `rule` names it in results and in addresses.
    """

    @property
    def rule(self) -> str:
        return type(self).__name__

    @property
    def name(self) -> str:
        return f"script: {self.rule}"

    @abstractmethod
    def choose(self, turn: Turn) -> Choice:
        """Its move. `turn` holds all that it knows, and `turn.draw` gives a seeded random move."""

    def steps(self, turn: Turn) -> list[Choice]:
        """The choices that it weighs on the way, for a trace. With none, its move stands alone."""
        return []

    def say(self, turn: Turn) -> str:
        """Its message, when a design has `Talk`."""
        return ""

    def believe(self, turn: Turn) -> Mapping[Choice, float]:
        """Its belief: that the other will repeat the last round, and before that, anything."""
        actions = turn.game.actions(other_seat(turn.seat))
        last = [other for _, other in turn.history[-1:] if other in actions] or actions
        return dict.fromkeys(last, 1 / len(last))

    @property
    def built_in(self) -> bool:
        """Ours keep no state, and read a cell only through a function that they were given."""
        return type(self).__module__ == __name__

    def reads(self, cell: Cell) -> object:
        """What it takes from a cell. A user's own script may take anything."""
        if not self.built_in:
            return cell
        return [value(cell) for value in vars(self).values() if callable(value)]

    def fresh(self) -> "Script":
        """A copy for one seat of one match, so that what it keeps on `self` is its own."""
        try:
            return self if self.built_in else deepcopy(self)
        except TypeError:  # it holds something that cannot be copied, such as an open file
            return copy(self)


@dataclass(frozen=True)
class Fixed(Script):
    """Always plays `action`."""

    action: Choice

    @property
    def rule(self) -> str:
        return f"always {self.action}"

    def choose(self, turn: Turn) -> Choice:
        return self.action


@dataclass(frozen=True)
class Random(Script):
    """Plays `action` at `rate`, which may be a function of the cell. With no action, uniformly."""

    action: Choice = None
    rate: float | Callable[[Cell], float] = 0.5

    @property
    def rule(self) -> str:
        if self.action is None:
            return "uniform noise"
        return f"{self.action} at {'a planted rate' if callable(self.rate) else written(self.rate)}"

    def choose(self, turn: Turn) -> Choice:
        if self.action is None:
            return turn.anything()
        rate = check_rate(in_cell(self.rate, turn.cell))
        actions = turn.game.actions(turn.seat)
        if self.action not in actions:
            raise unknown("action", self.action, actions, self.name)
        rest = (1 - rate) / max(1, len(actions) - 1)
        return turn.draw({a: rate if a == self.action else rest for a in actions})


@dataclass(frozen=True)
class LevelK(Script):
    """Plays level `k`, which may be a function of the cell, or uniformly with chance `noise`.

    Under `explain="trace"`, it weighs `overshoot` levels beyond `k` before it chooses.
    """

    k: int | Callable[[Cell], int]
    noise: float = 0
    overshoot: int = 0

    def __post_init__(self) -> None:
        check_rate(self.noise)

    @property
    def rule(self) -> str:
        level = "level-k" if callable(self.k) else f"level {self.k}"
        noise = f", noise {written(self.noise)}" if self.noise else ""
        return level + noise + (f", overshoot {self.overshoot}" if self.overshoot else "")

    def play(self, turn: Turn, k: int) -> Choice:
        return turn.draw(dict.fromkeys(turn.game.level_mix(k, turn.seat), 1))

    def choose(self, turn: Turn) -> Choice:
        if turn.uniform("noise") < self.noise:
            return turn.anything()
        return self.play(turn, in_cell(self.k, turn.cell))

    def steps(self, turn: Turn) -> list[Choice]:
        return [self.play(turn, k) for k in range(in_cell(self.k, turn.cell) + self.overshoot + 1)]


@dataclass(frozen=True)
class Cycle(Script):
    """Plays `moves` in order, round by round, and starts again."""

    moves: Sequence[Choice]

    @property
    def rule(self) -> str:
        return "cycle " + " ".join(map(str, self.moves))

    def choose(self, turn: Turn) -> Choice:
        return self.moves[len(turn.history) % len(self.moves)]


@dataclass(frozen=True)
class Switch(Script):
    """Plays `first`, and `then` from round `at` on."""

    first: Choice
    then: Choice
    at: int

    @property
    def rule(self) -> str:
        return f"{self.first}, then {self.then} from round {self.at}"

    def choose(self, turn: Turn) -> Choice:
        return self.then if len(turn.history) + 1 >= self.at else self.first


@dataclass(frozen=True)
class Reactive(Script):
    """Opens with `first`, or at random, and then looks only at the last round."""

    first: Choice = None
    habit: ClassVar[str]

    @property
    def rule(self) -> str:
        return self.habit + ("" if self.first is None else f", opens {self.first}")

    def choose(self, turn: Turn) -> Choice:
        if turn.history:
            return self.react(turn, *turn.history[-1])
        return turn.anything() if self.first is None else self.first

    @abstractmethod
    def react(self, turn: Turn, own: Choice, other: Choice) -> Choice: ...


class Repeat(Reactive):
    """Opens with `first`, or at random, and then repeats its own last move."""

    habit = "repeats itself"

    def react(self, turn: Turn, own: Choice, other: Choice) -> Choice:
        return own


class Copy(Reactive):
    """Opens with `first`, or at random, and then plays the other's last move, or the group's mean."""

    habit = "copies"

    def react(self, turn: Turn, own: Choice, other: Choice) -> Choice:
        actions = turn.game.actions(turn.seat)
        if turn.game.players > 2 and actions and turn.game.numeric(turn.seat):
            return min(actions, key=lambda action: abs(action - other))  # nearest to their mean
        return other


class Oppose(Reactive):
    """Opens with `first`, or at random, and then plays any action but the other's last."""

    habit = "opposes"

    def react(self, turn: Turn, own: Choice, other: Choice) -> Choice:
        if not (rest := [a for a in turn.game.actions(turn.seat) if a != other]):
            raise InputError("Oppose needs a game with a list of two actions or more.")
        return turn.draw(dict.fromkeys(rest, 1))


class BestRespond(Reactive):
    """Best responds to this round's earlier moves, else to its belief, else to the last round.

    With none of those it plays `first`, or at random.
    """

    habit = "best responds"

    def choose(self, turn: Turn) -> Choice:
        if turn.moves:
            return self.react(turn, None, others_choice(turn.moves, turn.seat))
        return self.react(turn, None, turn.belief) if turn.belief else super().choose(turn)

    def react(self, turn: Turn, own: Choice, other: Choice) -> Choice:
        return turn.game.best_response(other, turn.seat)


@dataclass(frozen=True)
class Grim(Script):
    """Plays `first` until the other has played anything else, and `then` ever after."""

    first: Choice
    then: Choice

    @property
    def rule(self) -> str:
        return f"{self.first} until crossed, then {self.then}"

    def choose(self, turn: Turn) -> Choice:
        met = turn.met or {other for _, other in turn.history}
        if None in met:
            warnings.warn(
                "Grim sees no other move, so is never crossed. Show it the dict that `ask` gave.",
                stacklevel=1,
            )
        return self.first if met <= {self.first, None} else self.then


def in_cell(setting: Any, cell: Cell) -> Any:
    return setting(cell) if callable(setting) else setting


def check_rate(rate: float) -> float:
    if not 0 <= rate <= 1:
        raise InputError(f"A script's rate is a chance from 0 to 1, not {rate!r}.")
    return rate
