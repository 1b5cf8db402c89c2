"""The reply log: append-only JSON Lines, one file for each run, read plain or gzipped."""

import gzip
import json
import os
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from .. import home
from ..errors import LogError

FORMAT = 1
USUAL = Path("data/replies")
TEXT_FIELDS = ("key", "model", "text", "finish", "time")
Record = dict[str, Any]


class Reply(NamedTuple):
    """The part of a record that play needs."""

    text: str
    reasoning: str | None
    finish: str
    logprobs: list[dict[str, Any]] | None
    move: tuple[Any, str] | None
    tokens: int | None
    cost: float | None
    day: str


@dataclass
class Usage:
    """What one model has logged for one design. The sums are over calls that report tokens."""

    last_trial: int = 0
    calls: int = 0
    characters: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    squares_out: int = 0
    sizes: set[int] = field(default_factory=set)  # trials a cell that probabilities were to serve

    def add(self, record: Record) -> None:
        if record.get("logprobs") and isinstance(record.get("trials"), int):
            self.sizes.add(record["trials"])
        self.last_trial = max(self.last_trial, record["address"]["trial"])
        tokens_in, tokens_out = record["tokens"]["input"], record["tokens"]["output"]
        if tokens_in and tokens_out is not None:
            self.calls += 1
            self.characters += sum([len(m["content"]) for m in record["sent"]["messages"]])
            self.tokens_in += tokens_in
            self.tokens_out += tokens_out
            self.squares_out += tokens_out**2


class Log:
    """The replies under `folder`, by key. New ones go to `write_to`, by default the same folder."""

    def __init__(self, folder: str | Path, write_to: Path | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.write_to = write_to or self.folder
        if self.folder.is_file():
            raise LogError(f"{folder} is a file. A log is the folder that holds such files.")
        self.replies: dict[str, Reply] = {}
        self.served: dict[tuple[str, str | None], str] = {}
        self.usage: dict[tuple[str, str, str | None], Usage] = defaultdict(Usage)
        self.used: dict[str, Reply] = {}
        self._seen: dict[Path, int] | None = None
        self._file: int | None = None
        self._broken: LogError | None = None

    def load(self) -> "Log":
        """Read the folder, unless it is as it was at the last reading."""
        if (sizes := self._sizes()) == self._seen:
            return self
        self.replies, self.served, self.usage, self._seen = {}, {}, defaultdict(Usage), None
        strays = [record["model"] for record in self.records() if not self.index(record)]
        if strays:
            warnings.warn(
                f"{len(strays)} replies of {', '.join(sorted(set(strays)))} came from another "
                "served model than its first ones did. They stay in the log and are not used.",
                stacklevel=2,
            )
        self._seen = sizes
        return self

    def get(self, key: str) -> Reply | None:
        """A reply, noted in `used` so that a report can say what it rests on."""
        if (reply := self.replies.get(key)) is not None:
            self.used[key] = reply
        return reply

    def _sizes(self) -> dict[Path, int]:
        return {
            path: path.stat().st_size
            for path in self.folder.rglob("*.jsonl*")
            if path.name.endswith((".jsonl", ".jsonl.gz")) and not path.name.startswith("._")
        }

    def records(self) -> Iterator[Record]:
        """Every record, from the file begun first to the file begun last."""
        for path in sorted(self._sizes(), key=lambda path: (begun(path), path.name)):
            yield from read_file(path)

    def index(self, record: Record) -> bool:
        """Take a record in, unless the model served is not the one that this log began with."""
        model = record["model"], record.get("revision")
        if (served := record.get("served")) and self.served.setdefault(model, served) != served:
            return False
        if record["key"] not in self.replies:
            move = record.get("move")
            self.replies[record["key"]] = Reply(
                record["text"],
                record.get("reasoning"),
                sys.intern(record["finish"]),
                record.get("logprobs"),
                (move["choice"], move["status"]) if move else None,
                record["tokens"]["output"],
                record.get("cost"),
                sys.intern(record["time"][:10]),
            )
            self.usage[record["address"]["design"], *model].add(record)
        return True

    @contextmanager
    def collecting(self) -> Iterator["Log"]:
        """Hold the folder's lock. The system frees it when the process ends, however it ends."""
        lock = FileLock(self.folder / ".lock", blocking=False)
        try:
            self.write_to.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise LogError(
                f"Another collector is writing to {self.folder}. Wait for it, or collect into "
                "another folder and copy the files over."
            ) from None
        except OSError as error:
            raise self._unwritable(error) from None
        try:
            yield self.load()
        finally:
            if self._file is not None:
                os.close(self._file)
            self._file = self._broken = None
            lock.release()

    def append(self, record: Record) -> None:
        """Write one line. After a failure nothing more is written, so only a last line can tear."""
        if self._broken:
            raise self._broken
        line = json.dumps({"format": FORMAT, **record}, separators=(",", ":")).encode() + b"\n"
        try:
            if self._file is None:
                name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{token_hex(4)}.jsonl"
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
                self._file = os.open(self.write_to / name, flags, 0o666)
            while line:
                line = line[os.write(self._file, line) :]
        except OSError as error:
            self._broken = self._unwritable(error)
            raise self._broken from None

    def sync(self) -> None:
        """Wait until all that was appended is on the disk itself."""
        try:
            if self._file is not None:
                os.fsync(self._file)
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> LogError:
        return LogError(
            f"Cannot write to {self.write_to}: {error.strerror}. What was logged is safe. Free "
            "some space or fix the folder's permissions, then collect again."
        )


def home_log(root: Path) -> Log:
    """A compendium's log. A user's replies go to a subfolder that git ignores."""
    return Log(root / USUAL, root / USUAL / "local")


def open_log(folder: str | Path) -> Log:
    """`data/replies` means the compendium's log from any folder inside it, such as notebooks/."""
    root = home.nearest() if Path(folder) == USUAL else None
    return home_log(root) if root else Log(folder)


def lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise LogError(f"Cannot read {path}: {error}. Restore it from a copy.") from None


def begun(path: Path) -> str:
    """The time of a file's first record, which copying and renaming leave alone."""
    try:
        return str(json.loads(next(filter(bytes.strip, lines(path))))["time"])
    except (StopIteration, ValueError, KeyError, TypeError, RecursionError):
        return ""


def read_file(path: Path) -> Iterator[Record]:
    for number, line in enumerate(lines(path), 1):
        if line.isspace():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                warnings.warn(f"{path}: passed over line {number}, torn by a stop.", stacklevel=2)
                return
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
        yield record


def whole(record: Record) -> bool:
    """Whether a record has all that replay reads."""
    try:
        counts = (
            record["address"]["trial"],
            *(record["tokens"][k] or 0 for k in ("input", "output")),
        )
        texts = [record["address"]["design"], *[record[name] for name in TEXT_FIELDS]]
        texts += [message["content"] for message in record["sent"]["messages"]]
        move = record.get("move") or {"choice": None, "status": ""}
        return (
            {*map(type, counts)} == {int}
            and {*map(type, [*texts, move["status"]])} == {str}
            and "choice" in move
        )
    except (KeyError, TypeError):
        return False
