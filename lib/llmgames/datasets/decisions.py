"""A table of decisions from a spreadsheet of replies or choices, under its own column names."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..answers.parsing import Parser
from ..errors import InputError, check_names
from ..files import Row
from ..games.columns import with_named, with_ranges
from ..games.game import Game
from ..games.round import UNNAMED
from ..games.rules import Rules, TwoSides, own_copy, rules_of, simultaneous
from ..games.trials import named_runs, names_in
from ..labelling import KINDS, beside, labelled, run_name
from .columns import KNOWN, Columns, Reader, open_decisions, places_of, read_by
from .explaining import Explanation, Line
from .seating import PLACE, seat_rows
from .sheets import Sheet, read_sheet, typed, warn_of_spellings

IMPORTED = "imported"
OLD_FACTORS, OLD_BALANCE = "design_factors", "design_balance"  # in an export of version 1.2
# What an export says of its players, which no rule can work out.
DESCRIBED = "design trial scripted kind other_model first_model".split()


def read_choices(
    path: str | Path, game: Game, column: str = "response", parser: Parser | None = None
) -> pd.DataFrame:
    """The file's columns, plus `choice` and `status`. A row that names no action stays, marked.

    column: the header of the choices, which are read as seat 1's.
    parser: a function from a cell's text to its choice, or to None, in place of our rules.
    """
    sheet = read_sheet(path, [column])
    place = sheet.place(column)
    reader = Reader(sheet, {"reply": column}, "", parser)
    found = [reader.read(row, "reply", game, 1) for row in sheet.body]
    warn_of_spellings(sheet, [i for i in sheet.names if i != place])
    table = pd.DataFrame(
        {name: typed(sheet, i, label=i != place) for i, name in sheet.names.items()}
    )
    table = table.rename(columns={name: f"{name}_as_written" for name in ("choice", "status")})
    dtype = float if game.numeric() else object
    table["choice"] = pd.Series([each.choice for each in found], dtype=dtype)
    table["status"] = [each.status for each in found]
    return table


def read_decisions(
    path: str | Path,
    game: Game,
    columns: Columns | None = None,
    *,
    model: str | None = None,
    parser: Parser | None = None,
    kind: str = "model",
) -> pd.DataFrame:
    """The table of decisions in a file, with one row for each choice or for each round.

    columns: `{our name: the file's}`. It needs `reply` or `choice`, and for repeated play `match`,
        `round`, and `seat`, `subject` or `other_choice`. `match` may be a list of columns. A name
        that neither we nor the game know is a factor, and so is `group`, unless the file has
        matches and subjects.
    model: the player of rows that name none; by default, the file's name.
    parser: a function from a reply's text to its choice, or to None, in place of our rules.
    kind: who played, a "model" or "people".
    """
    check_names("kind", [kind], KINDS)
    given, further = columns or {}, read_by(game)
    sheet, columns = open_decisions(path, given, further, reread=parser is not None)
    named = [name for name in given if name not in further]
    factors = factors_in(sheet, columns, named)
    labels = pd.DataFrame({name: typed(sheet, i, factor=True) for name, i in factors.items()})
    read = {name: theirs for name, theirs in columns.items() if name not in factors}
    reader = Reader(sheet, read, model or Path(path).stem, parser)
    table = tabulate(reader, labels, [game] * len(sheet.body), kind)
    table["design"] = Path(path).stem
    rows = table.pop("row")
    units = pd.Series(units_of(reader, table))
    if reader.exported:
        return as_exported(sheet, table, rows, list(units), list(factors))
    taken = [theirs for name, theirs in columns.items() if name in given or name == theirs]
    used = {place for theirs in taken for place in places_of(sheet, theirs)}
    rest = {name: place for place, name in sheet.names.items() if place not in used}
    warn_of_spellings(sheet, list(rest.values()))
    table = beside(table, cells_of(sheet, rest, rows), "_as_written")
    if "match" not in columns and "subject" in table:  # then a subject's rows are one unit
        subjects = units.groupby([table["model"], table["subject"]])
        units = subjects.transform("first").fillna(units)
    return labelled(table, list(units), dict.fromkeys(factors, ()))


def factors_in(sheet: Sheet, columns: Columns, named: Sequence[str]) -> dict[str, int]:
    """The place of each factor: what the user `named` and we do not know, or an export's own."""
    known = [*KNOWN, "subject"]
    if "match" in columns and "subject" in columns:
        known.append("group")
    factors = {name: places_of(sheet, columns[name])[0] for name in named if name not in known}
    if "status" not in columns:
        return factors
    first = {name: sheet.body[0].cells[place] for place, name in sheet.names.items()}
    if OLD_FACTORS in first:
        listed = first[OLD_FACTORS].split()
    else:
        listed = list(json.loads(first.get("cell_") or first["cell"]))[1:]  # after the design
    if "complete" in listed:
        raise InputError(f"{sheet.path} has a factor called `complete`. Read it with pandas.")
    return factors | {name: sheet.place(name) for name in listed}


