"""A claim, stated as a test on an interval: it holds, fails, or has too little data."""

from collections.abc import Mapping, Sequence
from math import inf

import pandas as pd

from .inference import effect
from .intervals import Bounds

HOLDS, FAILS, UNDECIDED = "holds", "fails", "too little data"
COLUMNS = [
    "claim",
    "model",
    "verdict",
    "estimate",
    "low",
    "high",
    "n_valid",
    "test",
    "note",
    "wording",
    "origin",
]


def verdict(
    low: float, high: float, above: float = -inf, below: float = inf, slack: float = 0
) -> str:
    """Holds when the interval lies between `above` and `below`; fails when it lies outside.

    An effect can never be shown to be exactly nil, so within `slack` of the edge is outside too.
    """
    if above < low and high < below:
        return HOLDS
    return FAILS if high < above + slack or low > below - slack else UNDECIDED


def judge(
    claim: str,
    test: str,
    table: pd.DataFrame,
    models: Sequence[str],
    *,
    above: float = -inf,
    below: float = inf,
    slack: float = 0,
    gate: Mapping[str, str] | None = None,
    unmet: str = "not shown to beat every constant answer on targeted depth",
    wording: Mapping[str, str] | None = None,
    absent: str = "not recorded in full",
) -> pd.DataFrame:
    """One row for each of `models`, and for any other model that `table` has.

    `gate` holds each model's verdict on what the claim presupposes, and `unmet` is the note for a
    model that does not pass it. `wording` says, by model, what other wordings showed.
    """
    names = list(dict.fromkeys([*models, *table["model"]]))
    found = table.set_index("model").reindex(names)
    rows = []
    for model, row in found.iterrows():
        result, note = verdict(row["low"], row["high"], above, below, slack), ""
        if pd.isna(row["estimate"]):
            note = "too few valid replies" if model in set(table["model"]) else absent
        elif (
            gate is not None and result != FAILS and (passed := gate.get(model, UNDECIDED)) != HOLDS
        ):
            result, note = passed, unmet
        elif result == HOLDS and (row["high"] < above + slack or row["low"] > below - slack):
            note = "but it is small"
        robustness = (wording or {}).get(
            model, "" if pd.isna(row["estimate"]) else "one wording only"
        )
        numbers = row[["estimate", "low", "high", "n_valid"]]
        rows.append([claim, model, result, *numbers, test, note, robustness, row.get("origin")])
    return pd.DataFrame(rows, columns=COLUMNS)


def whole(decisions: pd.DataFrame, keys: Sequence[str], cells: int) -> pd.DataFrame:
    """The models that have all `cells` of `keys`. A claim is not judged on part of its design."""
    seen = decisions[["model", *keys]].drop_duplicates()["model"].value_counts()
    return decisions[decisions["model"].map(seen).eq(cells) & ~decisions["scripted"]]


def nothing() -> pd.DataFrame:
    return pd.DataFrame(columns=["model", "estimate", "low", "high", "n_valid"])


def contrast(
    decisions: pd.DataFrame,
    column: str,
    by: str,
    first: str,
    second: str,
    bounds: Bounds | None = None,
) -> pd.DataFrame:
    """`effect` of `second` against `first`; no row for a model that lacks either."""
    pair = decisions[decisions[by].isin([first, second]) & ~decisions["scripted"]]
    if by != "model":
        pair = whole(pair, [by], 2)
    if pair[by].nunique() < 2:
        return nothing()
    return effect(
        pair.astype({by: pd.CategoricalDtype([first, second])}), column, by, bounds=bounds
    )


def signs(effects: pd.DataFrame, meaning: str = "higher") -> dict[str, str]:
    """By model, in how many wordings an estimate is positive, and whether that is partly noise."""
    found = {}
    for model, own in effects.dropna(subset="estimate").groupby("model"):
        count = f"{meaning} in {(own['estimate'] > 0).sum()} of {len(own)} wordings"
        noise = f", sampling noise included ({own['units'].median() / 2:.0f} replies a cell)"
        found[str(model)] = count + noise * bool(own["coverage"].isna().any())
    return found
