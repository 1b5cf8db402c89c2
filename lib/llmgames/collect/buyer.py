"""Buying one model's replies live: each once, within the budget, and on disk before it is used."""

import asyncio
import time
from typing import Any

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    RetryError,
    retry_if_exception_type,
    wait_random_exponential,
)

from ..errors import BudgetError, CollectionError
from ..models import responses
from ..models.client import Client
from ..models.failures import Blocked, Flagged, Transient, TurnedAway
from ..play.keys import Request
from ..play.log import Log
from ..play.seats import Seat
from . import records
from .budget import Budget, worst_case

ATTEMPTS = 10
TIMEOUTS = 2  # of those attempts; each may have been billed
BACKOFF = 0.25  # seconds; it doubles with each attempt
LONGEST_BACKOFF = 20
LONGEST_PAUSE = 3600  # a provider that asks for more has spent its quota
GIVE_UP_AFTER = 5  # requests in a row that use up their attempts
MOST_FLAGGED = 20  # prompts; past it the run stops, if they outnumber the replies


class Stopping(Exception):
    """The run is ending, so no new call starts."""


class StillOwed(Exception):
    """One request is set aside. The others go on."""


class Buyer:
    def __init__(self, client: Client, log: Log, budget: Budget, stop: asyncio.Event) -> None:
        self.client, self.model, self.log = client, client.model, log
        self.budget, self.stop = budget, stop
        self.intake = records.Intake(self.model, log, budget)
        self._failed_in_a_row = self._flagged = 0
        self._slots = asyncio.Semaphore(self.model.concurrency)
        self._first_call = asyncio.Lock()
        self._in_flight: dict[str, asyncio.Task[None]] = {}
        self._next_sync: asyncio.Task[None] | None = None
        self._paused_until = 0.0
        self._costly_failure = ""

    def buy(self, seat: Seat, request: Request) -> asyncio.Task[None]:
        """Identical requests for probabilities share one call."""
        if request.key not in self._in_flight:
            task = self._in_flight[request.key] = asyncio.create_task(self._buy(seat, request))
            task.add_done_callback(lambda _: self._in_flight.pop(request.key))
        return self._in_flight[request.key]

    async def _buy(self, seat: Seat, request: Request) -> None:
        try:
            if not self.intake.bought:
                async with self._first_call:  # alone, so that a bad key costs one request
                    if not self.intake.bought:
                        return await self._buy_and_log(seat, request)
            async with self._slots:
                await self._buy_and_log(seat, request)
        except (StillOwed, Stopping):
            raise
        except Exception:
            self.stop.set()
            raise

    async def _buy_and_log(self, seat: Seat, request: Request) -> None:
        reserved = worst_case(self.client.tariff, request.sent)
        reply = await self._persist(request, reserved)
        record = records.answered(records.asked(seat, request), reply, seat)
        if self.client.local:
            record["versions"] = record["versions"] | self.client.local.versions
        self.log.append(record)
        self._next_sync = self._next_sync or asyncio.create_task(self._sync())
        await self._next_sync
        self._failed_in_a_row = 0
        self.intake.take(record, reserved)

    async def _persist(self, request: Request, reserved: float) -> dict[str, Any]:
        timeouts = []

        def enough(state: RetryCallState) -> bool:
            timeouts.append(
                getattr(state.outcome and state.outcome.exception(), "timed_out", False)
            )
            return len(timeouts) >= ATTEMPTS or sum(timeouts) >= TIMEOUTS

        wait = wait_random_exponential(BACKOFF, LONGEST_BACKOFF)
        retrying = AsyncRetrying(self._sleep, enough, wait, retry_if_exception_type(Transient))
        try:
            return await retrying(self._attempt, request, reserved)
        except RetryError as error:
            self._failed_in_a_row += 1
            last = getattr(error.last_attempt.exception(), "reason", "")
            hopeless = not self.intake.bought or self._failed_in_a_row >= GIVE_UP_AFTER
            said = f"A call to {self.model.name} failed {len(timeouts)} times, last with: {last}."
        except Flagged as error:
            self._flagged += 1
            hopeless = self._flagged >= max(MOST_FLAGGED, self.intake.bought)
            said = f"{error} That makes {self._flagged}. They stay owed: try later, or reword the prompt."
        except BudgetError as error:
            raise BudgetError(f"{error}{self._costly_failure}") from None
        raise (CollectionError if hopeless else StillOwed)(said)

    async def _sync(self) -> None:
        """Replies that arrive in one turn of the loop share one wait for the disk."""
        self._next_sync = None
        self.log.sync()

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self.stop.wait(), seconds)
        except TimeoutError:
            return
        raise Stopping

    async def _attempt(self, request: Request, reserved: float) -> dict[str, Any]:
        await self.budget.reserve(reserved)
        cost = 0.0
        try:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await self._sleep(pause)
            if self.stop.is_set():
                raise Stopping
            cost, start = reserved, time.monotonic()  # unless the answer shows it to be less
            reply = await self.client.attempt(request.sent, records.where(request.address))
            cost = reserved if reply["cost"] is None else reply["cost"]
            if cost > reserved and self.budget.cap is not None:
                self.stop.set()  # before any call that waits for the budget can start
            return reply | {"seconds": round(time.monotonic() - start, 3)}
        except Blocked:
            return responses.blocked()
        except Transient as failure:
            cost = billed(self.client, failure, reserved)
            if cost:
                self._costly_failure = (
                    f" Failed attempts took a share of it, the last with: {failure.reason}."
                )
                self.intake.check_bill(failure.tokens or {"output": None}, cost, reserved)
            self._slow_down(failure)
            raise
        except (TurnedAway, Flagged):
            cost = 0
            raise
        finally:
            self.budget.settle(reserved, cost)

    def _slow_down(self, failure: Transient) -> None:
        """A rate limit pauses every worker, not only the one that met it."""
        pause = failure.retry_after
        if pause is None:
            pause = 4 * BACKOFF if failure.rate_limited else 0
        if pause > LONGEST_PAUSE:
            raise CollectionError(f"{self.model.name} asks for a wait of {pause / 3600:.1f} hours.")
        self._paused_until = max(self._paused_until, time.monotonic() + pause)


def billed(client: Client, failure: Transient, reserved: float) -> float:
    """What a failed attempt reports that it used; with no report, all that it may have."""
    cost = client.tariff.cost(failure.tokens) if failure.tokens else None
    return reserved * failure.billed if cost is None else cost