def as_exported(
    sheet: Sheet, table: pd.DataFrame, rows: pd.Series, units: list[str], factors: list[str]
) -> pd.DataFrame:
    """With the export's own columns, wherever play does not give them."""
    rest = {name: i for i, name in sheet.names.items() if name not in table or name in DESCRIBED}
    table = table.assign(**cells_of(sheet, rest, rows))
    table["scripted"] = table["kind"] == "script"
    if "steps" not in sheet.names.values():
        table = table.drop(columns="steps")
    if OLD_FACTORS not in table:
        return table
    # Such an export has no `cell`, and lists its rows in the order of the design's levels.
    levels = {name: [None if pd.isna(x) else x for x in table[name].unique()] for name in factors}
    balance = sheet.body[0].cells[sheet.place(OLD_BALANCE)].split()
    return labelled(table.drop(columns=[OLD_FACTORS, OLD_BALANCE]), units, levels, balance)


def units_of(reader: Reader, table: pd.DataFrame, *settings: object) -> list[str]:
    """Each row's match, named apart from those of any other file or player."""
    read = sorted({place for places in reader.places.values() for place in places})
    cells = [[row.cells[place] for place in read] for row in reader.sheet.body]
    run = run_name(str(Path(reader.sheet.path).name), cells, sorted(set(table["model"])), settings)
    return [f"{run}-{match}" for match in table["match"]]


def cells_of(sheet: Sheet, places: Mapping[str, int], rows: pd.Series) -> pd.DataFrame:
    """These columns of the file, for the row that each decision came from."""
    columns = {name: typed(sheet, place) for name, place in places.items()}
    return pd.DataFrame(columns, range(len(sheet.body))).iloc[rows].reset_index(drop=True)


def tabulate(
    reader: Reader, labels: pd.DataFrame, games: Sequence[Game], kind: str, designed: bool = False
) -> pd.DataFrame:
    """`labels` and `games` have each row's factors and its game. The factors may be `designed`.

    A row that the rules never ask for is an error; or in a stored import `illegal`, with a warning.
    """
    distinct = {id(game): game for game in games}.values()
    runs = [run for game in distinct for run in named_runs(game)]
    seats = seat_rows(reader, labels, games, designed)
    rows: list[dict[str, Any]] = []
    strays: list[Row] = []
    late: list[Row] = []
    for group, excused in explained(reader, seats, games):
        paid = bool(group.round.payoffs)
        for each in group.rows():
            if not paid and each["other_choice"] is None:
                each |= on_its_own(group, each["seat"])
            whole = paid or excused or each["payoff"] is not None
            rows.append(each | {"complete": whole and each["status"] == "valid"})
        (strays if paid else late).extend(group.unexplained)
    moves = [UNNAMED, *sorted(name.casefold() for name in names_in(runs, "chosen"))]
    if "move" in reader.places:
        for row in late:
            move = reader.text(row, "move").casefold()
            check_names("move", [move], moves, reader.where(row))
    report(reader, strays, "The game never asks for", reader.strict)
    report(reader, late, "For want of an earlier move, the game does not reach", False)

    questions = [each.pop("question") for each in rows]
    kinds = {"row": int, "seat": int, "payoff": float, "tokens": float, "complete": bool}
    table = with_named(pd.DataFrame(rows, dtype=object).astype(kinds), runs)
    start = labels.join(seats[["match", "round"]], how="right").iloc[table["row"]]
    table = with_stated(beside(start.reset_index(drop=True), table), reader)
    trials = table.groupby([*labels, "model"], dropna=False)["match"].rank(method="dense")
    table["trial"] = trials.astype(int)
    table["complete"] = table.groupby("match")["complete"].transform("all")
    table["first_model"] = table.groupby("match")["model"].transform("first")
    types = set(map(type, [*table["choice"], *table["other_choice"]]))
    if games[0].numeric() and str not in types:
        table = table.astype({"choice": float, "other_choice": float})
    table = with_ranges(table, [games[row] for row in table["row"]], questions)
    return table.assign(scripted=kind == "script", kind=kind, origin=IMPORTED)


