"""How many wordings a verdict rests on, and how far they moved its estimate."""

from contextlib import suppress

import numpy as np
import pandas as pd

from ..errors import InputError
from .claim import SHARE, SHARE_GAP, Claim, in_unit
from .measuring import measured

ONE_WORDING = "in one wording"
MOST = 40  # wordings that are measured one by one; a larger surface gives a sample of them


def count_of(rows: pd.DataFrame) -> int:
    """Those of the design that has fewest."""
    if "wording" not in rows or rows.empty:
        return 1
    designs = rows["design"].to_numpy() if "design" in rows else np.zeros(len(rows))
    return max(1, int(rows["wording"].groupby(designs).nunique().min()))


def spread_of(claim: Claim, rows: pd.DataFrame, confidence: float) -> str:
    """The SD of the wordings' own estimates, in words.

    Two halves of a wording's trials share the wording and not the noise. So where every wording has
    two trials, the covariance of the halves' estimates is the variance net of sampling noise.
    """
    names = pd.Series(sorted(rows["wording"].dropna().unique(), key=str))
    names = names.sample(min(MOST, len(names)), random_state=0)
    parts = [rows[rows["wording"] == name] for name in names]
    net = "trial" in rows and all(part["trial"].nunique() > 1 for part in parts)
    pairs = []
    for part in parts:
        halves = [part]
        if net:
            odd = (part["trial"].rank(method="dense") % 2 == 1).to_numpy()
            halves = [part[odd], part[~odd]]
        with suppress(InputError):  # a regression, say, needs more than one wording
            found = [measured(claim, half, confidence, exact=False).estimate for half in halves]
            if np.isfinite(found).all():
                pairs.append([found[0], found[-1]])
    if len(pairs) < 2:
        return "too few of them give an estimate alone to say how far they move it"
    sd = float(np.sqrt(max(0, np.cov(pairs, rowvar=False)[0, 1])))
    size = in_unit(sd, SHARE_GAP if claim.unit == SHARE else claim.unit).removeprefix("+")
    noise = "net of sampling noise" if net else "with any sampling noise"
    return f"their own estimates have an SD of {size}, {noise}"
