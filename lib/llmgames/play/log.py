"""The reply log: append-only JSON Lines, one file for each run, read plain or gzipped."""

import json
import os
import sys
import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from .. import home
from ..errors import LogError
from ..files import encodable
from . import log_files
from .keys import canonical, spellings
from .log_files import FORMAT, SPARE, Record, rank
from .log_index import LogIndex
from .settled import Settled, full_size, read_settled

USUAL = Path("data/replies")
LEDGER = "LLMGAMES_LEDGER"  # names a file that gains each key read, for `package`
Identity = tuple[str, str | None]  # a model's id and revision


class Receipt(NamedTuple):
    model: str  # its id
    day: str
    cost: float | None
    reserved: float = 0  # the most that it can have cost, if its cost is unknown
    wire: str = ""  # its settings as they were sent, in JSON, where the record has them


def settings_sent(
    receipts: Iterable[Receipt], given: Mapping[str, Any], more: Mapping[str, Any]
) -> str:
    """For a report: each way in which these replies were asked, less temperature, and with `more`.

    The `given` settings stand in for a record that lacks its own.
    """
    found = [json.loads(wire) if wire else given for wire in {each.wire for each in receipts}]
    shown = ({k: v for k, v in each.items() if k != "temperature"} | dict(more) for each in found)
    return " or ".join(sorted(set(map(canonical, shown))))


class Reply(NamedTuple):
    """The part of a record that play needs."""

    text: str
    reasoning: str | None
    finish: str
    logprobs: list[dict[str, Any]] | None
    move: tuple[Any, str] | None
    tokens: int | None
    receipt: Receipt
    contested: bool  # another file of the same rank holds another reply to this draw


Replies = Callable[[str], Reply | None]  # by key


def reply_in(record: Record, contested: bool = False) -> Reply:
    move, reasoning = record.get("move"), record.get("reasoning")
    model, day = sys.intern(record["model"]), sys.intern(record["time"][:10])
    wire = sys.intern(canonical(record["wire"])) if "wire" in record else ""
    return Reply(
        encodable(record["text"]),
        reasoning and encodable(reasoning),
        sys.intern(record["finish"]),
        record.get("logprobs"),
        (move["choice"], move["status"]) if move else None,
        record["tokens"]["output"],
        Receipt(model, day, record.get("cost"), record.get("reserved", 0), wire),
        contested,
    )


@dataclass
class Usage:
    """What one model has logged for one design. The sums are over calls that report tokens."""

    last_trial: int = 0
    replies: int = 0
    calls: int = 0
    characters: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    squares_out: int = 0
    timed: int = 0
    seconds: float = 0
    sizes: set[int] = field(default_factory=set)  # trials a cell that probabilities were to serve
    answer: str = "tags"  # the format of its last reply
    categories: set[str] = field(default_factory=set)  # of refusals, in the provider's words
    costs: "array[float]" = field(default_factory=lambda: array("d"))
    purchases: "array[int]" = field(default_factory=lambda: array("q"))  # a hash for each cost

    def add(self, record: Record) -> None:
        self.replies += 1
        self.answer = record.get("answer", self.answer)
        if category := record.get("category"):
            self.categories.add(category)
        cost, seconds = record.get("cost") or record.get("reserved"), record.get("seconds")
        if isinstance(cost, int | float):
            self.costs.append(cost)
            self.purchases.append(hash((record["key"], record["time"])))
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
        if isinstance(seconds, int | float):
            self.timed, self.seconds = self.timed + 1, self.seconds + seconds

    @property
    def usd(self) -> float:
        """A reply that was bought twice counts twice, and one whose file was copied counts once."""
        _, firsts = np.unique(self.purchases, return_index=True)
        return float(np.array(self.costs)[firsts].sum())

    @property
    def variation(self) -> float:
        """The standard deviation of a reply's length, over its mean."""
        return float(max(0, self.calls * self.squares_out / (self.tokens_out or 1) ** 2 - 1) ** 0.5)


