"""Where each record of a log lies, in a few bytes a record, so that only those in use are in memory."""

import mmap
import tempfile
import weakref
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import LogError
from .keys import spellings
from .log_files import Record, lines, packed, parsed, record_in

OPEN_FILES = 32


class LogIndex:
    """It is built in memory at each reading of the folder, so it is never stale."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths, self._packed = paths, list(map(packed, paths))
        self._order = np.zeros(0, np.intp)  # of the entries, by hash
        self._open: dict[int, IO[bytes]] = {}
        self._hashes, self._offsets, self._files = array("q"), array("q"), array("i")
        weakref.finalize(self, close, self._open)

    def fill(self) -> Iterator[Record]:
        """Every record, in the order of the files. Packed ones are copied out, to be read again."""
        with tempfile.TemporaryFile(buffering=2**16) as unpacked:
            for file, path in enumerate(self.paths):
                offset = unpacked.tell() if self._packed[file] else 0
                for number, line in enumerate(lines(path), 1):
                    if record := record_in(line, path, number):
                        self._add(record, file, offset)
                        yield record
                    offset += unpacked.write(line) if self._packed[file] else len(line)
                unpacked.write(b"\n")
            unpacked.flush()
            if self.paths:  # a map keeps its own place, so forked kernels can share it
                self._unpacked = mmap.mmap(unpacked.fileno(), 0, access=mmap.ACCESS_READ)
        hashes = np.frombuffer(self._hashes, np.int64)
        self._order = hashes.argsort(kind="stable")
        hashes.sort()

    def _add(self, record: Record, file: int, offset: int) -> None:
        for key in spellings(record):
            self._hashes.append(hash(key))
            self._offsets.append(offset)
            self._files.append(file)

    def find(self, key: str) -> list[tuple[int, Record]]:
        """The records that have this key, in the order of their files, each with its file's number.

        If none has, those whose settings differ only in how a whole number is written.
        """
        found, wanted = [], hash(key)
        place = bisect_left(self._hashes, wanted)
        while place < len(self._hashes) and self._hashes[place] == wanted:
            entry = self._order[place]
            record = self._read(self._files[entry], self._offsets[entry])
            if record["key"] == key or key in spellings(record):
                found.append((self._files[entry], record))
            place += 1
        return [pair for pair in found if pair[1]["key"] == key] or found

    def _read(self, file: int, offset: int) -> Record:
        try:
            if file not in self._open and not self._packed[file]:
                if len(self._open) >= OPEN_FILES:
                    close(self._open)
                self._open[file] = self.paths[file].open("rb")
            source = self._open.get(file, self._unpacked)
            source.seek(offset)
            return parsed(source.readline())  # type: ignore[no-any-return]
        except (OSError, ValueError) as error:
            raise LogError(
                f"{self.paths[file]} changed while it was read ({error}). Run this again."
            ) from None


def close(files: dict[int, IO[bytes]]) -> None:
    while files:
        files.popitem()[1].close()
