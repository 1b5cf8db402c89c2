"""One column of a table of decisions, with the unit, the cell and the range of each value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_names
from ..labelling import is_blank, is_round_robin, own
from . import units
from .intervals import RATE, Bounds, Codes, Range, Units
from .units import Names, joint_codes, ours

RANGED = "choice", "payoff"  # the columns whose range the table carries


@dataclass(frozen=True)
class Rows:
    """An entry for each row of the table, in each field."""

    values: Units  # missing where a row is not used
    lost: np.ndarray  # whether an unusable reply spoilt it
    units: Codes
    trials: Codes  # where the unit is the wording, its matches; else all −1
    turns: Codes  # the rows of one seat's round share one weight, however many they are
    cells: Codes
    ends: Units  # the least and the most that the value could be, where that is known
    told: np.ndarray  # whether those ends were stated, and not read from a dummy's two values

    def __getitem__(self, which: np.ndarray) -> "Rows":
        return Rows(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def counts(self) -> tuple[int, int]:
        """Of all its rows, and of those with a value."""
        return len(self.values), int(np.sum(~np.isnan(self.values)))

    @property
    def range(self) -> Range:
        """A game may differ from cell to cell, so each result has the range of its own rows."""
        used = ~np.isnan(self.values)
        known = not np.isnan(self.ends[used]).any()
        values = (self.ends if known else self.values)[used]
        if not used.any():
            return Range(0, 0, False)
        return Range(values.min(), values.max(), known, bool(self.told.all()))


@dataclass(frozen=True)
class Outcome:
    table: pd.DataFrame
    rows: Rows
    factors: dict[str, Codes]  # for each factor, its level in each cell

    def split(self, keys: Sequence[str]) -> Iterator[tuple[list[Any], np.ndarray]]:
        """The labels of each group, and the places of its rows."""
        group = units.codes(self.table, keys)
        order = np.argsort(group, kind="stable")
        starts = np.flatnonzero(np.diff(group[order], prepend=-1))
        labels = self.table[list(keys)].iloc[order[starts]].astype(object).to_numpy().tolist()
        yield from zip(labels, np.split(order, starts[1:]), strict=False)


def outcome(
    decisions: pd.DataFrame,
    column: str,
    keys: Sequence[str] = (),
    cluster: str | None = None,
    bounds: Bounds | None = None,
    scripts: bool = False,
    unusable: bool = False,
    balance: Names = None,
) -> Outcome:
    """`keys` are the columns by which it will be grouped. The rest is as for `average`."""
    named = [column, *keys, *units.as_list(balance), cluster]
    check_names("column", filter(None, named), decisions.columns)
    if cluster is None:
        ranged = column in RANGED and not bounds
        units.check_design(decisions, [f"min_{column}", f"max_{column}"] if ranged else [])
    table = decisions if scripts else without_scripts(decisions)
    lost = np.zeros(len(table), bool) if unusable else ~units.finished(table).to_numpy()
    values = np.where(lost, np.nan, numbers(table[column]))
    match = units.match_of(table)
    turns, (cells, factors) = turns_of(table, match), cells_of(table, keys, balance)
    ends = range_of(table, column, values, bounds)
    dummy = dummy_range(values) if np.isnan(ends).all() else None
    ends, told = np.tile(dummy, (len(table), 1)) if dummy else ends, np.full(len(table), not dummy)
    trials = np.full(len(table), -1)
    if cluster in (None, "unit", "wording") and units.is_reworded(table):
        trials = joint_codes([match], len(table))
    rows = Rows(values, lost, clusters(table, cluster, match), trials, turns, cells, ends, told)
    if (moves := moves_of(table)) is not None:
        if moves.name not in keys and mixes_moves(column, rows, moves):
            raise InputError(
                f"Column {column!r} holds several moves: {', '.join(moves.dropna().unique())}. Name "
                f"one move's own column, keep only its rows, or group by {moves.name!r}."
            )
        # Only some of a seat's rows hold this column. In a lost match, its last stands for them.
        kept = table[column].notna().to_numpy() | (lost & ~pd.Index(turns).duplicated("last"))
        table, rows = table[kept], rows[kept]
    return Outcome(table, rows, factors)


def mixes_moves(column: str, rows: Rows, moves: pd.Series) -> bool:
    """`choice` does, and so does a yes or no that differs between a seat's moves in one round."""
    if column == "choice" or not dummy_range(rows.values):
        return column == "choice" and moves.nunique() > 1
    filled = pd.DataFrame({"move": moves.to_numpy(), "value": rows.values, "turn": rows.turns})
    return bool((filled.dropna().groupby("turn").nunique() > 1).all(axis=1).any())


