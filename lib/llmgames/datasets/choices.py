"""Choices that were made elsewhere, read from a spreadsheet."""

from pathlib import Path

import pandas as pd

from ..answers.parsing import parse
from ..answers.reading import UNREADABLE, Reading, counts, judge, read_answer
from ..errors import InputError, unknown
from ..files import Row, decimal_marks, meanings, read_rows, readings
from ..games.game import Game

SUMS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_choices(path: str | Path, game: Game, column: str = "response") -> pd.DataFrame:
    """The file's columns, plus `choice` and `status`. A row that names no action stays, marked."""
    names, place, body = layout(path, read_rows(path), column)
    marks = decimal_marks(c for row in body for i, c in enumerate(row.cells) if i not in row.typed)
    found = [read_cell(path, row, place, marks, game) for row in body]
    table = pd.DataFrame({name: typed(body, i, marks) for i, name in names.items()})
    for name in {"choice", "status"} & set(table):
        table = table.rename(columns={name: f"{name}_as_written"})
    choices = pd.Series([each.choice for each in found], dtype=float if game.numeric() else object)
    return table.assign(choice=choices, status=[each.status for each in found])


def layout(path: str | Path, rows: list[Row], column: str) -> tuple[dict[int, str], int, list[Row]]:
    """The header is the first row that names `column`. What stands above it is a title."""
    wanted = column.strip().casefold()
    folded = [[cell.casefold() for cell in row.cells] for row in rows]
    start = next((i for i, cells in enumerate(folded) if wanted in cells), None)
    if start is None:
        widest = max(rows[:20], key=lambda row: sum(map(bool, row.cells)))
        raise unknown("column", column, filter(None, widest.cells), f"{path}, row {widest.number}")
    if (
        folded[start + 1 : start + 2]
        and wanted in folded[start + 1]
        and sum(map(bool, folded[start])) == 1
    ):
        start += 1  # a title that is the column's own name
    header, body, width = rows[start], rows[start + 1 :], len(rows[start].cells)
    place = folded[start].index(wanted)
    named = [name for name in folded[start] if name]
    if len(set(named)) < len(named):
        raise InputError(f"{path}, row {header.number}: two columns share a name. Rename one.")
    if width == 1 and all(readings(",".join(r.cells)) for r in body if len(r.cells) > 1):
        body = [row._replace(cells=[",".join(row.cells)]) for row in body]  # decimal commas
    for row, cells in zip(body, folded[start + 1 :], strict=True):
        if any(row.cells[width:]):
            raise InputError(
                f"{path}, row {row.number} has more cells than the header in row {header.number}. "
                "Quote any cell that holds the separator."
            )
        if any(cell.rstrip(":") in SUMS for i, cell in enumerate(cells[:2]) if i != place):
            raise InputError(f"{path}, row {row.number} looks like a total. Delete or rename it.")
        if cells == folded[start]:
            raise InputError(f"{path}, row {row.number} repeats the header. Delete it.")
    body = [row._replace(cells=row.cells + [""] * width) for row in body]
    names = {
        i: column if i == place else name or f"column_{i + 1}"
        for i, name in enumerate(header.cells)
        if name or any(row.cells[i] for row in body)
    }
    return names, place, body


def read_cell(path: str | Path, row: Row, place: int, marks: set[str], game: Game) -> Reading:
    cell = row.cells[place]
    if not (counts(game, 1) and readings(cell)):
        whole_reply = "<response" in cell.lower() or "{" in cell
        return parse(cell, game) if whole_reply else read_answer(cell, game)
    values = meanings(cell, {"."} if place in row.typed else marks)
    found = judge(values, game, 1)
    if found == UNREADABLE and len(values) > 1:
        raise InputError(
            f"{path}, row {row.number}: {cell!r} could be {min(values):g} or {max(values):g}. Drop "
            "the thousands separator, or add a fourth decimal."
        )
    return found


def typed(body: list[Row], place: int, marks: set[str]) -> pd.Series:
    """Numbers where every cell is plainly one; otherwise text. Codes such as 007 stay text."""
    cells = [row.cells[place] for row in body]
    values = [meanings(row.cells[place], {"."} if place in row.typed else marks) for row in body]
    code = any(
        cell[:1] == "0" and cell[1:2].isdigit() or len(cell) > 15 and cell.isdigit()
        for cell in cells
    )
    if code or any(cell and len(value) != 1 for cell, value in zip(cells, values, strict=True)):
        return pd.Series([cell or None for cell in cells])
    numbers = pd.Series([value.pop() if value else None for value in values], dtype=float)
    return numbers.astype("int64") if (numbers % 1 == 0).all() else numbers
