"""95% intervals for a mean, and for a difference, of independent units such as matches."""

from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Units = NDArray[np.float64]
Bounds = tuple[float, float]
FEW = 50  # units; below it, Welch's interval covers a rate too rarely when pairs lock in
Z = float(special.ndtri(0.975))
VERY_FEW = 10  # units; below it, Newcombe's interval needs a continuity correction
LARGEST_Z = 30
RATE = (0.0, 1.0)


class Estimate(NamedTuple):
    estimate: float = nan
    low: float = nan
    high: float = nan
    p: float = nan
    method: str = "too few valid replies"


def constant(units: Units) -> bool:
    return bool(np.ptp(units) < 1e-12)


def wilson(rate: float, n: int, z: float = Z) -> Bounds:
    """Wilson (1927). A unit may lie anywhere in [0, 1]: all-or-nothing is the worst case."""
    centre = (rate + z * z / (2 * n)) / (1 + z * z / n)
    half = z * sqrt(max(0, rate * (1 - rate)) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return max(0, min(rate, centre - half)), min(1, max(rate, centre + half))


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


def mean(units: Units, bounds: Bounds | None, method: str = "auto") -> Estimate:
    if not len(units):
        return Estimate()
    centre, n = float(units.mean()), len(units)
    if constant(units) and bounds is None:
        return Estimate(centre, -inf, inf, nan, "no variation")
    coarse = bounds == RATE and (n < FEW or bool(np.isin(units, RATE).all()))
    if bounds and (constant(units) or (coarse and method == "auto")):
        return Estimate(centre, *span_of(units, bounds), nan, "Wilson")
    half = special.stdtrit(n - 1, 0.975) * units.std(ddof=1) / sqrt(n)
    floor, ceiling = bounds or (-inf, inf)
    return Estimate(centre, max(floor, centre - half), min(ceiling, centre + half), nan, "t")


def difference(
    first: Units, second: Units, bounds: Bounds | None, method: str = "auto", paired: int = 0
) -> Estimate:
    """`second` less `first`. The first `paired` entries of each belong to the same units."""
    if not len(first) or not len(second):
        return Estimate()
    gap, sizes = float(second.mean() - first.mean()), (len(first), len(second))
    covariance = np.cov(first[:paired], second[:paired])[0, 1] if paired > 1 else 0
    shared = covariance * paired / (sizes[0] * sizes[1])
    parts = [units.var(ddof=1) / len(units) if len(units) > 1 else 0 for units in (first, second)]
    variance = sum(parts) - 2 * shared
    fragile = constant(first) or constant(second) or (bounds == RATE and min(sizes) < FEW)
    if variance > 1e-15 and min(sizes) > 1 and not (fragile and bounds and method == "auto"):
        welch = sum(parts) ** 2 / sum(v * v / (n - 1) for v, n in zip(parts, sizes, strict=True))
        freedom = min(sizes) - 1 if paired else welch
        half = special.stdtrit(freedom, 0.975) * sqrt(variance)
        p = 2 * special.stdtr(freedom, -abs(gap) / sqrt(variance))
        most = bounds[1] - bounds[0] if bounds else inf
        name = "paired t" if paired else "Welch"
        return Estimate(gap, max(-most, gap - half), min(most, gap + half), p, name)
    bounds = bounds or (min(first.min(), second.min()), max(first.max(), second.max()))
    if bounds[0] == bounds[1]:
        return Estimate(gap, -inf, inf, 1, "no variation")
    # Pairing may only widen this interval: few units say little about their correlation.
    correlation = min(0, shared / sqrt(parts[0] * parts[1])) if min(parts) > 0 else 0
    return newcombe(first, second, bounds, correlation)


def newcombe(first: Units, second: Units, bounds: Bounds, correlation: float) -> Estimate:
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

    z = 0.0
    if short_of_zero(0) > 1e-12:
        z = (
            LARGEST_Z
            if short_of_zero(LARGEST_Z) > 0
            else optimize.brentq(short_of_zero, 0, LARGEST_Z)
        )
    below, above = reach(Z)
    return Estimate(gap, gap - below, gap + above, 2 * special.ndtr(-z), "Newcombe")


def holm(p: Units) -> Units:
    """Holm's (1979) adjustment over the tests that could be made."""
    adjusted, made = np.full(len(p), nan), ~np.isnan(p)
    if made.sum() > 1:
        from statsmodels.stats.multitest import multipletests

        adjusted[made] = multipletests(p[made], method="holm")[1]
        return adjusted
    return p