def without_scripts(table: pd.DataFrame) -> pd.DataFrame:
    """A table of scripts alone keeps them."""
    kind = ours(table, "kind")
    scripted = np.zeros(1, bool) if kind is None else kind.isin(["script"]).to_numpy()
    return table[~scripted] if scripted.any() and not scripted.all() else table


def numbers(column: pd.Series) -> Units:
    kind = pd.api.types.infer_dtype(column, skipna=True)
    numeric = kind in ("boolean", "integer", "floating", "mixed-integer-float", "empty")
    if not numeric and column.notna().any():
        raise InputError(
            f"Column {column.name!r} is not numeric or true/false. Make one that is, as in "
            f"decisions.assign(chose=decisions[{column.name!r}] == {column.dropna().iloc[0]!r})."
        )
    values: Units = column.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"Column {column.name!r} holds an infinite value. Cap it or drop it.")
    return values


def clusters(table: pd.DataFrame, cluster: str | None, match: pd.Series | None) -> Codes:
    if cluster is None or (cluster == "match" and match is not None):
        return joint_codes([match if cluster else ours(table, "unit")], len(table))
    labels = table[cluster]
    if any(map(is_blank, labels.unique())):
        raise InputError(
            f"Column {cluster!r} is blank in some rows, so their unit is unknown. Fill it in, "
            "or leave those rows out."
        )
    local = cluster in ("subject", "group") and cluster not in units.factors(table)
    if local and match is not None:
        # Labels that every match of a design has are numbers within the match.
        design, within = (
            units.codes(table, units.present(table, ["design"])),
            np.zeros(len(table), bool),
        )
        for rows in pd.Series(design).groupby(design).indices.values():
            in_each = labels.iloc[rows].groupby(match.to_numpy()[rows]).unique()
            within[rows] = bool(set(labels.iloc[rows]).intersection(*in_each))
        return joint_codes([match.where(within), labels], len(table))
    return joint_codes([labels], len(table))


def turns_of(table: pd.DataFrame, match: pd.Series | None) -> Codes:
    """A number for each seat's round. Without the columns to tell, one for each row."""
    place = [match, table.get("round"), table.get("seat")]
    if any(column is None for column in place):
        return np.arange(len(table))
    return joint_codes([*place, ours(table, "group")], len(table))


def moves_of(table: pd.DataFrame) -> pd.Series | None:
    """The column `move`, if a game's own `play` made it: its labels then name columns."""
    names = ours(table, "move")
    return names if names is not None and names.isin(table.columns).any() else None


def cells_of(
    table: pd.DataFrame, keys: Sequence[str], balance: Names
) -> tuple[Codes, dict[str, Codes]]:
    """Each row's cell, and each factor's level in each. `balance` adds factors, and [] leaves none."""
    if balance is not None and not units.as_list(balance):
        return np.zeros(len(table), int), {}
    place, distinct = units.cells(table)
    names, added = {name for cell in distinct for name in cell}, units.as_list(balance)
    if is_round_robin(table):
        rivals = rival_factors(table, names - {"other_model"})
        for name in rivals & set(keys):
            raise InputError(
                f"{name!r} names the player in seat 2, so in that seat's rows it is not the rival. "
                'Group by "other_model" instead, or keep the rows of seat 1.'
            )
        names, added = names - rivals, [*added, "other_model"]
    levels = {name: units.codes(table, [name]) for name in added}
    finer = joint_codes([place, *levels.values()], len(table))
    example = np.zeros(finer.max(initial=-1) + 1, int)  # a row of each
    example[finer] = np.arange(len(table))
    factors = {name: levels[name][example] for name in added}
    for name in sorted(names - set(added)):
        labels = np.array([cell[name].label if name in cell else "" for cell in distinct], object)
        factors[name] = pd.factorize(labels)[0][place[example]]
    return joint_codes(factors.values(), len(example))[finer], by_cell(factors, len(example))


