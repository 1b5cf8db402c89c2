"""Which claims differ between two of one's own models."""

from collections.abc import Sequence
from itertools import combinations, product
from math import hypot

from ...measure.claim import UNCOLLECTED, UNDECIDED, UNTESTABLE
from ...measure.judging import OWN
from ..catalogue import interval
from .claims import Row

DIFFER, ALIKE, OPEN, UNMEASURED = "differ", "alike", "not shown to differ", "not compared"


def pairs_in(rows: Sequence[Row]) -> list[list[Row]]:
    """For each pair of models, a comparison on each claim."""
    players: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for row in (each for each in rows if each["whose"] == OWN):
        own = players.setdefault((row["model"], row["source"]), {})
        own.setdefault(row["claim"], []).append(row)
    pairs = combinations(players.values(), 2)
    return [[compared(*alike(one[claim], other[claim])) for claim in one] for one, other in pairs]


def alike(firsts: Sequence[Row], seconds: Sequence[Row]) -> tuple[Row, Row]:
    """Two verdicts of one form, if there are such, or else the two that lead."""
    pairs = list(product(firsts, seconds))
    return next(((a, b) for a, b in pairs if a["reworded"] == b["reworded"]), pairs[0])


def compared(first: Row, second: Row) -> Row:
    """The second estimate less the first. Their intervals are joined as Newcombe (1998) does."""
    found = {"first": first, "second": second, "claim": first["claim"], "result": UNMEASURED}
    if not (measured(first) and measured(second)):
        return found
    gap = second["estimate"] - first["estimate"]
    low = gap - hypot(reach(second, "low"), reach(first, "high"))
    high = gap + hypot(reach(second, "high"), reach(first, "low"))
    small = first["small"] or 0
    result = ALIKE if -small <= low and high <= small else OPEN
    if low > 0 or high < 0:
        result = DIFFER
    levels = {row["confidence"] or 0.95 for row in (first, second) if row["low"] != ""}
    found |= {"result": result, "estimate": gap, "unit": first["unit"], "levels": sorted(levels)}
    found |= {"low": low, "high": high} if levels else {}
    return found | {"interval": interval(found, difference=True)}


def measured(row: Row) -> bool:
    """Whether it has an estimate that speaks to its claim, and is exact or has an interval."""
    unbounded = row["low"] == "" and row["verdict"] == UNDECIDED
    return not (row["verdict"] in (UNTESTABLE, UNCOLLECTED) or row["estimate"] == "" or unbounded)


def reach(row: Row, end: str) -> float:
    """How far an end of its interval lies from its estimate. An exact value has none."""
    return 0 if row[end] == "" else abs(row[end] - row["estimate"])
