"""Reading a payoff table from a spreadsheet."""

import re
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import Row
from ..files.numerals import decimal_marks, meanings, readings
from ..files.tables import check_no_percentage, read_rows


def read_payoffs(path: str | Path) -> dict[Any, dict[Any, Any]]:
    """`{row: {column: payoff}}`, where a cell holds two payoffs, or one if the game is symmetric."""
    header, body = split(path, read_rows(path))
    side = min(next(i for i, cell in enumerate(row.cells) if cell) for row in body)
    places = [i for i, name in enumerate(header.cells) if i > side and name]
    for row in body:
        filled = [i for i, cell in enumerate(row.cells) if cell]
        if filled != [side, *places]:
            raise InputError(
                f"{path}, row {row.number}: expected an action and {len(places)} payoffs, one "
                f"under each name in row {header.number}, but found {[row.cells[i] for i in filled]}"
                '. Fill the gaps, remove notes, and quote a cell that holds a comma ("9, 1").'
            )
    rows = names(path, [(row.number, row.cells[side]) for row in body])
    columns = names(path, [(header.number, header.cells[i]) for i in places])
    spelling = {str(name).casefold(): name for name in rows}
    columns = [spelling.get(str(name).casefold(), name) for name in columns]
    symmetric = set(rows) == set(columns)
    cells = {
        (name, column): row.cells[i]
        for name, row in zip(rows, body, strict=True)
        for column, i in zip(columns, places, strict=True)
    }
    if symmetric and all(re.fullmatch(r"-?\d+,-?\d+", cell) for cell in cells.values()):
        check_mirrored(f"{path}, row {body[0].number}", cells)
    single = all(map(readings, cells.values())) and not all("," in cell for cell in cells.values())
    if single and not symmetric:
        raise InputError(
            f"{path}, row {header.number}: one payoff a cell needs the same actions for both seats, "
            f"but the columns are {columns} and the rows {rows}. Match the names, or give two "
            "payoffs in every cell, as in '9, 1'."
        )
    marks = decimal_marks(part for cell in cells.values() for part in parts(cell, single))
    table = {}
    for name, row in zip(rows, body, strict=True):
        payoffs = [payoff(path, row, i, single, marks) for i in places]
        table[name] = dict(zip(columns, payoffs, strict=True))
    return table


def split(path: str | Path, rows: list[Row]) -> tuple[Row, list[Row]]:
    """The header is the first row with two names right of the side column. A title has fewer."""
    side = next(i for i, cell in enumerate(rows[-1].cells) if cell)
    for start, row in enumerate(rows[:-1]):
        if sum(map(bool, row.cells[side + 1 :])) >= 2:
            return row, rows[start + 1 :]
    raise InputError(
        f"{path} holds no payoff table. Put seat 2's actions in a header row, and start each row "
        "below it with one of seat 1's."
    )


def names(path: str | Path, cells: list[tuple[int, str]]) -> list[Any]:
    seen = set()
    for number, name in cells:
        pieces = parts(name, False)
        if len(pieces) == 2 and all(map(readings, pieces)):
            raise InputError(
                f"{path}, row {number}: {name!r} stands where an action's name belongs. Add the names."
            )
        if name.casefold() in seen:
            raise InputError(f"{path}, row {number}: {name!r} appears twice. Rename or remove one.")
        seen.add(name.casefold())
    whole = all(re.fullmatch(r"-?\d{1,15}(\.0+)?", name) for _, name in cells)
    return [int(float(name)) if whole else name for _, name in cells]


def check_mirrored(where: str, cells: dict[tuple[Any, Any], str]) -> None:
    """'3,5' is a pair or a decimal. Pairs that mirror each other settle it."""
    if any(cells[a, b].split(",") != cells[b, a].split(",")[::-1] for a, b in cells):
        cell = next(iter(cells.values()))
        raise InputError(
            f"{where}: {cell!r} could be two payoffs or one with a decimal comma. Write "
            f"{cell.replace(',', ', ')!r} or {cell.replace(',', '.')!r} throughout."
        )


def parts(cell: str, single: bool) -> list[str]:
    inner = cell.strip("()[] ")
    if single:
        return [inner]
    pieces = re.split(r"\s*[;|/]\s*|\s*,\s+|\s+,\s*", inner)
    return pieces if len(pieces) > 1 else re.split(r",|\s+", inner)


def payoff(path: str | Path, row: Row, place: int, single: bool, marks: set[str]) -> Any:
    check_no_percentage(path, row, place)
    cell = row.cells[place]
    values = [
        meanings(part, {"."} if place in row.typed else marks) for part in parts(cell, single)
    ]
    if len(values) != (1 if single else 2) or not all(values):
        raise InputError(
            f"{path}, row {row.number}: cannot read {cell!r}. Every cell needs two payoffs, as in "
            "'9, 1'; or every cell one, if rows and columns have the same names."
        )
    if any(len(value) > 1 for value in values):
        raise InputError(
            f"{path}, row {row.number}: in {cell!r} the mark could be a decimal or a thousands "
            "separator. Drop the separator, or add a fourth decimal."
        )
    numbers = tuple(value.pop() for value in values)
    return numbers[0] if single else numbers
