"""One column of a table of decisions, with the unit, the cell and the range of each value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, check_names
from ..labelling import is_blank, is_round_robin, own
from . import units
from .intervals import RATE, Bounds, Codes, Units
from .units import Names, joint_codes, ours

RANGED = "choice", "payoff"  # the columns whose range the table carries


class Rows(NamedTuple):
    """An entry for each row of the table, in each field."""

    values: Units  # missing where a row is not used
    lost: np.ndarray  # whether an unusable reply spoilt it
    units: Codes
    trials: Codes  # where the unit is the wording, its matches; else all −1
    turns: Codes  # the rows of one seat's round share one weight, however many they are
    factors: Codes  # its level of each
    cells: Codes
    ends: Units  # the least and the most that the value could be, where that is known
    told: np.ndarray  # whether those ends were stated, and not read from a dummy's two values

    def take(self, which: np.ndarray) -> "Rows":
        return Rows(*(field[which] for field in self))


def outcome(
    decisions: pd.DataFrame,
    column: str,
    keys: Sequence[str] = (),
    cluster: str | None = None,
    bounds: Bounds | None = None,
    scripts: bool = False,
    unusable: bool = False,
    balance: Names = None,
) -> tuple[pd.DataFrame, Rows]:
    """The decisions that count, and their rows. They will be grouped by `keys`. See `average`."""
    named = [column, *keys, *units.as_list(balance), cluster]
    check_names("column", filter(None, named), decisions.columns)
    if cluster is None:
        ranged = column in RANGED and not bounds
        units.check_design(decisions, [f"min_{column}", f"max_{column}"] if ranged else [])
    table = decisions if scripts else without_scripts(decisions)
    lost = ~(units.finished(table).to_numpy() | unusable)
    values = np.where(lost, np.nan, numbers(table[column]))
    match, moves = units.match_of(table), ours(table, "move")
    if moves is not None and not moves.isin(table.columns).any():
        moves = None  # a game's own `play` did not make it, since its labels name no column
    is_move = moves is not None and (moves == column).any()
    ends = range_of(table, column, "choice" if is_move else column, values, bounds)
    dummy = dummy_range(values) if np.isnan(ends).all() else None
    ends, told = np.tile(dummy, (len(table), 1)) if dummy else ends, np.full(len(table), not dummy)
    trials, turns = np.full(len(table), -1), np.arange(len(table))
    if match is not None and cluster in (None, "unit", "wording") and units.is_reworded(table):
        trials = joint_codes(match)
    if match is not None and "round" in table and "seat" in table:
        turns = joint_codes(match, table["round"], table["seat"], ours(table, "group"))
    unit, factors = clusters(table, cluster, match), factors_of(table, keys, balance)
    rows = Rows(values, lost, unit, trials, turns, factors, joint_codes(*factors.T), ends, told)
    if moves is None:
        return table, rows
    if moves.name not in keys and mixes_moves(column, rows, moves):
        raise InputError(
            f"Column {column!r} holds several moves: {', '.join(moves.dropna().unique())}. Name "
            f"one move's own column, keep only its rows, or group by {moves.name!r}."
        )
    # Only some of a seat's rows hold this column. In a lost match, its last stands for them.
    kept = table[column].notna().to_numpy() | (lost & ~pd.Index(turns).duplicated("last"))
    return table[kept], rows.take(kept)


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
        return joint_codes(match if cluster else ours(table, "unit"))
    labels = table[cluster]
    if any(map(is_blank, labels.unique())):
        raise InputError(
            f"Column {cluster!r} is blank in some rows, so their unit is unknown. Fill it in, "
            "or leave those rows out."
        )
    if match is None or cluster not in ("subject", "group") or cluster in units.factors(table):
        return joint_codes(labels)
    # Where every match of a design has some label, the labels are numbers within the match.
    design = units.codes(table, ["design"] if "design" in table else [])
    having = match.groupby(joint_codes(design, labels)).transform("nunique")
    everywhere = having == match.groupby(design).transform("nunique").to_numpy()
    return joint_codes(labels, match.where(everywhere.groupby(design).transform("any").to_numpy()))


def factors_of(table: pd.DataFrame, keys: Sequence[str], balance: Names) -> Codes:
    """Each row's level of each factor. `balance` adds factors, and [] leaves one cell."""
    columns = [joint_codes(table[name]) for name in units.as_list(balance)]
    if balance is not None and not columns:
        return np.zeros((len(table), 1), int)
    place, distinct = units.cells(table)
    names = {name for cell in distinct for name in cell} - set(units.as_list(balance))
    if is_round_robin(table):
        names -= rival_factors(table, keys)
        columns.append(joint_codes(own(table, "other_model")))
    for name in sorted(names):
        labels = np.array([cell[name].label if name in cell else "" for cell in distinct], object)
        columns.append(joint_codes(labels)[place])
    return np.column_stack(columns or [np.zeros(len(table), int)])


def rival_factors(table: pd.DataFrame, keys: Sequence[str]) -> set[str]:
    """Those that name the rival. In a rival's own rows they name itself, and not whom it met."""
    pairs = table.assign(_host=own(table, "first_model").to_numpy()).dropna(subset="_host")
    guests = pairs[pairs["model"] != pairs["_host"]]
    rivals, players = set(), guests["model"].nunique()
    for name in units.factors(table):
        if players > 1 and guests.drop_duplicates(["model", name])[name].is_unique:
            rivals.add(name)
    if asked := rivals & set(keys):
        raise InputError(
            f"{min(asked)!r} names the player in seat 2, so in that seat's rows it is not the rival. "
            'Group by "other_model" instead, or keep the rows of seat 1.'
        )
    return rivals


def range_of(
    table: pd.DataFrame, column: str, name: str, values: Units, bounds: Bounds | None
) -> Units:
    """The least and the most that each value could be, if known. It has the range of column `name`."""
    low, high = ours(table, f"min_{name}"), ours(table, f"max_{name}")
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
