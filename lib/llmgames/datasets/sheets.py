"""Finding the table in a spreadsheet, and reading one of its cells as a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..answers.parsing import Parser, parse
from ..answers.reading import UNREADABLE, Reading, counts, judge
from ..errors import InputError, unknown
from ..files import Row, decimal_marks, meanings, read_rows, readings
from ..games.game import Game

SUMS = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass(frozen=True)
class Sheet:
    """`names` holds each column's header, by its place."""

    path: str
    header_row: int
    names: dict[int, str]
    body: list[Row]

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the file is seen to use."""
        return decimal_marks(
            c for row in self.body for i, c in enumerate(row.cells) if i not in row.typed
        )

    def place(self, column: str) -> int:
        for place, name in self.names.items():
            if name.casefold() == column.strip().casefold():
                return place
        raise unknown("column", column, self.names.values(), f"{self.path}, row {self.header_row}")

    def numbers(self, row: Row, place: int) -> set[float]:
        """What a cell may mean as a number."""
        return meanings(row.cells[place], {"."} if place in row.typed else self.marks)

    def read(
        self,
        row: Row,
        place: int,
        game: Game,
        seat: int = 1,
        finish: str = "stop",
        parser: Parser | None = None,
    ) -> Reading:
        """As `parse` reads it, but a bare number goes by the file's own decimal mark."""
        cell = row.cells[place]
        if parser or finish != "stop" or not (counts(game, seat) and readings(cell)):
            return parse(cell, game, seat, finish, parser)
        found = judge(values := self.numbers(row, place), game, seat)
        if found == UNREADABLE and len(values) > 1:
            raise InputError(
                f"{self.path}, row {row.number}: {cell!r} could be {min(values):g} or "
                f"{max(values):g}. Drop the thousands separator, or add a fourth decimal."
            )
        return found


def read_sheet(path: str | Path, column: str, *others: str) -> Sheet:
    """The header is the first row that names `column`, or else one of `others`. Above it is a title."""
    rows = read_rows(path)
    present = (
        name
        for name in (column, *others)
        if any(name.strip().casefold() in folded(r) for r in rows)
    )
    column = next(present, column)
    wanted = column.strip().casefold()
    start = next((i for i, row in enumerate(rows) if wanted in folded(row)), None)
    if start is None:
        widest = max(rows[:20], key=lambda row: sum(map(bool, row.cells)))
        raise unknown("column", column, filter(None, widest.cells), f"{path}, row {widest.number}")
    alone = sum(map(bool, rows[start].cells)) == 1
    if alone and any(wanted in folded(row) for row in rows[start + 1 : start + 2]):
        start += 1  # a title that is the column's own name
    header, body = rows[start], respondents(rows[start + 1 :])
    place, width = folded(header).index(wanted), len(header.cells)
    if width == 1 and all(readings(",".join(r.cells)) for r in body if len(r.cells) > 1):
        body = [row._replace(cells=[",".join(row.cells)]) for row in body]  # decimal commas
    check(path, header, body, place)
    body = [row._replace(cells=(row.cells + [""] * width)[:width]) for row in body]
    names = {
        i: column if i == place else name or f"column_{i + 1}"
        for i, name in enumerate(header.cells)
        if name or any(row.cells[i] for row in body)
    }
    return Sheet(str(path), header.number, names, body)


def folded(row: Row) -> list[str]:
    return [cell.casefold() for cell in row.cells]


def respondents(body: list[Row]) -> list[Row]:
    """Qualtrics puts the question texts, and then a row of import ids, under the header."""
    for count, row in enumerate(body[:2], 1):
        if any(cell.startswith('{"ImportId"') for cell in row.cells):
            return body[count:]
    return body


def check(path: str | Path, header: Row, body: Sequence[Row], place: int) -> None:
    names = folded(header)
    if len({name for name in names if name}) < sum(map(bool, names)):
        raise InputError(f"{path}, row {header.number}: two columns share a name. Rename one.")
    for row in body:
        cells = folded(row)
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, row {row.number} has more cells than the header in row {header.number}. "
                "Quote any cell that holds the separator."
            )
        if any(cell.rstrip(":") in SUMS for i, cell in enumerate(cells[:2]) if i != place):
            raise InputError(f"{path}, row {row.number} looks like a total. Delete or rename it.")
        if cells == names:
            raise InputError(f"{path}, row {row.number} repeats the header. Delete it.")
