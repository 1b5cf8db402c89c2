"""Checking a design's factors, traits and counts."""

import json
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from math import isfinite
from numbers import Integral
from typing import Any

import pandas as pd

from .. import limits
from ..errors import InputError
from ..games.round import TAKEN
from .prompt import NAME

Traits = tuple[Mapping[str, Any], ...]  # a population of personas, of which each subject draws one
RESERVED = (
    "design model trial match round seat scripted choice other_choice status payoff reply coverage"
    " reasoning tokens steps wording answer history rounds other_payoff"
).split()


class Usual(str):
    """A label that, like `None`, is left out of addresses: its cells keep the replies that were
    bought before its factor was added."""


class Total(int):
    """Trials that a cell's arms share, where a plain number is what each arm gets."""


def count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")
    return value if isinstance(value, Total) else int(value)


def read_levels(name: str, given: Any) -> dict[Any, str]:
    """A factor as `{label: text}`."""
    if not re.fullmatch(NAME, str(name)) or name.lower() in RESERVED:
        raise InputError(
            f"A factor cannot be called {name!r}. Use one word that is none of: {', '.join(RESERVED)}."
        )
    if isinstance(given, str | set) or not isinstance(given, Iterable):
        raise InputError(f"Factor {name} must be a list or {{label: text}}, not {given!r}.")
    every = given.items() if isinstance(given, Mapping) else ((x, x) for x in given)
    pairs = list(islice(every, limits.CELLS + 1))
    if len(pairs) > limits.CELLS:
        raise InputError(
            f"Factor {name} has over {limits.CELLS:,} levels, the limit on cells. Sample them."
        )
    levels = {plain(name, label): "" if text is None else str(text) for label, text in pairs}
    if not levels or len({json.dumps(label) for label in levels}) < len(pairs):
        raise InputError(f"Factor {name} needs one level or more, and each only once.")
    return levels


def plain(name: str, label: Any) -> Any:
    """A label that JSON can hold, so that its address is the same on every machine."""
    label = label.item() if hasattr(label, "item") else label
    if isinstance(label, tuple):
        return tuple(plain(name, each) for each in label)
    finite = isinstance(label, float) and isfinite(label)
    if finite or isinstance(label, str | int | None):
        return label
    raise InputError(
        f"Factor {name} has the level {label!r}. Use text or numbers as labels, and look the "
        "rest up in a function of the cell."
    )


def read_traits(table: pd.DataFrame | None, factors: Iterable[str]) -> Traits:
    if table is None:
        return ({},)
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError("traits is a DataFrame with a row for each persona, and at least one.")
    taken = {*TAKEN, *(factor.lower() for factor in factors)}
    for name in table.columns:
        if not isinstance(name, str) or not re.fullmatch(NAME, name) or name.lower() in taken:
            raise InputError(
                f"A trait cannot be called {name!r}. Use one word that names no factor, no other "
                "trait and none of the table's own columns."
            )
        taken.add(name.lower())
        gaps = table.index[table[name].isna()].tolist()
        if gaps:
            raise InputError(f"The trait {name} is empty at index {gaps[0]!r}. Fill or drop it.")
    return tuple(table.to_dict("records"))
