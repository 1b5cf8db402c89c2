"""Text as people and Windows save it, and a row of a table."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from .. import limits
from ..errors import InputError

# What other scripts, and damaged UTF-8, look like when they are read as Windows-1252.
GARBLED = re.compile("[¡-ÿ]{4}|(?<![A-Za-z¡-ÿ])[¡-ÿ]{2,3}(?![A-Za-z¡-ÿ])|Ã[¡-¿]|â€")


class Row(NamedTuple):
    """A row that holds something, with the number that a spreadsheet gives it."""

    number: int
    cells: list[str]
    typed: frozenset[int] = frozenset()  # cells that a workbook stores as numbers
    kept: bool = False  # even if it is empty
    percents: frozenset[int] = frozenset()  # of the typed, those shown as percentages


def read_text(path: str | Path) -> str:
    """A file's text with plain line ends. It follows a byte-order mark, or is UTF-8 or Western."""
    found = UnicodeDammit(read_bytes(Path(path)) or b"\n", user_encodings=["utf-8", "cp1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding
    unicode = encoding in ("utf-8", found.detector.sniffed_encoding)
    western = encoding == "cp1252" and not GARBLED.search(text)
    if text and ("\0" in text or found.contains_replacement_characters or not (unicode or western)):
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text)).rstrip("\x1a")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def check_size(path: str | Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(
            f"{path} holds {size / 1e6:,.0f} MB; the limit is {limits.FILE_BYTES / 1e6:,.0f} MB. "
            "Check that it is the right file, or split it."
        )


def encodable(text: str) -> str:
    """A reply may hold half of a surrogate pair, which no prompt, table or file can."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
