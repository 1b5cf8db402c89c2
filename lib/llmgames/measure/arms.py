"""Whether a verdict depends on presentation: the arms of a table, and how their results differ."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import permutations
from math import isnan

import numpy as np
import pandas as pd
from scipy import special

from . import units
from .claim import DEPENDS, FAILS, HOLDS, UNDECIDED, in_unit
from .measuring import Found

Arm = Mapping[str, str]  # a label for each balanced factor of one design; with none, the whole
UNLIKE = 0.01  # arms differ if Cochran's Q has a p-value below this
ABREAST = 0.8  # of the whole's margin: what an arm needs for an early `holds`, unless it holds too


def arms_of(rows: pd.DataFrame) -> list[Arm]:
    """By the factors in which they differ. There are none, if there is only one."""
    distinct = sorted(units.cells(rows, "arm")[1], key=lambda arm: list(arm.values()))
    labels = pd.DataFrame([{name: arm[name].label for name in arm} for arm in distinct])
    varied = labels.loc[:, labels.nunique() > 1].drop_duplicates().dropna(how="all")
    arms = [row.dropna().to_dict() for _, row in varied.iterrows()]
    return arms if len(arms) > 1 else []


def under(arm: Arm, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of one arm, beside those of any design that lacks its factors."""
    place, distinct = units.cells(rows, "arm")
    fits = [all(own[name].label == arm[name] for name in arm if name in own) for own in distinct]
    return rows[np.array(fits, bool)[place]]


def in_words(arm: Arm) -> str:
    labels = {name: "usual" if text == "null" else json.loads(text) for name, text in arm.items()}
    words = ", ".join(f"{name}: {label}" for name, label in labels.items())
    return f"with {words}" if arm else "on average"


def decide(
    whole: Found,
    by_arm: Sequence[tuple[Arm, Found]],
    confidence: float,
    last: bool,
    can_test: Callable[[Arm], bool] | None = None,
) -> tuple[str, str]:
    """The verdict, and what the arms did to it. Before the `last` look, it waits for one that lags.

    An arm can reverse it only if the claim's precondition holds there, which `can_test` says.
    """
    by_arm = [(arm, each) for arm, each in by_arm if not each.obstacle]
    unlike = differ([(each.estimate, each.low, each.high) for _, each in by_arm], confidence)
    for (yes, a), (no, b) in permutations([*by_arm, ({}, whole)], 2):
        if a.verdict != HOLDS or b.verdict == HOLDS:
            continue
        fails = b.verdict == FAILS and (a.low > b.high or b.low > a.high)
        leans = unlike and yes and no and b.slight and not a.slight
        if (fails or leans) and all(can_test(arm) for arm in (yes, no) if arm and can_test):
            there, here = (in_unit(each.estimate, whole.claim.unit) for each in (a, b))
            return DEPENDS, f"holds {in_words(yes)} ({there}), but not {in_words(no)} ({here})"
    for arm, each in by_arm:
        if not last and each.verdict != whole.verdict and lags(each, whole):
            return UNDECIDED, f"it {whole.verdict} on average, but not yet {in_words(arm)}"
    return whole.verdict, ""


def lags(arm: Found, whole: Found) -> bool:
    """Whether more trials might yet set this arm against the verdict on the whole."""
    if whole.verdict == HOLDS:
        return arm.slight or arm.margin < ABREAST * whole.margin
    return whole.verdict == FAILS and not (arm.slight or isnan(arm.estimate))


def differ(intervals: Sequence[Sequence[float]], confidence: float) -> bool:
    """Cochran's (1954) Q on each arm's estimate, low and high. A width gives a standard error."""
    bounded = [each for each in intervals if np.isfinite(each).all()]
    if len(bounded) < 2 or not np.any(bounded):
        return False
    estimates, low, high = np.transpose(bounded) / np.abs(bounded).max()
    errors = (high - low) / (2 * special.ndtri((1 + confidence) / 2))
    weights = 1 / np.maximum(errors, 1e-9) ** 2  # an exact value has next to no error
    q = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
    return bool(special.chdtrc(len(bounded) - 1, q) < UNLIKE)
