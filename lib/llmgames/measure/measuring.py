"""Running a claim's measure, and reading the one row that it returns."""

import warnings
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import TooLittleData
from . import units
from .claim import UNTESTABLE, Claim
from .inference import INTERVAL, NOTABLE, CostlyPadding
from .intervals import OBSERVED

ENOUGH = 30  # units in each level, for an early look to trust their spread with no known range
PADDED = "padding more than doubles its interval, so let the measure choose a `method`"
CONFLICT = (
    "two files of the log hold different replies to its draws. Move the files that you copied in "
    "into a folder named spare, beside them"
)


class Found(NamedTuple):
    """A claim, and the row of its measure's table. An exact value is its own interval."""

    claim: Claim
    estimate: float = nan
    low: float = nan
    high: float = nan
    n_valid: float = nan
    n: float = nan
    units: float = nan
    obstacle: str = ""
    note: str = ""
    method: str = ""
    fewest_units: float = nan
    worst_low: float = nan
    worst_high: float = nan

    @property
    def verdict(self) -> str:
        return UNTESTABLE if self.obstacle else self.claim.verdict(self.low, self.high)

    @property
    def margin(self) -> float:
        """How far the estimate lies past the nearer threshold, on the side where the claim holds."""
        return min(self.estimate - self.claim.above, self.claim.below - self.estimate)

    @property
    def slight(self) -> bool:
        """Whether the estimate is small, or on the side where the claim fails."""
        return self.claim.rules_out(self.estimate, self.estimate)

    @property
    def rests_on_spread(self) -> bool:
        """Whether a few units that are alike by chance would make its interval too narrow."""
        return self.method in ("", "Welch", "paired t") or self.method.endswith(OBSERVED)

    def survives_losses(self, rows: pd.DataFrame) -> bool:
        """Whether the verdict stands with the lost matches of these rows at their worst.

        An estimate carries its worst case. Where a measure has dropped it, changed the estimate
        since, seen only some of the rows, or known no range, a notable loss counts as too much.
        """
        lost = ~units.finished(rows)
        down, up = self.estimate - self.worst_low, self.worst_high - self.estimate
        rounding = 1e-9 * (self.worst_high - self.worst_low)
        carried = down >= -rounding and up >= -rounding
        if carried and self.claim.verdict(self.low - down, self.high + up) != self.verdict:
            return False
        whole = self.n >= len(lost) and self.n - self.n_valid >= lost.sum()
        if carried and whole and not self.rests_on_spread:
            return True
        if (match := units.match_of(rows)) is not None:
            lost = lost.groupby(match.to_numpy()).any()
        return not lost.mean() >= NOTABLE


def measured(
    claim: Claim, rows: pd.DataFrame, confidence: float, exact: bool = True, early: bool = False
) -> Found:
    """With an unbounded interval, where this look cannot trust the measure's own. See `judge`."""
    if "replies_conflict" in rows and rows["replies_conflict"].eq(True).any():
        return Found(claim, obstacle=CONFLICT)
    with warnings.catch_warnings(record=True, action="always") as caught:  # the note will say
        try:
            table = claim.measure(rows.copy(), confidence)
        except TooLittleData:
            return Found(claim)
        except Exception as error:
            raise claim.fault(
                f"its measure stops with {type(error).__name__}: {str(error).rstrip('.')}. A measure "
                "gets the claim's cells as `study.run` first returns them, so it must make any "
                "other column itself, and use the design's labels."
            ) from error
    cure = "Return a table from `lg.average` or `lg.effect`, or one with estimate, low and high."
    if not isinstance(table, pd.DataFrame):
        raise claim.fault(f"its measure returns no interval, but a {type(table).__name__}. {cure}")
    if table.empty:
        return Found(claim)
    row = table.iloc[0].to_dict()
    found = Found(
        claim, **{name: row[name] for name in Found._fields[1:] if pd.notna(row.get(name))}
    )
    width, estimated = found.high - found.low, not isnan(found.estimate)
    lacking = not found.obstacle and not INTERVAL.keys() <= row.keys()
    if lacking or (estimated and (width < 0 or (exact and isnan(width)))):
        raise claim.fault(f"its measure returns no interval. {cure}")
    # Our own tables state their confidence, unless it is the usual one.
    stated = row.get("confidence", 0.95 if "worst_low" in row else confidence)
    if 0 < width < inf and (stated < confidence or not claim.uses_confidence):
        raise claim.fault("its measure ignores `confidence`. Pass it on to the interval.")
    costly = any(each.category is CostlyPadding for each in caught or ())
    notes = which_row(claim, table), found.note, PADDED if costly else ""
    found = found._replace(note="; ".join(filter(None, notes)))

    wide = width > 1e-9 * max(abs(found.low), abs(found.high), 1e-3)  # by more than rounding
    unsure = early and found.rests_on_spread and fewest_units(found, rows) < ENOUGH
    trusted = (wide or exact) and not unsure
    return found._replace(low=-inf, high=inf) if estimated and not trusted else found


def fewest_units(found: Found, rows: pd.DataFrame) -> float:
    unit = units.ours(rows, "unit")
    in_rows = len(rows) if unit is None else unit.nunique()
    return float(np.nanmin([found.fewest_units, found.units, in_rows]))


def which_row(claim: Claim, table: pd.DataFrame) -> str:
    """A table of several rows is refused, unless they are the levels of one effect."""
    if len(table) == 1:
        return ""
    is_effect = {"baseline", "p_holm"} <= set(table)
    labels = list(table)[: list(table).index("baseline")] if is_effect else []
    if not labels or units.codes(table, labels[:-1]).any() or not table[labels[-1]].is_unique:
        raise claim.fault(
            f"its measure returns {len(table)} rows, and a verdict rests on one. Pick one, narrow "
            "`on`, or write a claim for each."
        )
    by = labels[-1]
    return f"judged on {by} {table[by].iloc[0]} against {table['baseline'].iloc[0]} alone"
