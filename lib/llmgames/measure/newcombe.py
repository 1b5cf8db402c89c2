"""`method="newcombe"`: score intervals for a rate under 50 units a cell, and Welch's otherwise.

It has little power below that switch, and too many false alarms on skewed cells above it.
"""

from math import nan, sqrt

import numpy as np
import scipy
from scipy import special

from .intervals import RATE, Bounds, Estimate, Sample, Units, Z, constant, welch, wilson

FEW = 50
VERY_FEW = 10  # units; below it, a difference needs a continuity correction
LARGEST_Z = 30


def estimate(sample: Sample, bounds: Bounds | None, test: bool = True) -> Estimate:
    """Without `test`, the search for a p-value is spared."""
    levels = [sample.values[side] for side in sample.sides]
    coarse = bounds == RATE and min(map(len, levels)) < FEW
    coarse |= bounds == RATE and len(levels) == 1 and bool(np.isin(levels[0], RATE).all())
    plain = welch(sample, bounds, padded=False)
    if plain.method != "no variation" and not (bounds and (coarse or any(map(constant, levels)))):
        return plain
    bounds = bounds or (sample.values.min(), sample.values.max())
    if bounds[0] == bounds[1]:
        return plain
    if len(levels) == 1:
        return Estimate(plain.estimate, *span_of(levels[0], bounds), nan, "Wilson")
    return joined(levels[0], levels[1], bounds, correlation(sample), test)


def correlation(sample: Sample) -> float:
    """Of the two means. Pairing may only widen this interval: few units say little about it."""
    a, b = (sample.values[side] for side in sample.sides)
    own, other = (sample.units[side] for side in sample.sides)
    shared, first, second = np.intersect1d(own, other, return_indices=True)
    if len(shared) < 2 or constant(a) or constant(b):
        return 0
    covariance = np.cov(a[first], b[second])[0, 1] * len(shared)
    return min(0, float(covariance / sqrt(len(a) * a.var(ddof=1) * len(b) * b.var(ddof=1))))


def span_of(units: Units, bounds: Bounds, z: float = Z, corrected: bool = False) -> Bounds:
    """An interval for a mean that stays open when the units are few or all alike."""
    centre, n = float(units.mean()), len(units)
    step = 0.5 / n if n < VERY_FEW and corrected else 0
    if bounds == RATE:
        return wilson(max(0, centre - step), n, z)[0], wilson(min(1, centre + step), n, z)[1]
    if constant(units):  # a share of units too rare to have been seen could lie at either bound
        unseen = wilson(step, n, z)[1]
        return centre + unseen * (bounds[0] - centre), centre + unseen * (bounds[1] - centre)
    half = -special.stdtrit(n - 1, special.ndtr(-z)) * units.std(ddof=1) / sqrt(n)
    return max(bounds[0], centre - half), min(bounds[1], centre + half)


def joined(first: Units, second: Units, bounds: Bounds, correlation: float, test: bool) -> Estimate:
    """Newcombe's (1998) join of two intervals. Its p is the level at which it reaches zero."""
    a, b = float(first.mean()), float(second.mean())
    gap = b - a

    def reach(z: float) -> Bounds:
        (a_low, a_high), (b_low, b_high) = (span_of(x, bounds, z, True) for x in (first, second))
        arms = (b - b_low, a_high - a), (b_high - b, a - a_low)
        below, above = (sqrt(x * x + y * y - 2 * correlation * x * y) for x, y in arms)
        return below, above

    def short_of_zero(z: float) -> float:
        return abs(gap) - reach(z)[gap < 0]

    z = nan if not test else 0.0 if short_of_zero(0) <= 1e-12 else LARGEST_Z
    if z > 0 and short_of_zero(LARGEST_Z) <= 0:
        z = scipy.optimize.brentq(short_of_zero, 0, LARGEST_Z)
    below, above = reach(Z)
    return Estimate(gap, gap - below, gap + above, 2 * special.ndtr(-z), "Newcombe")
