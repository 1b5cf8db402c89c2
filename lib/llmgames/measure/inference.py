"""Means and effects from a table of decisions, with the match as the unit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, unknown
from . import intervals
from .intervals import RATE, Bounds, Estimate

Names = str | Sequence[str] | None
METHODS = ("auto", "welch")


def average(
    decisions: pd.DataFrame,
    column: str,
    by: Names = None,
    cluster: str | None = None,
    *,
    bounds: Bounds | None = None,
    method: str = "auto",
    scripts: bool = False,
) -> pd.DataFrame:
    """The mean of `column` with its 95% interval, for each model and each cell of `by`."""
    keys = split_by(decisions, by)
    table, bounds = prepare(decisions, column, keys, cluster, bounds, method, scripts)
    rows = []
    for labels, group in groups(table, keys):
        units = unit_means(group)
        found = intervals.mean(units.to_numpy(), bounds, method)
        rows.append([*labels, *found[:3], len(group), group["_value"].count(), len(units)])
    return frame(rows, keys, ["estimate", "low", "high"], ["n", "n_valid", "units"])


def effect(
    decisions: pd.DataFrame,
    column: str,
    by: str,
    within: Names = None,
    cluster: str | None = None,
    *,
    bounds: Bounds | None = None,
    method: str = "auto",
    scripts: bool = False,
) -> pd.DataFrame:
    """The mean of `column` at each level of `by`, less its mean at the first level.

    Models are never pooled. Scripts, unusable replies and the matches that those ended are left
    out; `n` counts the decisions at both levels and `n_valid` those used. `p_holm` adjusts over
    one model's rows. `bounds` gives the column's range, which cells with no variation need.
    """
    if not isinstance(by, str):
        raise InputError(f"`by` names one column, not {by!r}. Pass the others as `within`.")
    keys = [key for key in split_by(decisions, within) if key != by]
    table, bounds = prepare(decisions, column, [*keys, by], cluster, bounds, method, scripts)
    levels = levels_of(table[by])
    if len(levels) < 2 and not table.empty:
        raise InputError(f"An effect needs two levels of {by!r}, and the table has only {levels}.")
    if table.empty and not decisions.empty and not scripts:
        raise InputError("The table holds only scripts, which are left out. Pass scripts=True.")
    rows = []
    for labels, group in groups(table, keys):
        first, *others = (group[matches(group[by], level)] for level in levels)
        for level, other in zip(levels[1:], others, strict=True):
            a, b = unit_means(first), unit_means(other)
            both = a.index.intersection(b.index)
            ordered = [np.concatenate([x[both], x.drop(both)]) for x in (a, b)]
            found = intervals.difference(ordered[0], ordered[1], bounds, method, len(both))
            valid = first["_value"].count() + other["_value"].count()
            counts = len(first) + len(other), valid, len(a) + len(b) - len(both)
            rows.append([*labels, level, levels[0], found.method, *found[:4], *counts])
    names = [*keys, by, "baseline", "method"]
    result = frame(rows, names, list(Estimate._fields[:4]), ["n", "n_valid", "units"])
    family = result["model"] if "model" in keys else np.zeros(len(result))
    adjusted = result.groupby(family)["p"].transform(lambda p: intervals.holm(p.to_numpy()))
    result.insert(result.columns.get_loc("p") + 1, "p_holm", adjusted)
    return result[[*result.columns.drop("method"), "method"]]


def finished(decisions: pd.DataFrame) -> pd.Series:
    """Whether each row's match holds no unusable reply."""
    if "status" not in decisions:
        return pd.Series(True, decisions.index)
    usable = decisions["status"] == "valid"
    if not {"match", "seat", "other_choice"} <= set(decisions):
        return usable

    def over(*names: str) -> list[Any]:
        return [decisions[n].to_numpy() for n in names if n in decisions] or [np.zeros(len(usable))]

    answered = decisions["other_choice"].notna()
    repeated = (decisions["seat"] == 2) | (answered & (decisions.get("round", 1) > 1))
    usable &= answered | ~repeated.groupby(over("design")).transform("any")
    return usable.groupby(over("design", "model", "match"), dropna=False).transform("all")


def prepare(
    decisions: pd.DataFrame,
    column: str,
    keys: list[str],
    cluster: str | None,
    bounds: Bounds | None,
    method: str,
    scripts: bool,
) -> tuple[pd.DataFrame, Bounds | None]:
    """The keys, with `_value` (missing where a row is not used) and `_unit`; and the bounds."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    for name in filter(None, [column, *keys, cluster]):
        if name not in decisions:
            raise unknown("column", name, decisions.columns)
    decisions = decisions.reset_index(drop=True)
    table = decisions[keys].assign(_value=numbers(decisions[column]).where(finished(decisions)))
    unit = [cluster] if cluster else ["match"] if "match" in decisions else []
    if unit == ["match"]:  # numbers start again in each table that `run` returns
        unit += [name for name in ("design", "model") if name in decisions]
    table["_unit"] = decisions.groupby(unit, dropna=False).ngroup() if unit else decisions.index
    if "scripted" in decisions and not scripts:
        table = table[~decisions["scripted"].astype(bool)]
    values = table["_value"].dropna()
    if bounds and not values.between(*bounds).all():
        raise InputError(f"Column {column!r} runs outside the bounds {bounds}. Widen them.")
    return table, bounds or (RATE if values.between(0, 1 + 1e-12).all() else None)


def numbers(column: pd.Series) -> pd.Series:
    kind = pd.api.types.infer_dtype(column, skipna=True)
    numeric = kind in ("boolean", "integer", "floating", "mixed-integer-float", "empty")
    if not numeric and column.notna().any():
        raise InputError(
            f"Column {column.name!r} is not numeric or true/false. Make one that is, as in "
            f"decisions.assign(chose=decisions[{column.name!r}] == {column.dropna().iloc[0]!r})."
        )
    values = column.astype(object).where(column.notna(), np.nan).astype(float)
    if np.isinf(values).any():
        raise InputError(f"Column {column.name!r} holds an infinite value. Cap it or drop it.")
    return values


def split_by(decisions: pd.DataFrame, names: Names) -> list[str]:
    given = [names] if isinstance(names, str) else list(names or [])
    return list(dict.fromkeys(["model"] * ("model" in decisions) + given))


def groups(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    if keys:
        yield from table.groupby(keys, sort=False, dropna=False, observed=True)
    elif not table.empty:
        yield (), table


def levels_of(column: pd.Series) -> list[Any]:
    """In category order, else in order of appearance."""
    seen = [None if label is not label or label is pd.NA else label for label in column.unique()]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [label for label in [*column.cat.categories, None] if label in seen]
    return list(dict.fromkeys(seen))


def matches(column: pd.Series, level: Any) -> pd.Series:
    return column.isna() if level is None else column.isin([level])


def unit_means(group: pd.DataFrame) -> pd.Series:
    return group["_value"].groupby(group["_unit"], sort=False).mean().dropna()


def frame(rows: list[Any], labels: list[str], reals: list[str], counts: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*labels, *reals, *counts])
    return table.astype(dict.fromkeys(reals, float) | dict.fromkeys(counts, int))
