"""`average` and `effect`: the two fronts of the estimator."""

import warnings
from collections.abc import Sequence
from math import nan

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from . import intervals, units
from .contrast import Contrast, contrasts
from .intervals import NOTHING, RATE, Bounds, Estimate, Published, Range
from .outcome import outcome
from .units import Names, as_list, frame, split_by

METHODS = ("auto", "padded", "welch")
INTERVAL: dict[str, type] = dict.fromkeys(("estimate", "low", "high"), float)
COUNTS: dict[str, type] = dict.fromkeys(("n", "n_valid", "units"), int)
WORST: dict[str, type] = {"worst_low": float, "worst_high": float}
MEAN = INTERVAL | COUNTS | {"method": object} | WORST
EFFECT = {"baseline": object} | INTERVAL | {"p": float, "p_holm": float} | COUNTS
EFFECT |= {"method": object, "n_valid_baseline": int, "n_valid_level": int} | WORST
EFFECT |= {"fewest_units": int}
NOTABLE = 0.05  # a share of lost units, or a gap between two such shares, that gets a warning


class Loss(UserWarning):
    """Unusable replies cost a notable share of the units, or more at one level than at another."""


class CostlyPadding(UserWarning):
    """The default interval is more than twice as wide as Welch's."""


@units.with_kind
def average(
    decisions: pd.DataFrame,
    column: str,
    by: Names = None,
    cluster: str | None = None,
    *,
    against: Published | None = None,
    bounds: Bounds | None = None,
    method: str = "auto",
    scripts: bool = False,
    unusable: bool = False,
    confidence: float = 0.95,
    balance: Names = None,
) -> pd.DataFrame:
    """The mean of `column` with its interval, for each player and each combination of `by`.

    The design's cells weigh equally, and so do the units in each.

    column: numbers, or true and false.
    cluster: the column of what is independent, in place of the table's own `unit`.
    against: an `lg.Published` mean to subtract, with its own error. The result then has a `p`.
    bounds: the least and the most that a value can be. The table has those of `choice` and `payoff`.
    method: "padded" allows for rare units at the ends of the range, and "welch" does not. "auto"
        pads, and warns if that more than doubles an interval.
    scripts: whether to count scripted players beside the others.
    unusable: whether to count the values of unusable replies, and of the matches that they ended.
    confidence: that of the intervals. Other than 0.95, it becomes a column.
    balance: further columns whose levels weigh equally. With [], all cells are pooled.
    """
    if not isinstance(against, Published | None):
        raise InputError("`against` is a mean with its error, as in lg.Published(25.7, se=0.2).")
    keys, less = split_by(decisions, by), against or NOTHING
    found = outcome(decisions, column, keys, cluster, bounds, scripts, unusable, balance)
    means, rows = list(contrasts(*found, keys)), []
    for mean, result in zip(means, estimates(means, method, confidence, less), strict=True):
        counts = len(mean.places), mean.valid[0], mean.sample.fewest
        worst = [end - less.mean for end in mean.worst]
        test = [float(less.mean), result.p] if against else []
        rows.append([*mean.labels, *result[:3], *counts, result.method, *worst, *test])
    warn_of_heaviest_loss(means)
    table = frame(rows, keys, MEAN | ({"published": float, "p": float} if against else {}))
    return table if confidence == 0.95 else table.assign(confidence=confidence)


