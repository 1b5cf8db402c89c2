"""Does the next choice follow one's own last move, or the opponent's?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .inference import effect
from .intervals import Z
from .units import groups, with_kind

LAST = [(own, other) for own in ("Hare", "Stag") for other in ("Hare", "Stag")]
# Contrasts of the four rates above: each move's weight is averaged over the other move.
WEIGHTS = {
    "own": (-0.5, -0.5, 0.5, 0.5),
    "other": (-0.5, 0.5, -0.5, 0.5),
    "own - other": (0, -1, 1, 0),
}
COLUMNS = ["estimate", "low", "high", "n_valid", "units"]


@with_kind
def set_weights(decisions: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """How far the chance of Stag moves when a last move is Stag, in histories set by design.

    `past` spells a history, as in 'SH HH'. Histories that differ only in their last round are
    compared with each other, so an interval is over the earlier rounds.
    """
    past = decisions["past"].astype(str)
    moves = pd.CategoricalDtype(["H", "S"])
    table = decisions.assign(
        earlier=past.str[:-2], own=past.str[-2].astype(moves), other=past.str[-1].astype(moves)
    )
    apart = table[table["own"] != table["other"]]
    parts = [
        effect(rows, "chance", move, by, "earlier", method="welch", scripts=True).assign(
            weight=name
        )
        for name, rows, move in (
            ("own", table, "own"),
            ("other", table, "other"),
            ("own - other", apart, "own"),
        )
    ]
    return pd.concat(parts, ignore_index=True)[["model", *by, "weight", *COLUMNS]]


def fitted(cell: pd.DataFrame, contrasts: Sequence[Sequence[float]]) -> list[list[float]]:
    """Contrasts of the Stag rates after each last round, with errors clustered by match."""
    from statsmodels.regression.linear_model import OLS

    last = cell.groupby("match")[["choice", "other_choice"]].shift().dropna()
    cases = np.array(
        [(last["choice"] == a) & (last["other_choice"] == b) for a, b in LAST], float
    ).T
    cell, seen = cell.loc[last.index], cases.any(axis=0)
    matches = cell["match"].nunique()
    rows = [[np.nan] * 3 + [int(cases[:, np.array(c) != 0].sum()), matches] for c in contrasts]
    if matches > 1 and len(cell) > len(LAST):
        model = OLS(cell["stag"].to_numpy(float), cases[:, seen])
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": cell["match"].to_numpy()})
        for row, contrast in zip(rows, np.array(contrasts, float), strict=True):
            if not contrast[~seen].any():
                c = contrast[seen]
                centre, half = c @ fit.params, Z * np.sqrt(max(0, c @ fit.cov_params() @ c))
                row[:3] = (
                    centre + np.array([0, -1, 1] if half > 1e-9 else [0, np.nan, np.nan]) * half
                )
    return rows


def transitions(decisions: pd.DataFrame) -> pd.DataFrame:
    """The chance of Stag after each (own, other) pair of moves, in matches as they were played."""
    rows = [
        [*labels, *last, *row]
        for labels, cell in groups(decisions, ["model", "role"])
        for last, row in zip(LAST, fitted(cell, np.eye(4).tolist()), strict=True)
    ]
    table = pd.DataFrame(rows, columns=["model", "role", "own", "other", *COLUMNS])
    return table.assign(low=table["low"].clip(lower=0), high=table["high"].clip(upper=1))


def observed_weights(decisions: pd.DataFrame) -> pd.DataFrame:
    """The weights in played matches. One's own move is not randomised there, so also shows type."""
    rows = [
        [*labels, name, *row]
        for labels, cell in groups(decisions, ["model", "role"])
        for name, row in zip(WEIGHTS, fitted(cell, list(WEIGHTS.values())), strict=True)
    ]
    return pd.DataFrame(rows, columns=["model", "role", "weight", *COLUMNS])
