"""Games for any number of seats, which move at once or in turns."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import fmean, mode
from typing import TYPE_CHECKING, Any

from .. import limits
from ..errors import InputError
from .game import Choice, Game, either, labels, other_seat, written

if TYPE_CHECKING:
    from .round import Question, Round

Moves = Mapping[int, Choice]  # by seat


class Rules(Game):
    """A subclass gives `players` and `play`; or, if each seat moves once, `actions` and `payoffs`."""

    def play(self, round: "Round") -> Generator["Question", Any, Mapping[int, float]]:
        """One round. It draws, yields what it asks, shows, and returns what each seat earns."""
        moves: dict[int, Choice] = {}
        for turn in self.turns:
            games = {seat: self.after(seen(self, moves, seat) if moves else {}) for seat in turn}
            moves |= yield round.ask(None, games)
        return self.payoffs(moves)

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return ()

    @property
    def turns(self) -> Sequence[Sequence[int]]:
        """The seats of each turn, in order. Those of one turn move at once."""
        return [range(1, self.players + 1)]

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        """What each seat earns."""
        raise InputError(f"{type(self).__name__} has no `payoffs` for one move of each seat.")

    def sees(self, seat: int, mover: int) -> bool:
        """Whether `seat` learns what `mover` chose, once that turn is over."""
        return True

    def after(self, moves: Moves) -> Game:
        """The game as it stands for a seat that has seen these moves: what is legal may differ."""
        return self

    def verb(self, seat: int) -> str:
        """How a move is told, as in 'Player 2 chose 5.'"""
        return "chose"

    def feedback(self, moves: Moves, seat: int) -> Mapping[str, Choice]:
        """More placeholders for a line of history."""
        return {}

    @property
    def line(self) -> str | None:
        """The line of history for a prompt that has none of its own."""
        return "Round {round}: {moves} You earned {payoff}."

    def payoff(self, choice: Choice, other: Choice, seat: int = 1) -> float:
        """What `seat` earns when all the others play `other`."""
        return self.payoffs(dict.fromkeys(movers(self), other) | {seat: choice})[seat]

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        text, own, ends = {"n_participants": str(self.players)}, self.shown(seat), None
        if own:
            text |= {"first_action": self.label(own[0]), "last_action": self.label(own[-1])}
            ends = (min(own), max(own)) if self.numeric(seat) else None
        elif seat in movers(self):
            with suppress(ValueError):  # it has no interval if each question brings its options
                ends = self.bounds
        if ends:
            text |= {"min_range": written(ends[0]), "max_range": written(ends[1])}
        for name, whose in ("actions", seat), ("other_actions", other_seat(seat)):
            if amounts := whole_range(self, whose):
                text[name] = f"a whole number from {amounts[0]} to {amounts[-1]}"
            elif self.actions(whose):
                text[name] = either(labels(self, whose))
        return text


@dataclass(frozen=True)
class TwoSides(Rules):
    """The rules of a plain `Game`: seat 1 against seat 2, which stands for all the others."""

    game: Game
    line = None

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return self.game.actions(seat)

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        return {seat: self.game.payoff(moves[seat], moves[3 - seat], seat) for seat in (1, 2)}

    def after(self, moves: Moves) -> Game:
        return self.game


@dataclass(frozen=True)
class Options(Rules):
    """What one question allows, in the form that prompts, parsers and scripts take."""

    rules: Rules = field(compare=False)
    choices: Sequence[Choice]
    move: str
    players: int = 2

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return self.choices

    def deeds(self, seat: int = 1) -> Sequence[str]:
        return [self.move]

    def label(self, action: Choice) -> str:
        return self.rules.label(action)

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        return self.rules.payoffs(moves)

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        text = super().placeholders(seat)
        del text["other_actions"]
        return text


def fixed_turns(rules: Rules) -> Sequence[Sequence[int]]:
    """The turns, if they are the whole round. What any other `play` does, only playing it shows."""
    return rules.turns if type(rules).play is Rules.play else ()


def own_copy(rules: Rules) -> Rules:
    """For one group of one match, since a `play` may keep things on `self` from round to round."""
    return rules if fixed_turns(rules) else deepcopy(rules)


def rules_of(game: Game) -> Rules:
    return game if isinstance(game, Rules) else TwoSides(game)


def movers(rules: Rules) -> list[int]:
    return [seat for turn in rules.turns for seat in turn]


def simultaneous(game: Game) -> bool:
    """Whether all seats move, and all at once."""
    rules = rules_of(game)
    return [len(turn) for turn in fixed_turns(rules)] == [rules.players]


def seen(rules: Rules, moves: Moves, seat: int) -> dict[int, Choice]:
    return {
        mover: move for mover, move in moves.items() if mover == seat or rules.sees(seat, mover)
    }


def others_choice(moves: Moves, seat: int) -> Choice:
    """The other's choice. In a group, the mean of the others', or the commonest if they are names."""
    others = [move for mover, move in moves.items() if mover != seat]
    if len(others) < 2:
        return others[0] if others else None
    return mode(others) if any(isinstance(move, str) for move in others) else fmean(others)


def whole_range(game: Game, seat: int) -> range | None:
    """A seat's actions, if they are better described than listed."""
    actions = game.actions(seat)
    if isinstance(game, Rules) and isinstance(actions, range) and actions.step == 1:
        return actions
    return None


def check(rules: Rules) -> None:
    name = type(rules).__name__
    if not isinstance(rules.players, int) or not 2 <= rules.players <= limits.SUBJECTS:
        raise InputError(f"{name} needs 2 to {limits.SUBJECTS:,} players, not {rules.players!r}.")
    seats = set(range(1, rules.players + 1))
    nested = all(isinstance(turn, Sequence) and turn for turn in rules.turns)
    order = movers(rules) if nested else []
    if not order or len(set(order) & seats) < len(order):
        raise InputError(
            f"The turns of {name} are {rules.turns!r}. List the seats of each turn, as in "
            f"[[1], [2, 3]], with each of 1 to {rules.players} at most once."
        )
