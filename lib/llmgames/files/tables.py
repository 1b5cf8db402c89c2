"""The rows of a CSV file, a workbook, or a Stata or Parquet file, each cell as text."""

import csv
import io
import re
import struct
import zipfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.stata import StataParser

from ..errors import InputError
from . import Row, check_size, read_bytes, read_text

QUOTED = re.compile(r'(?:^|(?<=[,;\t|])) *+"(?:[^"]|"")*+"(?= *(?:[,;\t|]|$))', re.MULTILINE)
LITERAL = re.compile(r'".*?"|\\.')  # text in a number's format, which scales nothing
RESERVED = StataParser().RESERVED_WORDS  # which take an underscore
RENAMED = re.compile(r"\[was (.+?)\] ")  # starts the label of a column that Stata made us rename


def read_rows(path: str | Path, alone: Collection[str] = ()) -> list[Row]:
    """The non-empty rows, trimmed of spaces.

    Text whose first line is one of the names in `alone` has one column, whose empty cells count.
    """
    raw = read_bytes(Path(path))
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted workbook. Save it as .xlsx or CSV.")
    if raw.startswith(b"PK\3\4"):
        rows = workbook_rows(path, raw)
    elif Path(path).suffix.lower() in (".dta", ".parquet"):
        rows = frame_rows(Path(path))
    else:
        rows = text_rows(path, alone)
    rows = [row._replace(cells=[tidy(cell) for cell in row.cells]) for row in rows]
    if not (rows := [row for row in rows if any(row.cells) or row.kept]):
        raise InputError(f"{path} is empty. It needs a header and at least one row.")
    return rows


def tidy(cell: str) -> str:
    return re.sub("[\u200b\ufeff]", "", re.sub("[\xa0\u202f]", " ", cell)).strip()


def text_rows(path: str | Path, alone: Collection[str]) -> list[Row]:
    text = read_text(path)
    if fenced := re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, re.DOTALL):  # copied from a chat
        text = fenced[1]
    hint = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    text, start = (text[hint.end() :], 2) if hint else (text, 1)
    bare = QUOTED.sub("x", text)  # what is quoted says nothing about the separator
    first, second, *_ = [*text.casefold().split("\n", 2), ""]
    below = {cell.strip() for cell in re.split("[,;\t|]", second)}
    single = first.strip(' "') in alone and below.isdisjoint(alone)
    candidates = hint[1] if hint else "," if single else ";\t|,"
    delimiter = max(candidates, key=lambda each: regularity(split_rows(path, bare, each, start)))
    rows = split_rows(path, text, delimiter, start)
    if single:
        rows = [row._replace(kept=bool(row.cells)) for row in rows]
    tall = [row.number for row in rows if "\n" in "".join(row.cells)]
    if tall and text.count('"') % 2:
        raise InputError(f"{path}, row {tall[-1]}: a quote is never closed. Close it.")
    return rows


def split_rows(path: str | Path, text: str, delimiter: str, start: int) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [Row(number, cells) for number, cells in enumerate(reader, start)]
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}. Check its quotes.") from None


def regularity(rows: list[Row]) -> tuple[bool, int]:
    """How well a delimiter fits: it splits most rows, and into equally many cells."""
    widths = [len(row.cells) for row in rows if any(cell.strip() for cell in row.cells)]
    usual = max({width for width in widths if width > 1}, key=widths.count, default=0)
    splits_most = widths.count(usual) > 1 and 2 * widths.count(usual) >= len(widths)
    return splits_most, widths.count(usual)


def frame_rows(path: Path) -> list[Row]:
    """Rows have the numbers of their observations. A labelled value is read as its label."""
    read = read_stata if path.suffix.lower() == ".dta" else pd.read_parquet
    try:
        table = read(path)
    except (ValueError, KeyError, OSError, struct.error) as error:
        raise InputError(f"Cannot read {path}: {error} Save it again, or as CSV.") from None
    typed = frozenset(i for i, kind in enumerate(table.dtypes) if kind.kind in "iuf")
    texts = table.astype(str).mask(table.isna(), "")
    rows = [Row(0, list(map(str, table.columns)))]
    for number, values in enumerate(texts.itertuples(index=False), 1):
        cells = [cell.removesuffix(".0") if i in typed else cell for i, cell in enumerate(values)]
        rows.append(Row(number, cells, typed, kept=True))
    return rows


def read_stata(path: Path) -> pd.DataFrame:
    """With the names that the columns of one of our exports had."""
    with pd.read_stata(path, iterator=True) as file:
        table, labels = file.read(), file.variable_labels()
    names = {f"_{word}": word for word in RESERVED}
    for name, label in labels.items():
        if renamed := RENAMED.match(label):
            names[name] = renamed[1]
    return table.rename(columns=names)


def workbook_rows(path: str | Path, raw: bytes) -> list[Row]:
    from openpyxl import load_workbook

    try:
        parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
        check_size(path, sum(part.file_size for part in parts))
        # The first has stored values, and is quick to go through. The second has all else.
        book = load_workbook(io.BytesIO(raw), data_only=True, read_only=True)
        whole = load_workbook(io.BytesIO(raw))
        found = {each.title: sheet_rows(path, each, whole[each.title]) for each in book.worksheets}
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError):
        raise InputError(f"{path} is not a readable workbook. Save it as .xlsx or CSV.") from None
    if sum(map(bool, found.values())) > 1:
        names = ", ".join(filter(found.get, found))
        raise InputError(f"{path} has data on several sheets ({names}). Save the one you mean.")
    return [row for rows in found.values() for row in rows]


def sheet_rows(path: str | Path, sheet: Any, whole: Any) -> list[Row]:
    """A cell that is merged downwards labels each of its rows that holds something else."""
    sheet.reset_dimensions()  # one formatted cell far away would make every row that wide
    grid = defaultdict[int, dict[int, Any]](dict)
    for number, cells in enumerate(sheet.iter_rows(), 1):
        for place, cell in enumerate(cells):
            if cell.value is not None:
                grid[number][place] = cell
            elif cell.data_type == "n" and whole.cell(number, place + 1).data_type == "f":
                raise InputError(
                    f"{path}, cell {cell.coordinate}: its formula has no stored value. Open the "
                    "workbook in a spreadsheet program, and save it."
                )
    for merged in whole.merged_cells.ranges:
        place = merged.min_col - 1
        first = grid.get(merged.min_row, {}).get(place)
        for number in range(merged.min_row, merged.max_row + 1):
            if first and number in grid:
                grid[number][place] = first
    width = 1 + max(map(max, grid.values()), default=0)
    return [row_of(number, cells, width) for number, cells in grid.items()]


def row_of(number: int, cells: dict[int, Any], width: int) -> Row:
    texts = [str(cells[i].value) if i in cells else "" for i in range(width)]
    typed = frozenset(i for i, cell in cells.items() if isinstance(cell.value, int | float))
    percents = frozenset(i for i in typed if "%" in LITERAL.sub("", cells[i].number_format))
    return Row(number, texts, typed, percents=percents)


def check_no_percentage(path: str | Path, row: Row, place: int) -> None:
    if place in row.percents:
        share = float(row.cells[place])
        raise InputError(
            f"{path}, row {row.number}: a cell shows {100 * share:g}% and holds {share:g}. Format "
            "its column as plain numbers, and make them the ones that you mean."
        )
