"""What every game has. Subclass `Game` to add one with rules of its own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import isclose
from statistics import fmean
from typing import Any

from ..errors import InputError

Choice = Any  # a number or a name, as the game defines it


class Game(ABC):
    """A simultaneous game for seats 1 and 2. A subclass gives `actions` and `payoff`."""

    players: int = 2

    @abstractmethod
    def actions(self, seat: int = 1) -> Sequence[Choice]:
        """The legal choices; empty for a game played on the interval `bounds`."""

    @abstractmethod
    def payoff(self, choice: Choice, other: Choice, seat: int = 1) -> float:
        """What `seat` earns by `choice` when the other side plays `other`."""

    @property
    def bounds(self) -> tuple[float, float]:
        return min(self.actions()), max(self.actions())

    def numeric(self, seat: int = 1) -> bool:
        return not any(isinstance(action, str) for action in self.actions(seat))

    def legal(self, choice: Choice, seat: int = 1) -> bool:
        if actions := self.actions(seat):
            return choice in actions
        return isinstance(choice, int | float) and self.bounds[0] <= choice <= self.bounds[1]

    def label(self, action: Choice) -> str:
        """How a model sees an action."""
        return action if isinstance(action, str) else written(action)

    def shown(self, seat: int = 1) -> list[Choice]:
        """The actions in the order that a model sees them."""
        return list(self.actions(seat))

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        """The text that this game offers to a prompt."""
        text = {"n_participants": str(self.players)}
        if self.numeric(seat):
            text |= {"min_range": written(self.bounds[0]), "max_range": written(self.bounds[1])}
        if self.actions(seat):
            text["actions"] = either([self.label(a) for a in self.shown(seat)])
            text["other_actions"] = either([self.label(a) for a in self.shown(3 - seat)])
        return text

    def best_responses(self, others: Sequence[Choice], seat: int = 1) -> list[Choice]:
        """The actions that earn most against an even mix of `others`."""
        worth = {a: fmean(self.payoff(a, b, seat) for b in others) for a in self.actions(seat)}
        best = max(worth.values())
        return [action for action, value in worth.items() if isclose(value, best, abs_tol=1e-12)]

    def best_response(self, other: Choice, seat: int = 1) -> Choice:
        """The first of the best responses to `other`."""
        return self.best_responses([other], seat)[0]

    def regret(self, choice: Choice, other: Choice, seat: int = 1) -> float:
        """The payoff gap between the best response to `other` and `choice`."""
        best = self.best_response(other, seat)
        return self.payoff(best, other, seat) - self.payoff(choice, other, seat)

    def naive(self, seat: int = 1) -> list[Choice]:
        """The actions that level 0 mixes evenly."""
        return list(self.actions(seat))

    def level_mix(self, k: int, seat: int = 1) -> list[Choice]:
        """The actions that level `k` mixes evenly (Stahl and Wilson 1994; Nagel 1995)."""
        check_level(k)
        mover = seat if k % 2 == 0 else 3 - seat
        mix = self.naive(mover)
        for _ in range(int(k)):
            mover = 3 - mover
            mix = self.best_responses(mix, mover)
        return mix

    def level(self, k: int, seat: int = 1) -> Choice:
        """A level-`k` player's action."""
        mix = self.level_mix(k, seat)
        if len(mix) > 1:
            raise InputError(f"Level {k} mixes {mix} here, so has no one action. Use level_mix.")
        return mix[0]

    def correct(self, choice: Choice, k: int) -> bool:
        """Whether `choice` has no regret against level-`k` opponents."""
        return choice in self.level_mix(k + 1)


def check_level(k: int) -> None:
    if k < 0 or k != int(k):
        raise InputError(f"A level is a whole number from 0, not {k!r}.")


def written(number: float) -> str:
    """A number as a prompt shows it: 9, not 9.0."""
    return f"{number:.12g}"


def either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
