"""An effect as a distribution over wordings, with sampling noise kept apart."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pandas as pd

from ..errors import InputError
from . import units
from .claim import SHARE_GAP
from .contrast import contrasts
from .inference import INTERVAL
from .intervals import RATE, Bounds, interval
from .outcome import RANGED, outcome

COLUMNS = {"first": float, "second": float} | INTERVAL
COLUMNS |= {"noise_sd": float, "coverage": float, "units": int, "unit": object}


@units.with_kind
def wording_effects(
    decisions: pd.DataFrame,
    column: str,
    by: str,
    factors: Sequence[str] = (),
    *,
    bounds: Bounds | None = None,
) -> pd.DataFrame:
    """For each model and wording, the second level of `by` less the first. `factors` describe a wording.

    A sampled effect has the interval of `effect`. One from the probabilities of a one-shot design
    is exact, so has no interval and no `noise_sd`. `column` and `bounds` are as in `effect`.
    """
    keys = ["model", "wording", *factors]
    table, found = outcome(decisions, column, [*keys, by], bounds=bounds, scripts=True)
    levels = table[by].nunique(dropna=False)
    if levels > 2:
        raise InputError(f"A surface compares two levels of {by!r}, not {levels}. Keep two.")
    weighed = (column == "chance" or column.startswith("p_")) and "coverage" in table
    exact = weighed and (table["seat"] == 1).all() and table["round"].nunique() == 1
    coverages = table["coverage"].to_numpy(float) if exact else np.full(len(table), nan)
    ends = found.ends[~np.isnan(found.values)]
    is_share = len(ends) > 0 and (ends == RATE).all() and column not in RANGED
    rows, spreads, sizes = [], [], []
    for gap in contrasts(table, found, keys, [by]) if levels == 2 else ():
        sample, coverage = gap.sample, coverages[gap.places].min(initial=1)
        sides = [sample.values[side] for side in sample.sides] or [np.empty(0)] * 2
        result = interval(sample, gap.range)
        means = gap.signs * sample.parts if len(sample.values) else (nan, nan)
        low, high = result[1:3] if np.isnan(coverage) else (nan, nan)
        about = coverage, len(sample.values), SHARE_GAP if is_share else None
        rows.append([*gap.labels[:-1], *means, result.estimate, low, high, nan, *about])
        spreads.append([side.var(ddof=1) if len(side) > 1 else nan for side in sides])
        sizes.append([len(side) or nan for side in sides])
    effects = units.frame(rows, keys, COLUMNS)
    spread = pd.DataFrame(spreads, columns=[1, 2], dtype=float)
    # A cell with one usable reply takes the mean spread of its model's others.
    usual = spread.groupby(effects["model"]).transform("mean").mean(axis=1)
    noise = spread.where(spread.notna(), usual, axis=0) / np.reshape(sizes, (-1, 2))
    noise_sd = np.sqrt(noise.sum(axis=1, skipna=False))
    return effects.assign(noise_sd=noise_sd.where(effects["coverage"].isna(), 0))
