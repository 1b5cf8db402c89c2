"""The interval for a weighted sum of cell means, such as one mean or a difference of two."""

from dataclasses import dataclass
from math import inf, isfinite, nan, sqrt
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..errors import InputError

Units = NDArray[np.float64]
Codes = NDArray[np.intp]
Bounds = tuple[float, float]
Z = float(special.ndtri(0.975))
RATE = (0.0, 1.0)
PADDING = 2  # made-up units at each end of the range, shared among the cells
FULL_SET = 40  # wordings. An interval over fewer allows for a kind that they may have missed
OBSERVED = ", range observed"  # ends the name of a method whose range was not known


class Range(NamedTuple):
    """The least and the most that a value can be; or if not `known`, that was seen."""

    low: float
    high: float
    known: bool = True
    told: bool = True  # False for a known range that rests on the values, as a dummy's does


@dataclass(frozen=True)
class Published:
    """Someone else's `mean`, with its `sd` and sample size `n`, or its standard error `se`."""

    mean: float
    sd: float | None = None
    n: float = inf
    se: float | None = None

    def __post_init__(self) -> None:
        spread = self.sd if self.se is None else self.se
        numeric = all(isinstance(x, Real) and isfinite(x) for x in (self.mean, spread))
        sized = self.n > 1 and (self.sd is None or (self.se is None and self.n < inf))
        if not (numeric and sized and (spread or 0) >= 0):
            raise InputError(
                "A published mean needs its error: lg.Published(mean, sd=…, n=…) with n above 1, or "
                "lg.Published(mean, se=…). An exact value has se=0."
            )

    @property
    def variance(self) -> float:
        return (self.se or 0) ** 2 + (self.sd or 0) ** 2 / self.n


NOTHING = Published(0, se=0)


class Estimate(NamedTuple):
    estimate: float = nan
    low: float = nan
    high: float = nan
    p: float = nan
    method: str = "too few valid replies"

    def holding(self, low: float, high: float, p: float) -> "Estimate":
        """Widened to hold another interval, with the larger p-value."""
        return self._replace(low=min(self.low, low), high=max(self.high, high), p=max(self.p, p))


class Sample(NamedTuple):
    """One entry for each unit in each cell. A unit, such as a match, may enter several cells."""

    values: Units
    units: Codes  # from 0, with no gaps
    cells: Codes
    weights: Units  # by cell: positive, or negative in a baseline
    levels: Codes  # by cell: one level for a mean, two for an effect and four for an interaction
    depths: Units | None = None  # by cell, where the units are wordings: the trials in each

    @property
    def sizes(self) -> Codes:
        return np.bincount(self.cells)

    @property
    def sides(self) -> list[NDArray[np.bool_]]:
        """The entries of each level."""
        return [self.levels[self.cells] == level for level in np.unique(self.levels)]

    @property
    def paired(self) -> bool:
        return bool(self.units.max() + 1 < len(self.units))

    @property
    def fewest(self) -> int:
        """The units of the level that has least."""
        counts = [np.count_nonzero(np.bincount(self.units[side])) for side in self.sides]
        return int(min(counts, default=0))

    @property
    def parts(self) -> Units:
        """Each level's mean, with its sign."""
        means = np.bincount(self.cells, self.values) / self.sizes
        signs, base = np.bincount(self.levels, self.weights).round(), means[0]  # so that 1 stays 1
        return np.asarray(signs * base + np.bincount(self.levels, self.weights * (means - base)))

    @property
    def estimate(self) -> float:
        if not len(self.values):
            return nan
        parts = self.parts
        total = float(parts.sum())
        return total if abs(total) > 1e-12 * np.abs(parts).max() else 0.0  # not 1e-17


def independent(*groups: Units) -> Sample:
    """The mean of one group of units, or the second of two less the first."""
    values, levels = np.concatenate(groups), np.arange(len(groups))
    cells = np.repeat(levels, [len(group) for group in groups])
    signs = np.array([-1.0, 1.0][-len(groups) :])
    return Sample(values, np.arange(len(values)), cells, signs, levels)


def interval(
    sample: Sample,
    ends: Range,
    padded: bool = True,
    confidence: float = 0.95,
    less: Published = NOTHING,
) -> Estimate:
    """Values that do not vary are padded in any case.

    A range that was only observed is too narrow in a small sample, so there padding may widen
    Welch's interval and never narrows it.
    """
    if not len(sample.values):
        return Estimate()
    if sample.depths is not None and sample.fewest < 2:
        return Estimate(sample.estimate - less.mean, -inf, inf, 1.0, "one wording")
    if padded and ends.known:
        return welch(sample, ends, True, confidence, less)
    plain = welch(sample, ends, False, confidence, less)
    varies = isfinite(plain.low)
    if varies and not padded:
        return plain
    wide = welch(sample, ends, True, confidence, less)
    return wide.holding(plain.low, plain.high, plain.p) if varies else wide


def interval_of(
    *groups: Units, bounds: Bounds, padded: bool = True, confidence: float = 0.95
) -> Estimate:
    """That of `average` for one array of independent units, or of `effect` for two. For simulations.

    `bounds` is the range of a unit, on which the interval is `padded`.
    """
    if len(groups) not in (1, 2):
        raise InputError("`interval` takes one array of units, or the baseline's and then another.")
    return interval(independent(*groups), Range(*bounds), padded, confidence)


