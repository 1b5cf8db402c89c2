"""The one account of money: logged replies, attempts that gave none, and pending batches."""

import json
import os
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from secrets import token_hex
from typing import NamedTuple

from ..errors import LogError
from ..models.model import Model
from ..play.log import Log, identity
from ..play.log_files import Record, files_under
from ..play.match import Job, models_in, owed
from . import pending
from .budget import Budget, money
from .losses import Losses
from .pending import Batch

FORMAT = 1
SUFFIX = ".attempts"
ATTEMPTS = 10  # for one request


class Attempt(NamedTuple):
    """A call that is under way, or that ended with no reply that can be used."""

    name: str  # a later line of this name replaces this one
    key: str
    design: str
    model: str
    revision: str | None
    reason: str
    usd: float  # the most that it can have cost
    weight: int = 1  # how many of its request's ATTEMPTS it uses up
    lasting: bool = False  # whether further batches would be paid for and fail in the same way
    format: int = FORMAT

    @staticmethod
    def at(name: str, question: Record, reason: str, usd: float, weight: int = 1) -> "Attempt":
        where = question["key"], question["address"]["design"], *identity(question)
        return Attempt(name, *where, reason, usd, weight)


class Bill(NamedTuple):
    """In US dollars. No provider's bill is higher than the total, at the prices that we know."""

    replies: float
    failed: float
    pending: float

    @property
    def total(self) -> float:
        return self.replies + self.failed + self.pending


class Account:
    """Anyone may read it. To change it, hold the log's lock and use it in a `with` block."""

    def __init__(self, log: Log, budget: Budget | None = None) -> None:
        self.log, self.budget, self.losses = log, budget or Budget(None), Losses(log)
        self.attempts = read_attempts(log)
        self.batches = pending.batches(log)
        self._count_pending()
        self._own: dict[str, str] = {}  # the lines of this run that still matter, by name
        self._path = log.write_to / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{token_hex(4)}{SUFFIX}"

    def __enter__(self) -> "Account":
        return self

    def __exit__(self, *_: object) -> None:
        """Each live call has left two lines, which cancel if it was answered."""
        with suppress(OSError):  # the longer file says the same
            if self._own:
                pending.write_durably(self._path, "".join(self._own.values()))
            else:
                self._path.unlink()

    @property
    def bought(self) -> int:
        return self.budget.replies

    def bill(self, models: Collection[Model], designs: Collection[str] | None = None) -> Bill:
        """What these models have cost over all runs, in the designs of these names or in all."""
        chosen = {(model.id, model.revision) for model in models}

        def counts(design: str, model: str, revision: str | None) -> bool:
            return (model, revision) in chosen and (designs is None or design in designs)

        replies = sum(usage.usd for who, usage in self.log.usage.items() if counts(*who))
        failed = sum(a.usd for a in self.attempts.values() if counts(a.design, a.model, a.revision))
        held = sum(
            request["reserved"]
            for batch in self.batches.values()
            for request in batch.requests.values()
            if counts(request["record"]["address"]["design"], *batch.asked)
        )
        return Bill(replies, failed, held)

    def used(self) -> Counter[str]:
        """Attempts used up, by the key of their request."""
        counts = Counter[str]()
        for attempt in self.attempts.values():
            counts[attempt.key] += attempt.weight
        return counts

    def note(self, attempt: Attempt) -> None:
        line = json.dumps(attempt._asdict()) + "\n"
        self.attempts[attempt.name], self._own[attempt.name] = attempt, line
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(line)
        except OSError as error:
            raise self.log.unwritable(error) from None

    def charge(self, attempt: Attempt) -> None:
        self.budget.spent += attempt.usd
        self.budget.failed += attempt.usd
        self.note(attempt)

    def clear(self, name: str) -> None:
        """This run's attempt was answered, or is known to have cost nothing."""
        if name in self._own:
            self.note(self.attempts[name]._replace(usd=0, weight=0))
            del self.attempts[name], self._own[name]

    def forgive(self) -> None:
        """Give every request its attempts again. What they cost stays on the account."""
        for attempt in [each for each in self.attempts.values() if each.weight]:
            self.note(attempt._replace(weight=0, lasting=False))

    def keep(self, batch: Batch) -> None:
        """Store a batch as it now is. What has left it is on disk first, and an empty one goes."""
        path = next((p for p, each in self.batches.items() if each is batch), None)
        path = path or self.log.write_to / f"{batch.token}{pending.SUFFIX}"
        self.log.sync()
        if self._own:
            with self._path.open("a") as file:
                os.fsync(file.fileno())
        if batch.requests:
            pending.write_durably(path, json.dumps(vars(batch)))
            self.batches[path] = batch
        else:
            path.unlink()
            del self.batches[path]
        self._count_pending()

    def _count_pending(self) -> None:
        self.budget.pending = sum(batch.reserved for batch in self.batches.values())

    @property
    def pending_keys(self) -> set[str]:
        return {key for batch in self.batches.values() for key in batch.keys}

    def statement(self, jobs: Sequence[Job] = ()) -> str:
        """What this run did, what its models have cost in all, and what is still to come."""
        budget, left = self.budget, owed(jobs, self.log).total()
        said = [f"Logged {self.bought:,} replies."]
        if jobs and not (self.bought or left):
            said = ["The log already holds every reply."]
        elif budget.cap is not None:
            rest = f"{money(max(0, budget.left))} of the budget is left"
            if budget.spent > budget.cap * (1 + 1e-9):
                rest = f"that is {money(budget.spent - budget.cap)} over the budget"
            said = [f"Logged {self.bought:,} replies for at most {money(budget.spent)}; {rest}."]
        if budget.failed:
            held = money(budget.failed)
            said.append(f"{held} of this run's sum is only held for failed attempts.")
        if self.batches:
            requests = sum(len(batch.requests) for batch in self.batches.values())
            said.append(
                f"{requests:,} requests are pending in batches, for at most "
                f"{money(budget.pending)}: `collect --batch` takes in those of its models, and "
                "`llmgames batches` lists them."
            )
        for model in {m.identity: m for job in jobs for m in models_in(job)}.values():
            bill = self.bill([model])
            if bill.total:
                said.append(
                    f"In all, {model.name} has cost at most {money(bill.total)}: "
                    f"{money(bill.replies)} for replies, {money(bill.failed)} for failed attempts "
                    f"and {money(bill.pending)} pending."
                )
        if left:
            said.append(
                f"Up to {left:,} decisions are still owed: collect again to go on from here."
            )
        return " ".join(said)


def read_attempts(log: Log) -> dict[str, Attempt]:
    found = {}
    paths = [path for path in files_under(log.folder) if path.suffix == SUFFIX]
    for path in sorted(paths, key=lambda path: path.name):
        for line in path.read_bytes().splitlines(keepends=True):
            try:
                content = json.loads(line)
                if content["format"] > FORMAT:
                    raise LogError(f"{path} is from a newer llmgames. Upgrade.")
                found[content["name"]] = Attempt(**content)
            except (ValueError, KeyError, TypeError):
                if line.endswith(b"\n"):  # else a stop tore it, before anything rested on it
                    warnings.warn(f"{path} has a damaged line, so totals may be low.", stacklevel=2)
    return found
