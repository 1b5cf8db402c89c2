"""Finding the table in a spreadsheet, and the values of its columns."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from ..errors import InputError, unknown
from ..files import Row
from ..files.numerals import decimal_marks, meanings, readings
from ..files.tables import read_rows

TOTALS = ("total", "totals", "grand total")
SUMS = (*TOTALS, "sum", "mean", "average")  # the last three may also be a factor's labels
MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "null", "NULL", "None", ".")
# Qualtrics' `Status` of a preview, a test or spam, in words or as a code.
NO_RESPONDENT = re.compile(r".*(?:preview|test|spam).*|1|2|8|9|12|17|40", re.IGNORECASE)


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

    def misspelt(self, places: Collection[int]) -> list[str]:
        """A message for each column whose labels differ only in case, width, spaces or a full stop."""
        first: dict[tuple[int, str], Row] = {}
        messages: dict[int, str] = {}
        for place, row in product(places, self.body):
            label = row.cells[place]
            plain = " ".join(normalize("NFKC", label).casefold().split()).rstrip(".")
            earlier = first.setdefault((place, plain), row)
            spellings = {earlier.cells[place], label}
            if len(spellings) > 1 and not (readings(label) or spellings <= {"", *MISSING}):
                messages[place] = messages.get(place) or (
                    f"{self.path}: {self.names[place]} is {earlier.cells[place]!r} in row "
                    f"{earlier.number} and {label!r} in row {row.number}. Spell them alike, or if "
                    "they are two levels, rename one."
                )
        return list(messages.values())


def read_sheet(path: str | Path, columns: Sequence[str], labels: Collection[str] = ()) -> Sheet:
    """The header is the first row that names the first of `columns`, or else the next.

    Above it is a title. The columns named in `labels` are known to hold labels.
    """
    spelt = {name.strip().casefold(): name for name in columns}
    rows = read_rows(path, spelt)
    found = []  # each name, with the place of a row that holds it
    for name in spelt:
        found += [(name, i) for i, row in enumerate(rows) if name in folded(row)]
    if not found:
        widest = max(rows[:20], key=lambda row: sum(map(bool, row.cells)))
        where = f"{path}, row {widest.number}"
        raise unknown("column", columns[0], filter(None, widest.cells), where)
    wanted, start = found[0]
    alone = sum(map(bool, rows[start].cells)) == 1
    if alone and (wanted, start + 1) in found:
        start += 1  # a title that is the column's own name
    header, body = rows[start], respondents(path, rows[start], rows[start + 1 :])
    place, width = folded(header).index(wanted), len(header.cells)
    if width == 1 and all(readings(",".join(r.cells)) for r in body if len(r.cells) > 1):
        body = [row._replace(cells=[",".join(row.cells)]) for row in body]  # decimal commas
    if width == 1 and body:  # an empty line between two replies is an empty reply
        filled = {row.number: row for row in body}
        body = [filled.get(n, Row(n, [""])) for n in range(body[0].number, body[-1].number + 1)]
    check(path, header, body)
    for i, name in enumerate(folded(header)[:2]):
        if i != place:
            check_totals(path, body, i, name in {each.strip().casefold() for each in labels})
    body = [row._replace(cells=(row.cells + [""] * width)[:width]) for row in body]
    names = {
        i: spelt[wanted] if i == place else name or f"column_{i + 1}"
        for i, name in enumerate(header.cells)
        if name or any(row.cells[i] for row in body)
    }
    return Sheet(str(path), header.number, names, body)


def folded(row: Row) -> list[str]:
    return [cell.casefold() for cell in row.cells]


def respondents(path: str | Path, header: Row, body: list[Row]) -> list[Row]:
    """Qualtrics puts the question texts and their import ids under the header, and keeps previews."""
    ids = [i for i, row in enumerate(body[:2]) if '{"ImportId"' in "".join(row.cells)]
    names, body = folded(header), body[ids[0] + 1 :] if ids else body
    if "status" not in names or not (ids or "responseid" in names):
        return body
    place = names.index("status")
    kept = [r for r in body if not NO_RESPONDENT.fullmatch("".join(r.cells[place : place + 1]))]
    if len(kept) < len(body):
        warnings.warn(
            f"Left out {len(body) - len(kept):,} of the {len(body):,} rows of {path}, whose Status "
            "is a preview, a test or spam.",
            stacklevel=4,
        )
    return kept


def check(path: str | Path, header: Row, body: Sequence[Row]) -> None:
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
        if cells == names:
            raise InputError(f"{path}, row {row.number} repeats the header. Delete it.")


def check_totals(path: str | Path, body: Sequence[Row], place: int, labels: bool) -> None:
    """A word such as "average" is a label if it stands in a full row, among others like it."""
    words = ["".join(folded(row)[place : place + 1]).rstrip(":") for row in body]
    times = Counter(words)
    last = max((i for i, word in enumerate(words) if word not in SUMS), default=-1)
    for i, (row, word) in enumerate(zip(body, words, strict=True)):
        if word not in SUMS:
            continue
        among_numbers = last >= 0 and readings(words[last])
        sparse = sum(map(bool, row.cells)) < sum(map(bool, body[last].cells))
        closes = i > last and times[word] == 1
        if word in TOTALS or among_numbers or (not labels and (closes or sparse)):
            raise InputError(f"{path}, row {row.number} looks like a total. Delete or rename it.")


def warn_of_spellings(sheet: Sheet, places: list[int]) -> None:
    """A column that nobody called a factor may be free text, so it is kept as it is."""
    for message in sheet.misspelt(places):
        warnings.warn(message, stacklevel=3)


def typed(sheet: Sheet, place: int, label: bool = True, factor: bool = False) -> pd.Series:
    """Numbers where every cell is plainly one. Codes such as 007, or 1.1 beside 1.10, stay text.

    So does a `factor` with a label such as 1.10, unless its last zero only pads, as in 0.25 and 0.50.
    """
    cells = [row.cells[place] for row in sheet.body]
    values = {row.cells[place]: sheet.numbers(row, place) for row in sheet.body if row.cells[place]}
    stated = {cell: value for cell, value in values.items() if cell not in MISSING}
    if stated and all(stated.values()):  # among words, NA and None may be labels
        values = stated
    numbers = {cell: min(value) for cell, value in values.items() if len(value) == 1}
    code = any(c[:1] == "0" and c[1:2].isdigit() or len(c) > 15 and c.isdigit() for c in values)
    fractions = [number for number in numbers.values() if number % 1]
    decimals = [re.split("[.,]", cell)[-1] for cell, number in numbers.items() if number % 1]
    amounts = any(number < 1 or cell.endswith("00") for cell, number in numbers.items())
    padded = amounts and len(set(map(len, decimals))) == 1
    code |= factor and not padded and any(digits.endswith("0") for digits in decimals)
    if code or len(numbers) < len(values) or (label and len(set(fractions)) < len(fractions)):
        return pd.Series([cell if cell in values else None for cell in cells])
    column = pd.Series([numbers.get(cell) for cell in cells], dtype=float)
    return column.astype("int64") if (column % 1 == 0).all() else column
