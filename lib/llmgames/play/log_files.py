"""The files of a reply log: finding them, and reading their records."""

import gzip
import json
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ..errors import LogError

FORMAT = 1
TEXT_FIELDS = itemgetter("key", "model", "text", "finish", "time")
# As we name a file, or as a browser, Finder or Windows names a copy of it.
LOG_FILE = re.compile(r".*\.jsonl([ -]*(\(\d+\)|copy( \(?\d+\)?)?|\d+))?(\.gz)?", re.IGNORECASE)
NEAR_MISS = re.compile(r".*(\.jsonl.*|\.gz|\.zip)", re.IGNORECASE)
SPARE = "spare"  # a folder whose replies yield to the others'
Record = dict[str, Any]


def files_under(folder: Path, strict: bool = True) -> list[Path]:
    """Links are followed, each folder once. A link that leads nowhere may hide paid replies."""
    found, seen = [], set()
    for place, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            folders.clear()
            continue
        seen.add(real)
        for path in (Path(place, name) for name in names if not name.startswith("._")):
            if path.exists():
                found.append(path)
            elif strict and path.is_symlink() and not path.name.startswith("."):
                raise LogError(
                    f"{path} is a link to {path.readlink()}, which is not there. Restore it, or remove the link."
                )
    return found


def sizes(folder: Path) -> dict[Path, int]:
    """Of each file that is, or may be meant as, part of the log."""
    paths = (path for path in files_under(folder) if NEAR_MISS.fullmatch(path.name))
    return {path: path.stat().st_size for path in paths}


def in_order(found: dict[Path, int]) -> list[Path]:
    """The files to read, spare ones last, and else as they were begun. One that cannot be read gets a warning."""
    for path, size in found.items():
        if not LOG_FILE.fullmatch(path.name):
            warnings.warn(
                f"{path} is not read. If it holds replies, unpack or rename it to end in .jsonl or .jsonl.gz.",
                stacklevel=2,
            )
        elif not size:
            warnings.warn(
                f"{path} is empty. If it held replies, restore it before you collect; if not, delete it.",
                stacklevel=2,
            )
    readable = (path for path, size in found.items() if size and LOG_FILE.fullmatch(path.name))
    return sorted(readable, key=lambda path: (rank(path), begun(path), path.name))


def rank(path: Path) -> int:
    """Where two files answer a draw, that of the lower rank counts."""
    return [part.lower() for part in path.parts].count(SPARE)


def packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if packed(path) else path.open("rb") as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise LogError(f"Cannot read {path}: {error}. Restore it from a copy.") from None


def begun(path: Path) -> str:
    """The time of a file's first record, which copying and renaming leave alone."""
    try:
        return str(json.loads(next(filter(bytes.strip, lines(path))))["time"])
    except (StopIteration, ValueError, KeyError, TypeError, RecursionError):
        return ""


def parsed(line: bytes) -> Any:
    try:
        return from_json(line)
    except (
        ValueError
    ):  # it is the faster, but refuses half of a surrogate pair, which a reply may hold
        return json.loads(line)


def record_in(line: bytes, path: Path, number: int) -> Record | None:
    """Nothing, if the line is blank or is a torn last one."""
    if line.isspace():
        return None
    try:
        record = parsed(line)
    except (ValueError, RecursionError):
        if not line.endswith(b"\n"):
            warnings.warn(f"{path}: passed over line {number}, torn by a stop.", stacklevel=2)
            return None
        record = None
    version = record.get("format") if isinstance(record, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise LogError(
            f"{path}, line {number} has format {version}, and this llmgames reads up to "
            f"{FORMAT}. Upgrade llmgames."
        )
    if version != FORMAT or not whole(record):
        raise LogError(
            f"{path}, line {number} is damaged. Restore the file from a copy, or delete that "
            "line: only its reply will be bought again."
        )
    return record  # type: ignore[no-any-return]


def whole(record: Record) -> bool:
    """Whether a record has all that replay reads."""
    try:
        address, tokens = record["address"], record["tokens"]
        move = record.get("move") or {"choice": None, "status": ""}
        counts = address["trial"], tokens["input"] or 0, tokens["output"] or 0
        texts = [address["design"], move["status"], *TEXT_FIELDS(record)]
        texts += [message["content"] for message in record["sent"]["messages"]]
        return {*map(type, counts)} == {int} and {*map(type, texts)} == {str} and "choice" in move
    except (KeyError, TypeError):
        return False