def explained(
    reader: Reader, seats: pd.DataFrame, games: Sequence[Game]
) -> Iterator[tuple[Explanation, bool]]:
    """Each group's round, and whether it is whole without its other seats.

    It is, where the file has one seat of each group or no matches, and never gives the other side.
    """
    body = reader.sheet.body
    seats["lone"] = seats.groupby(PLACE[:3])["seat"].transform("nunique") == 1
    seats["silent"] = [not reader.states_other(*pair) for pair in zip(body, games, strict=True)]
    for name in "lone", "silent":  # each must hold for a whole cell
        seats[name] = seats.groupby("cell")[name].transform("all")
    seats["digits"] = seats["group"].str.len()  # so that group 10 comes after group 9
    groups = seats.groupby(["match", "round", "digits", "group"])
    records = seats.to_dict("records")
    copies: dict[tuple[int, str], Rules] = {}  # by match and group
    for (match, number, _, name), own in sorted(groups.indices.items()):
        game, first = games[own[0]], records[own[0]]
        lines = []
        for i in own:
            seat, model = records[i]["seat"], records[i]["model"]
            lines.append(Line(i, body[i], seat, model, reader.said))
        if (match, name) not in copies:
            copies[match, name] = own_copy(rules_of(game))
        one_side = first["lone"] and first["seat"] == 1 and simultaneous(game)
        rules = TwoSides(game) if one_side else copies[match, name]
        alone = len(own) == 1 and not first["inferred"]
        if alone and (first["lone"] or game.players == 2):
            lines += others_beside(reader, lines[0], game, rules)
        group = Explanation(reader, game, rules, int(number), lines)
        if first["inferred"]:
            group.check_symmetry()
        if reader.strict and len(own) > 1:
            group.check_stated()
        unopposed = first["lone"] and first["silent"]
        yield group, unopposed or not group.fits


def on_its_own(group: Explanation, seat: int) -> dict[str, Any]:
    """What a row's own `other_choice` gives it, where the rest of its group is lacking."""
    reader, game = group.reader, group.game
    line = next(line for line in group.lines if line.seat == seat)
    if line.column != reader.said or not reader.states_other(line.row, game):
        return {}
    lines = [line, *others_beside(reader, line, game, group.rules)]
    alone = Explanation(reader, game, group.rules, group.number, lines)
    row = next(row for row in alone.rows() if row["seat"] == seat)
    return {name: row[name] for name in ("choice", "status", "other_choice", "payoff")}


def others_beside(reader: Reader, line: Line, game: Game, rules: Rules) -> list[Line]:
    """The other seats, from `other_choice`. One gets a row if the file names it and has no seats."""
    wide = "other_choice" in reader.places and "seat" not in reader.places
    model = reader.text(line.row, "other_model") if wide else ""
    if not (model or reader.states_other(line.row, game)):
        return []
    seats = [seat for seat in range(1, rules.players + 1) if seat != line.seat]
    return [Line(line.position, line.row, seat, model, "other_choice") for seat in seats]


def report(reader: Reader, rows: list[Row], why: str, refuse: bool) -> None:
    if not rows:
        return
    numbers = sorted({row.number for row in rows})
    listed = ", ".join(f"row {number}" for number in numbers[:5])
    listed += f" and {len(numbers) - 5:,} more" if numbers[5:] else ""
    said = f"{why} {listed} of {reader.sheet.path}."
    if refuse:
        raise InputError(f"{said} Check the game and each row's seat and move, or delete the rows.")
    warnings.warn(f"{said} Such rows count as illegal.", stacklevel=4)


def with_stated(table: pd.DataFrame, reader: Reader) -> pd.DataFrame:
    """With the mapped columns that play does not give, such as subjects, groups and traits."""
    names = [name for name in reader.places if name not in (*KNOWN, "move", "about", "repeat")]
    names += ["other_choice"] if reader.exported else []
    stated = cells_of(reader.sheet, {name: reader.places[name][0] for name in names}, table["row"])
    if reader.exported:
        table["complete"] &= stated["complete"].astype(str).isin(["True", "TRUE", "1"])
        table["reply"] = table["reply"].where(table["reply"] != "", None)
        # Where seat 1 was asked alone, the rest of its group has no rows to work from.
        alone = table["complete"] & table["payoff"].isna() & stated["other_choice"].notna()
        for name in "payoff", "other_choice":
            table[name] = table[name].mask(alone, stated[name])
    return table.join(stated[[name for name in stated if name not in table]])
