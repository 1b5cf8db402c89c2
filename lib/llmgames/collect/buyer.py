"""Buying one model's replies live: each once, within the budget, and on disk before it is used."""

import asyncio
import time
import warnings
from random import uniform
from secrets import token_hex
from typing import TYPE_CHECKING

from ..errors import BudgetError, CollectionError
from ..models.failures import Blocked, Flagged, Transient
from ..play.keys import Request
from ..play.log_files import Record
from ..play.seats import Seat
from . import records
from .account import ATTEMPTS, Account, Attempt
from .budget import worst_case

if TYPE_CHECKING:
    from ..models.client import Client

TIMEOUTS = 2  # of a request's attempts; each may have been billed
BACKOFF = 0.25  # seconds; it doubles with each attempt
LONGEST_BACKOFF = 20
LONGEST_PAUSE = 3600  # a provider that asks for more, or is busy for longer, has no room for us
GIVE_UP_AFTER = 5  # requests in a row that use up their attempts
MOST_FLAGGED = 20  # prompts; past it the run stops, if they outnumber the replies


class Stopping(Exception):
    """The run is ending, so no new call starts."""


class SetAside(CollectionError):
    """Some requests stay owed, and the others go on."""


class Buyer:
    def __init__(self, client: "Client", account: Account, stop: asyncio.Event) -> None:
        self.client, self.model, self.account, self.stop = client, client.model, account, stop
        records.claim_strays(self.model, account.log)
        self._used = account.used()  # by earlier runs
        self._bought = self._failed_in_a_row = self._flagged = 0
        self._slots = asyncio.Semaphore(1)  # until a reply comes, so that a bad key costs one call
        self._in_flight: dict[str, asyncio.Task[None]] = {}
        self._next_sync: asyncio.Task[None] | None = None
        self._paused_until = 0.0
        self._costly_failure = ""

    def buy(self, seat: Seat, request: Request) -> asyncio.Task[None]:
        """Identical requests for probabilities share one call."""
        if request.key not in self._in_flight:
            self._in_flight[request.key] = asyncio.create_task(self._buy(seat, request))
        return self._in_flight[request.key]

    async def _buy(self, seat: Seat, request: Request) -> None:
        try:
            async with self._slots:
                reserved = worst_case(self.client.tariff, request.sent)
                record = await self._persist(seat, records.asked(seat, request), reserved)
                self._next_sync = self._next_sync or asyncio.create_task(self._sync())
                await self._next_sync
                self._take(record, reserved)
        except Exception as error:
            if not isinstance(error, SetAside):
                self.stop.set()
            raise
        finally:
            del self._in_flight[request.key]

    async def _sync(self) -> None:
        """Replies that arrive in one turn of the loop share one wait for the disk."""
        self._next_sync = None
        self.account.log.sync()

    def _take(self, record: Record, reserved: float) -> None:
        if not self._bought:
            for _ in range(self.model.concurrency - 1):
                self._slots.release()
        self._bought, self._failed_in_a_row = self._bought + 1, 0
        records.take(record, self.model, self.account, reserved)
        tier = record.get("tier")
        if self.client.flex and tier not in ("flex", None):
            raise CollectionError(
                f"{self.model.name} was asked for flex, and served at the tier {tier!r}. Try "
                "later, or collect without --flex to pay that price."
            )
        if self.client.flex and tier is None and record["served"]:
            said = f"{self.model.name} does not say that it served flex, so full price is counted."
            warnings.warn(said, stacklevel=1)

    async def _persist(self, seat: Seat, question: Record, reserved: float) -> Record:
        """What earlier runs paid for counts, but one attempt is always made: the fault may be over."""
        allowed = max(1, ATTEMPTS - self._used[question["key"]])
        deadline, backoff = time.monotonic() + LONGEST_PAUSE, BACKOFF
        calls = failures = timeouts = 0
        while True:
            try:
                return await self._attempt(seat, question, reserved)
            except Transient as failure:
                self._slow_down(failure)
                queues = self.client.flex and failure.busy  # which uses up time, and no attempt
                calls += 1
                failures += not queues
                timeouts += failure.status == 408
                too_late = queues and time.monotonic() > deadline
                if failures >= allowed or timeouts >= TIMEOUTS or too_late:
                    said = (
                        f"A call to {self.model.name} failed {calls} times, last with: {failure}."
                    )
                    raise self._give_up(said, failed_before=allowed < ATTEMPTS) from None
            except Flagged as error:
                self._flagged += 1
                hopeless = self._flagged >= max(MOST_FLAGGED, self._bought)
                raise (CollectionError if hopeless else SetAside)(
                    f"{error} That makes {self._flagged}. They stay owed: try later, or reword the prompt."
                ) from None
            except BudgetError as error:
                raise type(error)(f"{error}{self._costly_failure}") from None
            await self._sleep(uniform(0, backoff))
            backoff = min(2 * backoff, LONGEST_BACKOFF)

    def _give_up(self, said: str, failed_before: bool) -> CollectionError:
        """A request that is known to fail says nothing of the others."""
        if failed_before:
            return SetAside(said)
        self._failed_in_a_row += 1
        hopeless = not self._bought or self._failed_in_a_row >= GIVE_UP_AFTER
        return CollectionError(said) if hopeless else SetAside(said)

    def _slow_down(self, failure: Transient) -> None:
        """A rate limit pauses every worker, not only the one that met it."""
        pause = failure.retry_after
        if pause is None:
            pause = 4 * BACKOFF if failure.status == 429 else 0
        if pause > LONGEST_PAUSE:
            raise CollectionError(f"{self.model.name} asks for a wait of {pause / 3600:.1f} hours.")
        self._paused_until = max(self._paused_until, time.monotonic() + pause)

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self.stop.wait(), seconds)
        except TimeoutError:
            return
        raise Stopping

    async def _attempt(self, seat: Seat, question: Record, reserved: float) -> Record:
        await self.account.budget.reserve(reserved)
        try:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await self._sleep(pause)
            if self.stop.is_set():
                raise Stopping
            return await self._call(seat, question, reserved)
        finally:
            self.account.budget.release(reserved)

    async def _call(self, seat: Seat, question: Record, reserved: float) -> Record:
        """A paid call is on the account before it is sent, so that a kill hides no cost."""
        account, name, start = self.account, token_hex(8), time.monotonic()
        if reserved:
            account.note(Attempt.at(name, question, "the run was stopped", reserved))
        try:
            with records.asking(question) as where:
                reply = await self.client.attempt(question["sent"], where, question.update)
            reply["seconds"] = round(time.monotonic() - start, 3)
        except Blocked as outcome:
            reply = outcome.reply
        except BaseException as failure:
            cost = self.client.failed_cost(failure, reserved)
            if cost:
                account.charge(Attempt.at(name, question, str(failure), cost))
                self._costly_failure = (
                    f" Failed attempts took a share of it, the last with: {failure}."
                )
            else:
                account.clear(name)
            if isinstance(failure, Transient) and failure.tokens:
                billed = {"tokens": failure.tokens, "cost": cost}
                account.budget.check_bill(self.model, reserved, billed)
            raise
        record = records.answered(question, reply, seat, reserved)
        if self.client.local:
            record["versions"] = record["versions"] | self.client.local.versions
        records.write(record, self.model, account)
        account.clear(name)
        if (reply["cost"] or 0) > reserved and account.budget.cap is not None:
            self.stop.set()  # before any call that waits for the budget can start
        return record
