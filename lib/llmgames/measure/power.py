"""How many matches an effect needs, by the test that `effect` will use."""

from bisect import bisect_left
from dataclasses import dataclass
from math import isfinite, nan

import numpy as np
import pandas as pd
from scipy import special

from ..errors import InputError
from . import intervals, units
from .contrast import Contrast, contrasts
from .inference import is_padded
from .intervals import Bounds, Range, Sample, Units, independent
from .outcome import outcome

SMALLEST_PILOT = 10
MOST_SIMULATED = 20_000  # matches a level, past which the formula is as good as exact
COLUMNS = "pilot_matches pilot_mean basis difference matches simulated_power".split()


@dataclass(frozen=True)
class Assumed:
    """The units that a study is expected to draw, and how its treatment will move them."""

    control: Units
    treated: Units  # before the treatment
    ends: Range
    difference: float
    paired: bool = False  # each unit is at both levels
    locks: bool = False  # the treatment sends a share of units to one end, and does not shift all
    padded: bool = True

    @property
    def end(self) -> float:
        return self.ends.high if self.difference > 0 else self.ends.low

    @property
    def locked_share(self) -> float:
        return min(1, self.difference / (self.end - self.control.mean())) if self.locks else 0

    def matches(self, power: float) -> int:
        """The fewest a level at which the gap clears its margin with this chance."""
        mean, share = self.control.mean(), self.locked_share
        means = np.array([mean, mean + self.difference])
        variance = self.control.var() + (1 - share) * self.treated.var()
        variance += share * (1 - share) * (self.end - mean) ** 2
        if self.paired:
            variance = np.var(self.treated - self.control)
        padding = np.sum((means - self.ends.low) ** 2 + (self.ends.high - means) ** 2) * self.padded

        def enough(n: int) -> bool:
            freedom = (n - 1 + 2 * self.padded) * (1 if self.paired else 2)
            margin = special.stdtrit(freedom, 0.975) * np.sqrt(n * variance + padding)
            scatter = special.stdtrit(freedom, power) * np.sqrt(n * variance)
            return bool(n * abs(self.difference) >= margin + scatter)

        return bisect_left(range(2, 10**15), True, key=enough) + 2

    def power(self, matches: int, simulations: int) -> float:
        """The share of resampled studies that find the difference."""
        random = np.random.RandomState(0)  # this generator's stream is the same in every numpy
        found = 0
        for _ in range(simulations):
            first = random.randint(len(self.control), size=matches)
            second = first if self.paired else random.randint(len(self.treated), size=matches)
            treated = self.treated[second] + (0 if self.locks else self.difference)
            treated[random.random_sample(matches) < self.locked_share] = self.end
            study = independent(self.control[first], treated)
            if self.paired:
                study = study._replace(units=study.units % matches)
            found += intervals.interval(study, self.ends, self.padded).p < 0.05
        return found / simulations if simulations > 0 else nan


def matches_needed(
    pilot: pd.DataFrame,
    column: str,
    difference: float,
    power: float = 0.8,
    simulations: int = 1000,
    *,
    by: str | None = None,
    cluster: str | None = None,
    bounds: Bounds | None = None,
    method: str = "auto",
    scripts: bool = False,
) -> pd.DataFrame:
    """For each player, the units a level with which `effect` finds `difference`, at the 5% level.

    pilot: untreated decisions; or with `by`, those of two levels, which may share their units.
    difference: in the column's own units, such as 0.15 for a rate or 2 for tokens.
    power: the chance with which it is to be found.
    simulations: the resampled studies from which `simulated_power` checks the answer.

    The other arguments are those of `effect`. The cells of a level share its units equally.
    """
    if not (isfinite(difference) and difference and 0.5 <= power < 1):
        raise InputError(
            "Give a `difference` in the column's own units, and `power` from 0.5 to 1."
        )
    keys, rows = [key for key in units.split_by(pilot, None) if key != by], []
    names, padded = units.as_list(by), is_padded(method)
    table, found = outcome(pilot, column, keys + names, cluster, bounds, scripts)
    if by and table[by].nunique(dropna=False) > 2:
        raise InputError(f"A pilot compares two levels of {by!r}. Keep the two that matter.")
    for each in contrasts(table, found, keys, names):
        sample, ends, labels = each.sample, each.range, each.labels[: len(keys)]
        if ends.known and ends.told and abs(difference) >= ends.high - ends.low:
            raise InputError(
                f"Column {column!r} runs from {ends.low:g} to {ends.high:g}, so no difference is as "
                f"large as {difference:g}. Give it in the column's own units, such as 0.15 for a rate."
            )
        basis, assumed = assumptions(each, difference, padded)
        needed = assumed.matches(power) if assumed else nan
        simulated = nan
        if assumed and needed <= MOST_SIMULATED:
            simulated = assumed.power(int(needed), simulations)
        mean = sample.values[sample.sides[0]].mean() if sample.fewest else nan
        rows.append([*labels, sample.fewest, mean, basis, difference, needed, simulated])
    return pd.DataFrame(rows, columns=[*keys, *COLUMNS])


def assumptions(pilot: Contrast, difference: float, padded: bool) -> tuple[str, Assumed | None]:
    """What an answer rests on, in words and in numbers. There are none if there is no answer."""
    sample, ends = pilot.sample, pilot.range
    if abs(difference) >= ends.high - ends.low:
        ends = ends._replace(known=False)  # it was no dummy
    if sample.fewest < SMALLEST_PILOT and ends.known and padded:
        # All units lock in, at a rate as far from one half as the treated rate is.
        rate = (1 - difference / (ends.high - ends.low)) / 2
        worst = np.where(np.arange(1000) < 1000 * rate, ends.high, ends.low)
        return "worst case", Assumed(worst, worst, ends, difference, locks=True)
    if sample.fewest < 2 or not np.ptp(sample.values) and not (ends.known and padded):
        return "no spread in the pilot", None
    control, treated, paired = residuals(sample)
    if not ends.known:
        ends = Range(ends.low + min(0, difference), ends.high + max(0, difference), False)
    elif not ends.low <= control.mean() + difference <= ends.high:
        return "past the end of the range", None
    values = pilot.rows.values[~np.isnan(pilot.rows.values)]
    locks = padded and not paired and ends.known and bool(np.isin(values, ends[:2]).all())
    if locks:  # a unit at each end, which a small pilot may have missed
        control, treated = np.append(control, ends[:2]), np.append(treated, ends[:2])
    basis = "pilot" if sample.fewest >= SMALLEST_PILOT else "small pilot"
    return basis, Assumed(control, treated, ends, difference, paired, locks, padded)


def residuals(sample: Sample) -> tuple[Units, Units, bool]:
    """Each level's units, net of their cells and around the baseline's mean; and whether they pair."""
    groups = sample.cells if sample.sizes.min() > 1 else sample.levels[sample.cells]
    sizes = np.bincount(groups)[groups]
    gaps = sample.values - np.bincount(groups, sample.values)[groups] / sizes
    values = sample.values[sample.sides[0]].mean() + gaps * np.sqrt(sizes / (sizes - 1))
    sides = [pd.Series(values[side]).groupby(sample.units[side]).mean() for side in sample.sides]
    first, second = sides[0].align(sides[-1], "inner")
    if len(sides) > 1 and len(first) > 1:
        return first.to_numpy(), second.to_numpy(), True
    return np.sort(sides[0]), np.sort(sides[-1]), False
