"""Reading what a table of decisions says about itself, in the columns that `labelling` wrote."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec

import numpy as np
import pandas as pd

from ..errors import InputError
from ..labelling import KINDS, RANGES, RUN, WORDING, in_order

Names = str | Sequence[str] | None
P = ParamSpec("P")
Summary = Callable[Concatenate[pd.DataFrame, P], pd.DataFrame]
KEPT = [*"model kind unit weight cell arm round seat status complete".split(), *RANGES]


class Level(NamedTuple):
    place: int  # in the design's order, from 1; 0 where no design orders the levels
    label: str  # as JSON, with 1.0 as 1


def ours(table: pd.DataFrame, name: str) -> pd.Series | None:
    """One of the table's own columns. It has an underscore in the rows of a design that took its name."""
    if f"{name}_" not in table:
        return table.get(name)
    marked = table[f"{name}_"]
    if name not in table or not marked.hasnans:
        return marked
    return marked.astype(object).where(marked.notna(), table[name].to_numpy())


def all_start(column: pd.Series | None, *starts: str) -> bool:
    return column is not None and all(str(x).startswith(starts) for x in column.unique().tolist())


def match_of(table: pd.DataFrame) -> pd.Series | None:
    """What tells every row's match from all others: its unit, unless that is its wording."""
    match, unit = ours(table, "match_id"), ours(table, "unit")
    if match is None or unit is None:
        match = unit
    elif not all_start(match, RUN):  # in the rows of a design with one wording, it is blank
        match = match.where(match.notna() & (match != ""), unit.to_numpy())
    return match if all_start(match, RUN) else None


def is_reworded(table: pd.DataFrame) -> bool:
    unit = ours(table, "unit")
    return not all_start(unit, RUN) and all_start(unit, RUN, WORDING)


def cells(table: pd.DataFrame, name: str = "cell") -> tuple[np.ndarray, list[dict[str, Level]]]:
    """The distinct cells, or arms, and each row's place among them. A row without one has `{}`."""
    column = ours(table, name)
    if column is None:
        return np.zeros(len(table), int), [{}]
    places, texts = pd.factorize(column, use_na_sentinel=False)
    return places, [read_cell(text) for text in texts.tolist()]


@lru_cache(maxsize=10_000)
def read_cell(text: Any) -> dict[str, Level]:
    """By factor, with the design as the first."""
    try:
        pairs = json.loads(text, parse_float=lambda x: float(x) if float(x) % 1 else int(float(x)))
        return {
            name: Level(place, json.dumps(label, ensure_ascii=False))
            for name, (place, label) in pairs.items()
        }
    except (TypeError, ValueError, AttributeError):
        return {}


def check_design(table: pd.DataFrame, also: Sequence[str] = ()) -> None:
    """Refuses a table that does not say, in every row, how it was drawn."""
    faulty = [name for name in also if ours(table, name) is None]
    for name, fits in ("model", pd.notna), ("kind", KINDS.__contains__), ("cell", read_cell):
        column = ours(table, name)
        if column is None or not all(map(fits, column.unique().tolist())):
            faulty.append(name)
    if match_of(table) is None:
        faulty.append("match_id" if is_reworded(table) else "unit")
    elif not all_start(ours(table, "unit"), RUN, WORDING):
        faulty.append("unit")
    if faulty := faulty or lacking_for_weights(table):
        kept = [f"{name}_" if f"{name}_" in table else name for name in KEPT]
        raise InputError(
            f"The table does not say how its rows were drawn: it lacks our {', '.join(faulty)} in "
            f"some rows or all. Keep these columns as `run` or `read_decisions` gives them: {kept}, "
            "and `move` and `match_id` where it has them. "
            'For a table of your own, name the column of what is independent, as in cluster="session", '
            "or pass it through lg.as_decisions."
        )


def lacking_for_weights(table: pd.DataFrame) -> list[str]:
    """These columns matter only if some match was lost, or some seat chose twice in a round."""
    names = "status", "complete", "round", "seat"
    lacking = [name for name in names if name not in table and f"{name}_" not in table]
    weight = ours(table, "weight") if lacking else None
    if weight is None or weight.dtype.kind not in "if":
        return lacking
    matter = [] if (weight > 0).all() else ["status", "complete"]
    entries = joint_codes(table["model"], match_of(table), ours(table, "cell"))
    if weight.groupby(entries).nunique().max() > 1:
        matter += ["round", "seat"]
    return [name for name in lacking if name in matter]


def factors(table: pd.DataFrame, name: str = "cell") -> list[str]:
    """The design's factors that the table has as columns."""
    names = dict.fromkeys(factor for cell in cells(table, name)[1] for factor in cell)
    return [factor for factor in names if factor in table and factor != "design"]