def by_cell(factors: dict[str, Codes], size: int) -> dict[str, Codes]:
    """With one entry for each distinct combination of levels."""
    _, firsts = np.unique(joint_codes(factors.values(), size), return_index=True)
    return {name: levels[firsts] for name, levels in factors.items()}


def rival_factors(table: pd.DataFrame, factors: set[str]) -> set[str]:
    """Those that name the rival, in a design whose rivals are also its players.

    In a rival's own rows such a label names itself, and not whom it met.
    """
    first = own(table, "first_model")
    guests = table[(table["model"] != first).to_numpy() & first.notna().to_numpy()]
    if guests["model"].nunique() < 2:
        return set()
    names = units.present(table, sorted(factors - {"design"}))
    fixes = guests[["model", *names]].drop_duplicates()
    return {n for n in names if not fixes[["model", n]].drop_duplicates()[n].duplicated().any()}


def range_of(table: pd.DataFrame, column: str, values: Units, bounds: Bounds | None) -> Units:
    """The least and the most that each row's value could be. They are missing where unknown."""
    moves = moves_of(table)
    name = "choice" if moves is not None and (moves == column).any() else column
    low, high = (ours(table, f"{end}_{name}") for end in ("min", "max"))
    if not bounds and name in RANGED and low is not None and high is not None:
        ends = np.column_stack([numbers(low), numbers(high)])
        if (place := ours(table, f"{name}_in_range")) is not None:
            played = ends[:, 0] + numbers(place) * (ends[:, 1] - ends[:, 0])
            ends = np.sort(ends * rescaling(column, values, played))
    else:
        ends = np.tile(bounds or range_by_type(table, column), (len(table), 1))
    slack = 1e-9 * np.abs(ends[:, 1] - ends[:, 0])
    if ((values < ends[:, 0] - slack) | (values > ends[:, 1] + slack)).any():
        given = f"the bounds {bounds}" if bounds else f"min_{name} to max_{name}"
        raise InputError(f"Column {column!r} runs outside {given}. Give its range as `bounds`.")
    return ends.astype(float)


def rescaling(column: str, values: Units, played: Units) -> float:
    """The factor by which a column was converted since it was played, as from tokens to dollars."""
    both = ~np.isnan(values + played)
    values, played = values[both], played[both]
    factor = values @ played / (played @ played) if played.any() else 1
    if not np.allclose(values, factor * played, 1e-6, 1e-6 * np.abs(values).max(initial=0)):
        raise InputError(
            f"Column {column!r} was changed, so the game's range is no longer its own. Give its "
            "range as `bounds`, or give the column another name."
        )
    return float(f"{factor:.12g}")


def range_by_type(table: pd.DataFrame, column: str) -> Bounds:
    """That of true or false, or of one of our probabilities."""
    chance = column == "best_responds" or column.startswith("belief_")
    chance |= column.startswith("p_") and "coverage" in table
    boolean = pd.api.types.infer_dtype(table[column]) == "boolean"
    if (stated := ours(table, "true_or_false")) is not None:  # in an export for Stata
        listed = column in " ".join(stated.dropna().unique()).split()
        boolean |= listed and table[column].dropna().isin(RATE).all()
    return RATE if chance or boolean else (np.nan, np.nan)


def dummy_range(values: Units) -> Bounds | None:
    """That of a column of 0 and one other number: a yes or no as Stata stores it, in any unit."""
    used = values[~np.isnan(values)]
    ends = used.min(initial=0), used.max(initial=0)
    two = len(used) > 2 and 0 in ends and 0 < np.count_nonzero(used) < len(used)
    return ends if two and np.isin(used, ends).all() else None