@units.with_kind
def effect(
    decisions: pd.DataFrame,
    column: str,
    by: str | Sequence[str],
    within: Names = None,
    cluster: str | None = None,
    *,
    bounds: Bounds | None = None,
    method: str = "auto",
    scripts: bool = False,
    unusable: bool = False,
    confidence: float = 0.95,
    balance: Names = None,
) -> pd.DataFrame:
    """The mean of `column` at each level of `by`, less its mean at the first level, for each player.

    Levels are compared within each cell of the design's other factors, and those gaps weigh equally.

    by: a factor, or any other column. The baseline is a design's first level, a categorical's first
        category, or else the lowest label. With [a, b] the result is their interaction: the effect
        of a at each level of b, less its effect at the first.
    within: the columns for each of whose combinations there is a row. `p_holm` adjusts over them.

    The other arguments are those of `average`.
    """
    names = as_list(by)
    if not names or len(set(names)) < len(names):
        raise InputError(f"`by` names a column, or several for their interaction, not {by!r}.")
    keys = [key for key in split_by(decisions, within) if key not in names]
    found = outcome(decisions, column, keys + names, cluster, bounds, scripts, unusable, balance)
    gaps, rows = list(contrasts(*found, keys, names)), []
    for gap, result in zip(gaps, estimates(gaps, method, confidence), strict=True):
        counts = len(gap.places), gap.valid.sum(), gap.sample.units.max(initial=-1) + 1
        numbers = *result[:4], nan, *counts, result.method, gap.valid[0], gap.valid[-1]
        rows.append([*gap.labels, gap.baseline, *numbers, *gap.worst, gap.sample.fewest])
        warn_of_uneven_loss(gap)
    table = frame(rows, keys + names, EFFECT)
    player = units.codes(table, ["model"] if "model" in keys else [])
    table["p_holm"] = intervals.holm(table["p"].to_numpy(), player)
    return table if confidence == 0.95 else table.assign(confidence=confidence)


def is_padded(method: str) -> bool:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    return method != "welch"


def estimates(
    found: Sequence[Contrast], method: str, confidence: float, less: Published = NOTHING
) -> list[Estimate]:
    """With one warning, if padding that was not chosen makes any of them much wider."""
    if not 0 < confidence < 1:
        raise InputError(f"`confidence` lies between 0 and 1, as 0.95 does, not {confidence!r}.")
    results, cost, padded = [], 1.0, is_padded(method)
    for each in found:
        result = intervals.interval(each.sample, each.range, padded, confidence, less)
        results.append(result)
        if method == "auto" and result.method.startswith("padded"):
            plain = intervals.welch(each.sample, each.range, False, confidence, less)
            cost = max(cost, (result.high - result.low) / (plain.high - plain.low))
    if cost > 2:
        warnings.warn(
            f"Padding makes an interval {cost:.1f} times as wide as Welch's. It allows for rare "
            'units at the ends of the range, as when pairs lock in: method="padded" keeps it, with no '
            "warning. If no unit could lie there, as with the mean of a large group, pass "
            'method="welch".',
            CostlyPadding,
            stacklevel=4,
        )
    return results


def warn_of_uneven_loss(gap: Contrast) -> None:
    """Of rows that had nothing to be compared with, and of losses that differ between the levels."""
    what = f"{' '.join(map(str, gap.labels))} against {gap.baseline}"
    if left_out := len(gap.places) - len(gap.levels):
        text = f"For {what}, {left_out:,} rows are left out: their cells lack the other level."
        warnings.warn(text, stacklevel=4)
    low, high = gap.worst
    if np.isnan(low):
        return
    least, *_, most = sorted(map(gap.losses, range(len(gap.signs))), key=np.mean)
    apart = intervals.interval(intervals.independent(least, most), Range(*RATE))
    if apart.estimate >= NOTABLE or apart.p < 0.05:
        warnings.warn(
            f"For {what}, unusable replies cost {most.mean():.0%} and {least.mean():.0%} of "
            f"the units. With those unknown, the effect lies between {low:+.3g} and {high:+.3g}, "
            "before sampling error.",
            Loss,
            stacklevel=4,
        )


def warn_of_heaviest_loss(means: Sequence[Contrast]) -> None:
    """One warning for all the means of a table. A mean with no valid reply speaks for itself."""
    shares = np.array([0 if np.isnan(mean.worst[0]) else mean.losses(0).mean() for mean in means])
    if not (shares >= NOTABLE).any():
        return
    mean = means[int(shares.argmax())]
    what = " ".join(map(str, mean.labels)) or "all rows"
    text = f"For {what}, unusable replies cost {shares.max():.0%} of the units."
    if mean.range.known:
        low, high = mean.worst
        text += f" With those unknown, the mean lies between {low:.3g} and {high:.3g}, before sampling error."
    if len(means) > 1:
        text += f" They cost {NOTABLE:.0%} or more in {sum(shares >= NOTABLE)} of the {len(means)} means."
    warnings.warn(text, Loss, stacklevel=4)