def balanced(table: pd.DataFrame) -> list[str]:
    """The factors of presentation. One label of each makes an arm."""
    return factors(table, "arm")


def levels_of(table: pd.DataFrame, name: str) -> list[Any]:
    """A column's labels, the baseline first, whatever the order of rows.

    A categorical has its own order, and a factor the design's, even if renamed or relabelled.
    Any other column goes from its lowest label.
    """
    column = table[name]
    levels = in_order(pd.Series(column.unique()).astype(object))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [label for label in [*column.cat.categories, None] if label in levels]
    place, distinct = cells(table)
    pairs = set(zip(place.tolist(), positions(column, levels).tolist(), strict=True))
    dummy = set(levels) <= {0, 1}  # its baseline is 0, whichever factor it was made from
    others = set() if dummy else {factor for cell in distinct for factor in cell} - {"design"}
    for factor in [name, *sorted(others)]:
        met = {(distinct[at][factor], level) for at, level in pairs if factor in distinct[at]}
        labels = {(each.label, level) for each, level in met}
        one_to_one = len(labels) == len(dict(labels)) == len({level for _, level in labels}) > 1
        if met and (factor == name or one_to_one):
            ranked = sorted((each.place, level) for each, level in met if each.place)
            return list(dict.fromkeys([levels[level] for _, level in ranked] + levels))
    return levels


def positions(column: pd.Series, levels: Sequence[Any]) -> np.ndarray:
    """Each row's place among `levels`, of which None is the blank one."""
    own, labels = pd.factorize(column, use_na_sentinel=False)
    places = {label: place for place, label in enumerate(levels)}
    found = [places[None if pd.isna(label) is True else label] for label in labels]
    return np.asarray(np.take(found, own))


def kinds(table: pd.DataFrame) -> dict[str, str]:
    """Whether each player is a `model`, a `script` or `people`."""
    kind = ours(table, "kind")
    if kind is None or "model" not in table:
        return {}
    pairs = dict.fromkeys(zip(table["model"].tolist(), kind.tolist(), strict=True))
    return {model: kind for model, kind in pairs if pd.notna(model) and str(kind) in KINDS}


def with_kind(summary: Summary[P]) -> Summary[P]:
    """Has a summary say what kind of player each of its rows is about."""

    @wraps(summary)
    def summarise(decisions: pd.DataFrame, *args: P.args, **options: P.kwargs) -> pd.DataFrame:
        table, known = summary(decisions, *args, **options), kinds(decisions)
        if known and "model" in table and "kind" not in table:
            return table.assign(kind=table["model"].map(known.get))
        return table

    return summarise  # type: ignore[return-value]


def finished(decisions: pd.DataFrame) -> pd.Series:
    """Whether each row is usable: its reply is valid, and so are all others in its match."""
    usable = np.ones(len(decisions), bool)
    if "status" in decisions:
        usable &= decisions["status"].to_numpy(object, na_value="valid") == "valid"
    if (complete := ours(decisions, "complete")) is not None:
        usable &= ~complete.isin([False]).to_numpy()
    return pd.Series(usable, decisions.index)


def cell_weights(decisions: pd.DataFrame) -> pd.Series:
    """Weights that sum to 1, with an equal share for each cell, and for each row in it."""
    place = cells(decisions)[0]
    sizes = np.bincount(place)
    return pd.Series(1 / (sizes[place] * len(sizes)), decisions.index, float)


def codes(table: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """A number for each distinct combination of labels, in order of appearance."""
    return joint_codes(np.zeros(len(table), int), *(table[name] for name in names))


def joint_codes(first: Any, *others: Any) -> np.ndarray:
    """As `codes`, for columns that may stand outside a table. One that is None counts for nothing."""
    joint: np.ndarray = pd.factorize(first, use_na_sentinel=False)[0]
    for column in others:
        if column is not None:
            own, labels = pd.factorize(column, use_na_sentinel=False)
            joint = pd.factorize(joint * len(labels) + own)[0] if len(labels) > 1 else joint
    return joint


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def split_by(decisions: pd.DataFrame, names: Names) -> list[str]:
    """These columns, after that of the player, since no result pools two."""
    player = ["model"] if "model" in decisions else []
    return list(dict.fromkeys(player + as_list(names)))


def groups(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    if keys:
        yield from table.groupby(keys, sort=False, dropna=False, observed=True)
    elif not table.empty:
        yield (), table


def frame(rows: list[Any], labels: list[str], columns: dict[str, type]) -> pd.DataFrame:
    """A table of results. A factor that has a result's name, such as `p`, gains `_label`."""
    names = [f"{name}_label" if name in columns else name for name in labels]
    table = pd.DataFrame(rows, columns=[*names, *columns])
    return table if rows else table.astype(columns)
