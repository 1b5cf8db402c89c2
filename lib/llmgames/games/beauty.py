"""The p-beauty contest (Nagel 1995)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import isclose, isfinite
from statistics import fmean

from ..errors import InputError
from .game import Choice, check_level, written
from .rules import Moves, Rules, TwoSides


@dataclass(frozen=True)
class BeautyContest(Rules):
    """The number nearest to `p` times the mean of all numbers, one's own included, wins.

    Each of `players` names a number from `low` to `high`. Winners share a prize of 1.
    """

    low: float = 0
    high: float = 100
    p: float = 2 / 3
    players: int = 11

    def __post_init__(self) -> None:
        if not (0 <= self.low < self.high and isfinite(self.high)):
            raise InputError(f"A contest needs 0 <= low < high, not {self.low} and {self.high}.")
        if not isinstance(self.players, int) or self.players < 2:
            raise InputError(f"A contest needs two players or more, not {self.players!r}.")
        if not 0 < self.p < self.players or self.p == 1:
            raise InputError(f"p must lie between 0 and {self.players} and not be 1, not {self.p}.")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def midpoint(self) -> float:
        return (self.low + self.high) / 2

    @property
    def limit(self) -> float:
        """The bound that the levels run to."""
        return self.low if self.p < 1 else self.high

    @property
    def own_guess_ratio(self) -> float:
        """The multiple of the others' number that lands exactly on the target."""
        return self.p * (self.players - 1) / (self.players - self.p)

    def inside(self, number: float) -> float:
        return min(self.high, max(self.low, number))

    def winners(self, numbers: Sequence[float]) -> list[int]:
        """The positions of the numbers nearest to the target."""
        target = self.p * fmean(numbers)
        gaps = [abs(number - target) for number in numbers]
        return [i for i, gap in enumerate(gaps) if isclose(gap, min(gaps), rel_tol=1e-12)]

    def payoff(self, choice: float, other: float, seat: int = 1) -> float:
        """The share of the prize when all the others pick `other`."""
        winners = self.winners([choice] + [other] * (self.players - 1))
        return (0 in winners) / len(winners)

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        if self.players == 2:
            return TwoSides(self).payoffs(moves)
        winners = self.winners(list(moves.values()))
        return {seat: (place in winners) / len(winners) for place, seat in enumerate(moves)}

    def feedback(self, moves: Moves, seat: int) -> Mapping[str, Choice]:
        numbers = list(moves.values())
        mean, winning = fmean(numbers), sorted({numbers[i] for i in self.winners(numbers)})
        won = " and ".join(map(written, winning))
        return {"average": round(mean, 2), "target": round(self.p * mean, 2), "winning": won}

    @property
    def line(self) -> str | None:
        told = "The average was {average}, the target {target}, and {winning} won."
        return None if self.players == 2 else "Round {round}: you chose {choice}. " + told

    def best_responses_to(self, belief: Mapping[float, float], seat: int = 1) -> list[float]:
        """The number on the expected target, of which it is a part. Its neighbours win too."""
        return [self.inside(self.own_guess_ratio * fmean(belief, list(belief.values())))]

    def level_mix(self, k: int, seat: int = 1) -> list[float]:
        """The midpoint times p to the `k`, held inside the range."""
        check_level(k)
        return [self.inside(self.midpoint * self.p**k)]

    def pure_equilibria(self) -> list[tuple[float, ...]]:
        """All at the limit. With p above 1, all at 0 too if nobody can win by leaving it."""
        stuck = self.p > 1 and self.low == 0 and 2 * self.p <= self.players
        choices = [self.low, self.limit] if stuck else [self.limit]
        return [(choice,) * self.players for choice in choices]

    @property
    def written_p(self) -> str:
        fraction = Fraction(self.p).limit_denominator(12)
        percent = round(100 * self.p, 6)
        as_fraction = percent != round(percent) and isclose(fraction, self.p)
        return str(fraction) if as_fraction else f"{written(percent)}%"

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        return super().placeholders(seat) | {"p": self.written_p, "example": self.worked()}

    def worked(self, other_numbers: bool = False) -> str:
        """A worked round of three players, on another range than the game's."""
        scale = next(s for s in (1, 10, 100_000) if not self.low <= 400 * s <= self.high or s > 10)
        numbers = [scale * x for x in ((500, 600, 1000) if other_numbers else (200, 300, 700))]
        mean = fmean(numbers)
        winners = " and ".join(str(numbers[i]) for i in self.winners(numbers))
        return (
            f"Say three players in a different contest name {numbers[0]}, {numbers[1]} and "
            f"{numbers[2]}. The average is {written(mean)} and {self.written_p} of it is "
            f"{written(round(self.p * mean, 1))}, so {winners} takes the prize."
        )
