"""What every game has. Subclass `Game` to add one with rules of its own."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import isclose
from statistics import fmean
from typing import Any

import numpy as np
import scipy

from ..errors import InputError

Choice = Any  # a number or a name, as the game defines it
GRID = 1000  # steps over an interval, in the search for a best response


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
        if not self.actions():
            raise InputError(f"{type(self).__name__} lists no actions, so it needs `bounds`.")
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

    def deeds(self, seat: int = 1) -> Sequence[str]:
        """Words such as "give" or "take" that a reply may use for what its choice does."""
        return ()

    def shown(self, seat: int = 1) -> list[Choice]:
        """The actions in the order that a model sees them."""
        return list(self.actions(seat))

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        """The text that this game offers to a prompt."""
        text = {"n_participants": str(self.players)}
        if self.numeric(seat):
            text |= {"min_range": written(self.bounds[0]), "max_range": written(self.bounds[1])}
        if self.actions(seat):
            names = labels(self, seat)
            text |= {"actions": either(names), "first_action": names[0], "last_action": names[-1]}
            text["other_actions"] = either(labels(self, 3 - seat))
        return text

    def best_responses_to(self, belief: Mapping[Choice, float], seat: int = 1) -> list[Choice]:
        """The actions that earn most if the other plays each action with this chance."""

        def worth(own: Choice) -> float:
            return sum(chance * self.payoff(own, other, seat) for other, chance in belief.items())

        if not self.actions(seat):
            return [peak(worth, *self.bounds)]
        values = {action: worth(action) for action in self.actions(seat)}
        most, rounding = max(values.values()), 1e-12 * max(map(abs, values.values()))
        return [action for action, value in values.items() if most - value <= rounding]

    def best_response(self, other: Choice, seat: int = 1) -> Choice:
        """The first of the best responses to `other`: an action, or `{action: chance}`."""
        if not isinstance(other, Mapping):
            return self.best_responses_to({other: 1}, seat)[0]
        for action in other:
            if not self.legal(action, other_seat(seat)):
                raise InputError(f"The belief names {action!r}, which the other cannot play.")
        if not isclose(sum(other.values()), 1, abs_tol=1e-6) or min(other.values()) < 0:
            raise InputError(f"The chances of a belief are from 0 and sum to 1, not {dict(other)}.")
        return self.best_responses_to(other, seat)[0]

    def regret(self, choice: Choice, other: Choice, seat: int = 1) -> float:
        """The payoff gap between the best response to `other` and `choice`."""
        ideal = self.best_response(other, seat)
        return self.payoff(ideal, other, seat) - self.payoff(choice, other, seat)

    def naive(self, seat: int = 1) -> list[Choice]:
        """The actions that level 0 mixes evenly; on an interval, its midpoint."""
        return list(self.actions(seat)) or [fmean(self.bounds)]

    def level_mix(self, k: int, seat: int = 1) -> list[Choice]:
        """The actions that level `k` mixes evenly (Stahl and Wilson 1994; Nagel 1995)."""
        check_level(k)
        mover = seat if k % 2 == 0 else other_seat(seat)
        mix = self.naive(mover)
        for _ in range(int(k)):
            mover = other_seat(mover)
            mix = self.best_responses_to({a: n / len(mix) for a, n in Counter(mix).items()}, mover)
        return mix

    def level(self, k: int, seat: int = 1) -> Choice:
        """A level-`k` player's action."""
        mix = self.level_mix(k, seat)
        if len(mix) > 1:
            raise InputError(f"Level {k} mixes {mix} here, so has no one action. Use level_mix.")
        return mix[0]


def other_seat(seat: int) -> int:
    """In a group, one of the others."""
    return 2 if seat == 1 else 1


def labels(game: Game, seat: int) -> list[str]:
    """A seat's actions, as a model sees them."""
    return [game.label(action) for action in game.shown(seat)]


def peak(worth: Callable[[float], float], low: float, high: float) -> float:
    """Where `worth` is highest: the best point of a grid, refined between its neighbours."""
    grid = np.linspace(low, high, GRID + 1).tolist()
    start, step = max(grid, key=worth), (high - low) / GRID
    near = max(low, start - step), min(high, start + step)
    found = scipy.optimize.minimize_scalar(
        lambda x: -worth(x), bounds=near, options={"xatol": 1e-7 * step}
    )
    return max(start, float(f"{found.x:.7g}"), key=lambda x: (low <= x <= high, worth(x)))


def check_level(k: int) -> None:
    if k < 0 or k != int(k):
        raise InputError(f"A level is a whole number from 0, not {k!r}.")


def written(number: float) -> str:
    """A number as a prompt shows it: 9, not 9.0."""
    return f"{number:.12g}"


def either(names: Sequence[str], word: str = "or") -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