class Log:
    """The replies under `folder`, by key. New ones go to `write_to`, by default the same folder."""

    def __init__(self, folder: str | Path, write_to: Path | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.write_to = write_to or self.folder
        if self.folder.is_file():
            raise LogError(f"{folder} is a file. A log is the folder that holds such files.")
        self.used: dict[str, Receipt] = {}  # for each reply that was read
        self._ledger = os.environ.get(LEDGER)
        self._seen: dict[Path, int] | None = None
        self._file: int | None = None
        self._broken: LogError | None = None
        self._read([])

    def load(self) -> "Log":
        """Read the folder, unless it is as it was at the last reading."""
        if (sizes := log_files.sizes(self.folder)) != self._seen:
            self._seen = None  # until all is read
            self._read(log_files.in_order(sizes))
            self._seen = sizes
        self.settled |= read_settled(self.folder)
        return self

    def _read(self, paths: list[Path]) -> None:
        self.served: dict[Identity, str] = {}
        self.strays: dict[Identity, list[Record]] = defaultdict(list)  # served as another model
        self.hosts: dict[Identity, set[str]] = defaultdict(set)
        self.usage: dict[tuple[str, str, str | None], Usage] = defaultdict(Usage)
        self.settled: Settled = {}
        self.passed_over: set[int] = set()  # files whose reply to some draw was not the one used
        self._index = LogIndex(paths)
        self._fresh: dict[str, Reply] = {}  # bought since the folder was read
        answered = defaultdict[Identity, Any](lambda: defaultdict(lambda: array("i")))
        for record in self._index.fill():
            if record.get("stray"):
                self.strays[identity(record)].append(record)
            elif served := record.get("served"):
                answered[identity(record)][served].append(hash(record["key"]) >> 32)
            self._count(record)
        for model, versions in answered.items():
            counts = Counter({served: len(np.unique(keys)) for served, keys in versions.items()})
            self._choose_version(model, counts)

    def _choose_version(self, model: Identity, counts: Counter[str]) -> None:
        """Of the models that were served under one id, the one that answered most requests is used."""
        ((self.served[model], most),) = counts.most_common(1)
        if strays := counts.total() - most:
            warnings.warn(
                f"{strays} replies of {model[0]} came from another served model than "
                f"{self.served[model]}, which gave the rest. They stay in the log and are not used.",
                stacklevel=4,
            )
        if len(self.hosts[model]) > 1:
            hosts = ", ".join(sorted(self.hosts[model]))
            warnings.warn(f"The replies of {model[0]} pool the hosts {hosts}.", stacklevel=4)

    def _count(self, record: Record) -> None:
        who = record["address"]["design"], *identity(record)
        self.usage[who].add(record)
        full = record.get("settled")
        if isinstance(full, int):
            self.settled.setdefault(who, {})[canonical(record["address"].get("factors"))] = full
        if host := record.get("host"):
            self.hosts[identity(record)].add(host)

    def _in_use(self, record: Record) -> bool:
        if record.get("stray"):
            return False
        served = record.get("served")
        return not served or self.served.setdefault(identity(record), served) == served

    def get(self, key: str, prefer: int | None = None) -> Reply | None:
        """A reply: from the first file that has one, unless the one that is `prefer`red does."""
        reply, stored = self._fresh.get(key), key
        if reply is None:
            copies: dict[int, Record] = {}
            for file, record in self._index.find(key):
                if self._in_use(record):
                    copies.setdefault(file, record)
            if not copies:
                return None
            first = copies[min(copies)]
            record = copies[prefer] if prefer in copies and not first.get("logprobs") else first
            reply = reply_in(record, len(copies) > 1 and self._contested(copies))
            stored = record["key"]
        self.used[key] = reply.receipt
        if self._ledger:
            with open(self._ledger, "a", encoding="ascii") as ledger:
                ledger.write(f"{stored}\n")
        return reply

    def _contested(self, copies: Mapping[int, Record]) -> bool:
        """Whether files of one rank answer a draw differently. Probabilities after a prefill are no draw.

        It is refused, unless both records lack `wire`: releases that wrote such let logs be merged
        so, and those logs still open.
        """
        (file, record), *others = copies.items()
        path, contested = self._index.paths[file], False
        for file, other in others:
            same = all(record[name] == other[name] for name in ("text", "finish"))
            if same or record["sent"].get("prefill") is not None:
                continue
            self.passed_over.add(file)
            if rank(self._index.paths[file]) > rank(path):
                continue
            said = (
                f"{path} and {self._index.paths[file]} hold different replies to the same draws, and "
                f"only one can count. Move the files that you copied in into a folder named {SPARE}, "
                "beside them: their replies are then used wherever no other file has one, and none "
                "is bought again."
            )
            if "wire" in record or "wire" in other:
                raise LogError(said)
            said += " Until then, the first of the two counts in tables, and no verdict is given."
            warnings.warn(said, stacklevel=1)
            contested = True
        return contested

    def batches_with(self, key: str) -> set[str]:
        """The batches whose reply to this request was in the folder when it was read."""
        return {record["batch"] for _, record in self._index.find(key) if record.get("batch")}

    def index(self, record: Record) -> bool:
        """Take a new record in, unless the model served is not the one that this log has."""
        usable = self._in_use(record)
        if usable and self.get(record["key"]) is None:
            self._fresh |= dict.fromkeys(spellings(record), reply_in(record))
        self._count(record)
        return usable

    @contextmanager
    def collecting(self) -> Iterator["Log"]:
        """Hold the folder's lock. The system frees it when the process ends, however it ends."""
        lock = FileLock(self.folder / ".lock", blocking=False)
        try:
            log_files.files_under(self.folder)  # names a broken link, which mkdir would not
            self.write_to.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise LogError(
                f"Another collector is writing to {self.folder}. Wait for it, or collect into "
                "another folder and copy the files over."
            ) from None
        except OSError as error:
            raise self.unwritable(error) from None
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
        if sizes := self.settled.get((record["address"]["design"], *identity(record))):
            record = record | {"settled": full_size(sizes, record["address"]["factors"])}
        line = json.dumps({"format": FORMAT, **record}, separators=(",", ":")).encode() + b"\n"
        try:
            if self._file is None:
                name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{token_hex(4)}.jsonl"
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
                self._file = os.open(self.write_to / name, flags, 0o666)
            while line:
                line = line[os.write(self._file, line) :]
        except OSError as error:
            self._broken = self.unwritable(error)
            raise self._broken from None

    def sync(self) -> None:
        """Wait until all that was appended is on the disk itself."""
        try:
            if self._file is not None:
                os.fsync(self._file)
        except OSError as error:
            raise self.unwritable(error) from None

    def unwritable(self, error: OSError) -> LogError:
        return LogError(
            f"Cannot write to {self.write_to}: {error.strerror}. What was logged is safe. Free "
            "some space or fix the folder's permissions, then collect again."
        )


def identity(record: Record) -> Identity:
    return record["model"], record.get("revision")


def home_log(root: Path) -> Log:
    """A compendium's log. A user's replies go to a subfolder, apart from the shipped ones."""
    return Log(root / USUAL, root / USUAL / "local")


def open_log(folder: str | Path) -> Log:
    """`data/replies` means the compendium's log from any folder inside it, such as notebooks/."""
    root = home.nearest() if Path(folder) == USUAL else None
    return home_log(root) if root else Log(folder)
