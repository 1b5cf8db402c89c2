"""Text as people and Windows save it, and a row of a table."""

import re
import unicodedata
import warnings
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from .. import limits
from ..errors import InputError


class Row(NamedTuple):
    """A row that holds something, with the number that a spreadsheet gives it."""

    number: int
    cells: list[str]
    typed: frozenset[int] = frozenset()  # cells that a workbook stores as numbers
    kept: bool = False  # even if it is empty
    percents: frozenset[int] = frozenset()  # of the typed, those shown as percentages


def read_text(path: str | Path) -> str:
    """A file's text with plain line ends. It follows a byte-order mark, or is UTF-8 or Windows-1252.

    No file says which Windows code page it has, so one that Windows-1250 reads otherwise is refused.
    """
    raw = read_bytes(Path(path))
    found = UnicodeDammit(raw or b"\n", user_encodings=["utf-8", "cp1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding
    cure = 'Save it as UTF-8, which Excel calls "CSV UTF-8".'
    known = encoding in ("utf-8", "cp1252", found.detector.sniffed_encoding)
    if text and ("\0" in text or found.contains_replacement_characters or not known):
        raise InputError(f"{path} is not text in a known encoding. {cure}")
    if encoding == "cp1252":
        for western, central in zip(text, raw.decode("cp1250", "replace"), strict=False):
            if western != central:
                raise InputError(
                    f"{path} is not UTF-8, and does not say which code page it has: its {western!r} "
                    f"in Windows-1252 is {central!r} in Windows-1250. {cure}"
                )
        warnings.warn(f"{path} is not UTF-8, and was read as Windows-1252.", stacklevel=1)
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
