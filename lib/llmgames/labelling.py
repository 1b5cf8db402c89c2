"""Writing the columns by which a table of decisions says how it was drawn.

They are plain columns, so they outlive a `merge`, a CSV and Stata. `measure/units.py` reads them.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .answers.parsing import STATUSES
from .errors import InputError, check_names

RANGES = "min_choice", "max_choice", "min_payoff", "max_payoff"
KINDS = "model", "script", "people"
RUN, WORDING = "run-", "wording-"  # one starts every unit, so no column of a user's passes for ours
Levels = Mapping[str, Collection[Any]]  # each factor's labels in the design's order, if it has one


def run_name(*settings: object) -> str:
    """Equal for runs with equal settings. A unit is this and the number of a match."""
    return RUN + sha256(repr(settings).encode(errors="replace")).hexdigest()[:12]


def as_decisions(
    table: pd.DataFrame,
    unit: str | Sequence[str] | None,
    factors: Levels | Sequence[str] = (),
    balance: Sequence[str] = (),
    *,
    kind: str = "model",
) -> pd.DataFrame:
    """Your own table, with the columns that say how it was drawn. It can then be joined to ours.

    unit: the column, or columns, of what is independent, such as a session. None says each row is.
    factors: the columns that make its cells, or `{column: levels}` with each baseline first.
    balance: those of the factors that are only presentation.
    kind: who played, a "model" or "people", unless the table has that column.
    """
    names = [unit] if isinstance(unit, str) else list(unit or ())
    check_names("column", [*names, *factors], table.columns)
    check_names("factor", balance, list(factors), "balance")
    check_names("kind", [kind], KINDS)
    for name, valid in {"kind": KINDS, "status": STATUSES, "complete": (True, False)}.items():
        if name in table and not table[name].isin(valid).all():
            raise InputError(f"In a table of decisions, `{name}` is one of {valid}. Rename yours.")
    if table[names].map(is_blank).any(axis=None):
        raise InputError(
            f"Some rows are blank in {unit!r}, so their unit is unknown. Fill them in."
        )
    levels = factors if isinstance(factors, Mapping) else dict.fromkeys(factors, ())
    for name, given in levels.items():
        if given:
            check_names(f"level of {name}", in_order(table[name]), given)
    usual = {"design": "own", "model": kind, "kind": kind, "round": 1, "seat": 1, "status": "valid"}
    usual |= {"complete": True} | dict.fromkeys(RANGES, np.nan)
    table = table.reset_index(drop=True).assign(
        **{n: x for n, x in usual.items() if n not in table}
    )
    numbers = table.groupby(names, sort=False).ngroup() if names else table.index
    run = run_name(int(pd.util.hash_pandas_object(table.astype("str"), index=False).sum()))
    return labelled(table, [f"{run}-{number}" for number in numbers], levels, balance)


def labelled(
    table: pd.DataFrame,
    matches: Sequence[str],
    levels: Levels,
    balance: Sequence[str] = (),
    reworded: bool = False,
) -> pd.DataFrame:
    """Adds `unit`, `weight`, `cell` and `arm`. `matches` names each row's, and `balance` the arms.

    The unit is the match; or if `reworded` the wording, and the match is then in `match_id`.
    A column of the table that has one of these names keeps it, and ours gains an underscore.
    """
    keys = table[["design", *levels]]
    if is_round_robin(table):  # nobody set the opponent as a factor, so it goes with the design
        met = own(table, "other_model").astype("str")
        keys = keys.assign(design=keys["design"].astype("str") + " against " + met)
    cells = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    labels = keys.iloc[np.unique(cells, return_index=True)[1]].astype(object)
    places = {name: {label: n for n, label in enumerate(levels[name], 1)} for name in levels}
    cell_texts, arm_texts = [], []
    for row in labels.where(labels.notna(), None).to_dict("records"):
        cell = {name: [places[name].get(row[name], 0), row[name]] for name in levels}
        cell_texts.append(as_text({"design": [1, row["design"]], **cell}))
        arm_texts.append(as_text({name: cell[name] for name in balance}))
    match = pd.Series(matches, table.index, "str")
    unit = WORDING + table["wording"].astype("str") if reworded else match
    ours = pd.DataFrame({"unit": unit, "weight": weights(table, cells, unit, match)})
    ours["cell"] = pd.Series(cell_texts, dtype="str").array[cells]
    ours["arm"] = pd.Series(arm_texts, dtype="str").array[cells]
    return beside(table, ours.assign(match_id=match) if reworded else ours)


def is_round_robin(table: pd.DataFrame) -> bool:
    """Whether a player has matches of its own, and is a rival in another's.

    It then meets itself in half as many matches as anyone else, so whom it met must be a factor.
    """
    if not all(name in table for name in ("model", "other_model", "first_model")):
        return False
    pairs = set(zip(table["model"].tolist(), own(table, "first_model").tolist(), strict=True))
    hosts = {host for _, host in pairs if pd.notna(host)}
    return any(player != host for player, host in pairs if {player, host} <= hosts)


def is_blank(label: Any) -> bool:
    return pd.isna(label) is True or not str(label).strip()


def as_text(labels: Mapping[str, Any]) -> str:
    return json.dumps(labels, ensure_ascii=False, default=str)


def weights(table: pd.DataFrame, cells: np.ndarray, unit: pd.Series, match: pd.Series) -> pd.Series:
    """A player's usable rows in one cell weigh 1 in all.

    That is shared equally among its units, their matches, the seats' rounds in those, and their rows.
    """
    place = {name: own(table, name) for name in ("round", "group", "seat")}
    rows = pd.DataFrame(
        {"model": table["model"], "cell": cells, "unit": unit, "match": match} | place
    )
    rows = rows[(table["status"] == "valid") & own(table, "complete").astype(bool)]
    nested = [rows.groupby(list(rows)[:n], sort=False, dropna=False).ngroup() for n in (2, 3, 4, 7)]
    weight = 1 / nested[-1].groupby(nested[-1]).transform("size")
    for outer, inner in pairwise(nested):
        weight /= inner.groupby(outer).transform("nunique")
    return weight.reindex(table.index, fill_value=0).astype(float)


def own(table: pd.DataFrame, name: str) -> Any:
    """One of our columns, which has an underscore if a factor took its name; or None."""
    return table.get(f"{name}_", table.get(name))


def beside(table: pd.DataFrame, more: pd.DataFrame, suffix: str = "_") -> pd.DataFrame:
    """Both tables' columns. One of `more` whose name is taken gains the suffix."""
    return table.join(more.rename(columns={name: name + suffix for name in table}))


def in_order(labels: pd.Series) -> list[Any]:
    """The levels of a column that no design orders: numbers upward, then text, then a blank."""
    found = list(labels.dropna().unique())
    numbers = sorted(label for label in found if isinstance(label, int | float | np.number))
    others = sorted((label for label in found if label not in numbers), key=str)
    return [*numbers, *others, *([None] if labels.hasnans else [])]
