"""Fitted regressions side by side, as a journal prints them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..errors import InputError
from .catalogue import written

LEGEND = "Standard errors are in brackets. * p < 0.10, ** p < 0.05, *** p < 0.01."


def side_by_side(
    fits: Mapping[str, Any] | Sequence[Any],
) -> tuple[pd.DataFrame, dict[str, str], str]:
    """The numbers of statsmodels' results, the format of each printed column, and a note.

    A dict's keys head the columns. Otherwise the names of the outcomes do.
    """
    results = list(fits.values() if isinstance(fits, Mapping) else fits)
    if not results or not all(isinstance(getattr(r, "params", None), pd.Series) for r in results):
        raise InputError(
            "An exhibit takes a DataFrame of its numbers, or a list or dict of regressions that "
            "statsmodels fitted to a DataFrame."
        )
    names = list(fits) if isinstance(fits, Mapping) else [r.model.endog_names for r in results]
    parts, columns = [], {"Term": "{label}"}
    for number, (name, result) in enumerate(zip(names, results, strict=True), 1):
        parts.append(numbers_of(result).add_suffix(f"_{number}"))
        columns[f"({number}) {name}"] = f"{{printed_{number}}}"
    table = pd.concat(parts, axis=1, sort=False).reset_index()
    table = table.sort_values("statistic", key=lambda names: names == "fit", kind="stable")
    table.insert(2, "label", table["term"].mask(table["statistic"] == "standard error", ""))
    return table[table.filter(like="value_").notna().any(axis=1)], columns, LEGEND


def numbers_of(result: Any) -> pd.DataFrame:
    """Each with its p-value, if it has one, and as it is printed."""
    rows: list[tuple[str, str, Any, Any, str]] = []
    for term, estimate in result.params.items():
        words, error, p = in_words(term), result.bse[term], result.pvalues[term]
        stars = "*" * sum(p < level for level in (0.1, 0.05, 0.01))
        rows.append((words, "estimate", estimate, p, written(estimate) + stars))
        rows.append((words, "standard error", error, None, f"({written(error)})"))
    clusters = getattr(result, "cov_kwds", {}).get("groups")
    if clusters is not None:  # those of the first variable, if there are two
        clusters = pd.DataFrame(clusters).iloc[:, 0].nunique()
    fit = {
        "Observations": result.nobs,
        "Clusters": clusters,
        "R²": getattr(result, "rsquared", None),
    }
    for name, value in fit.items():
        rows.append((name, "fit", value, None, written(value, ".3f" if name == "R²" else ",.0f")))
    table = pd.DataFrame(rows, columns=["term", "statistic", "value", "p", "printed"])
    return table.set_index(["term", "statistic"])


def in_words(term: str) -> str:
    """As in `role: pair × persona: woman`, for a formula's `C(role)[T.pair]:persona[T.woman]`."""
    level = r"(?:C\((\w+)[^\[]*\)|(\w+))\[(?:T\.)?([^\]]*)\]"
    parts = re.split(r":(?![^\[]*\])", str(term))
    return " × ".join(re.sub(level, r"\1\2: \3", part) for part in parts)