def welch(
    sample: Sample, ends: Range, padded: bool, confidence: float, less: Published = NOTHING
) -> Estimate:
    """Welch's interval, after each cell gains made-up units at both ends of the range.

    The padding stands for extreme units that are too rare to have been seen. It is that of Agresti
    and Coull (1998) for one cell, Agresti and Caffo (2000) for two, and Price and Bonett (2004)
    for more. It moves the interval and not the estimate. Where the units are wordings, what is made
    up is trials, so that it fades as they grow.
    """
    estimate, weights = sample.estimate - less.mean, sample.weights
    depths = np.ones(len(weights)) if sample.depths is None else sample.depths
    pad = padded * PADDING / len(weights) / depths
    totals = np.bincount(sample.cells, sample.values) + pad * (ends.low + ends.high)
    centres = totals / (sample.sizes + 2 * pad)
    own, freedom = spread(sample, centres, pad, depths, ends)
    if not sqrt(own) > 1e-11 * max(abs(ends.low), abs(ends.high)):
        return Estimate(estimate, -inf, inf, 1.0, "no variation")
    variance = own + less.variance
    freedom = 1 / ((own / variance) ** 2 / freedom + (less.variance / variance) ** 2 / (less.n - 1))
    centre, error = float(weights @ centres) - less.mean, sqrt(variance)
    t = special.stdtrit(freedom, (1 + confidence) / 2)
    low, high = min(estimate, centre - t * error), max(estimate, centre + t * error)
    added, taken = round(weights[weights > 0].sum()), round(-weights[weights < 0].sum())
    if ends.known:  # no further than the sum can reach
        slack = t * sqrt(less.variance)
        low = max(added * ends.low - taken * ends.high - less.mean - slack, low)
        high = min(added * ends.high - taken * ends.low - less.mean + slack, high)
    p = 2 * special.stdtr(freedom, -abs(centre) / error) if centre * estimate > 0 else 1.0
    name = "paired t" if sample.paired else "Welch"
    if not padded:
        return Estimate(estimate, low, high, p, name)
    name = f"padded {name}{'' if ends.known and ends.told else OBSERVED}"
    found = Estimate(estimate, float(low), float(high), p, name)
    if sample.depths is not None and sample.fewest < FULL_SET:
        for end in ends.low, ends.high:  # with every cell at one end, an effect is nil
            found = with_missed(found, (added - taken) * end - less.mean, variance, sample.fewest)
    return found


def with_missed(found: Estimate, broken: float, variance: float, wordings: int) -> Estimate:
    """Allows for a share of wordings, missed by chance, under which the estimate would be `broken`.

    The share is the largest that a 5% score test allows. With no `variance` it is Wilson's (1927).
    """
    gap = broken - found.estimate
    if not gap:
        return found
    noise, chance = Z**2 * variance / gap**2, Z**2 / (wordings - 1)
    share = (chance - noise + sqrt((chance + noise) ** 2 + 4 * noise)) / (2 + 2 * chance)
    mixed, p = found.estimate + share * gap, found.p
    if broken * found.estimate < 0:  # some share would bring it to zero
        needed = -found.estimate / gap
        error = sqrt((1 - needed) * (variance + needed * gap**2 / (wordings - 1)))
        p = 2 * special.ndtr(-abs(found.estimate) / error)
    return found.holding(mixed, mixed, p)


def spread(
    sample: Sample, centres: Units, pad: Units, depths: Units, ends: Range
) -> tuple[float, float]:
    """The variance of the weighted sum, and its degrees of freedom."""
    values, units, cells, weights = sample[:4]
    seen = sample.sizes
    sizes = seen + 2 * pad
    gaps, divisors = values - centres[cells], sizes * (sizes - 1)
    alone = seen[cells] == 1
    for side in sample.sides if alone.any() else ():
        if (count := side.sum()) > 1:  # a lone unit shows no spread, so is set against its level
            lone = side & alone
            gaps[lone] = (values[lone] - values[side].mean()) * sqrt(count / (count - 1))
            divisors[cells[lone]] = sizes[cells[lone]] ** 2
    if not divisors.all():
        return nan, nan
    scales = weights / np.sqrt(divisors)
    made_up = scales**2 * pad / depths * ((ends.low - centres) ** 2 + (ends.high - centres) ** 2)
    shifts = scales[cells] * gaps
    variance = float(np.sum(np.bincount(units, shifts) ** 2) + made_up.sum())
    if sample.depths is not None:  # a made-up trial says nothing of how wordings differ
        return variance, sample.fewest - 1
    if sample.paired or alone.any():
        return variance, max(1, sample.fewest - 1 + pad.sum())
    parts = np.bincount(cells, shifts**2) + made_up
    return variance, 1 / np.sum((parts / variance) ** 2 / (sizes - 1)) if variance else nan


def holm(p: Units, families: Codes) -> Units:
    """Holm's (1979) adjustment, over the tests of each family that could be made.

    statsmodels has it, but collects garbage at each call, which costs more than all the rest.
    """
    adjusted, ranked = np.full(len(p), nan), np.argsort(p)[: np.sum(~np.isnan(p))]
    for family in set(families):
        order = ranked[families[ranked] == family]
        adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
