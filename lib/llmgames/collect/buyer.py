"""Buying one model's replies: each once, within the budget, and on disk before it is used."""

import asyncio
import time
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from tenacity import (
    AsyncRetrying,
    RetryError,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from ..errors import CollectionError
from ..models.client import Blocked, Client, Transient, TurnedAway
from ..play.keys import Request
from ..play.log import Log
from ..play.seats import Seat
from .budget import Budget, dollars, worst_case

ATTEMPTS = 10
BACKOFF = 0.25  # seconds; it doubles with each attempt
LONGEST_BACKOFF = 20
LONGEST_PAUSE = 3600  # a provider that asks for more has spent its quota
GIVE_UP_AFTER = 5  # requests in a row that use up their attempts
FIRST_REPLIES = 10  # of a design; if most are truncated, the run stops


class Stopping(Exception):
    """The run is ending, so no new call starts."""


class StillOwed(Exception):
    """One request used up its attempts. The others go on."""


@cache
def versions() -> dict[str, str]:
    return {package: version(package) for package in ("llmgames", "litellm")}


class Buyer:
    def __init__(self, client: Client, log: Log, budget: Budget, stop: asyncio.Event) -> None:
        self.client, self.model, self.log = client, client.model, log
        self.budget, self.stop = budget, stop
        self.bought = self._failed_in_a_row = 0
        self._slots = asyncio.Semaphore(self.model.concurrency)
        self._first_call = asyncio.Lock()
        self._in_flight: dict[str, asyncio.Task[None]] = {}
        self._next_sync: asyncio.Task[None] | None = None
        self._paused_until = 0.0
        self._first_finishes: dict[str, list[str]] = {}

    def buy(self, seat: Seat, request: Request) -> asyncio.Task[None]:
        """Identical requests for probabilities share one call."""
        if request.key not in self._in_flight:
            task = self._in_flight[request.key] = asyncio.create_task(self._buy(seat, request))
            task.add_done_callback(lambda _: self._in_flight.pop(request.key))
        return self._in_flight[request.key]

    async def _buy(self, seat: Seat, request: Request) -> None:
        try:
            if not self.bought:
                async with self._first_call:  # alone, so that a bad key costs one request
                    if not self.bought:
                        return await self._buy_and_log(seat, request)
            async with self._slots:
                await self._buy_and_log(seat, request)
        except (StillOwed, Stopping):
            raise
        except Exception:
            self.stop.set()
            raise

    async def _buy_and_log(self, seat: Seat, request: Request) -> None:
        retrying = AsyncRetrying(
            sleep=self._sleep,
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_random_exponential(BACKOFF, LONGEST_BACKOFF),
            retry=retry_if_exception_type(Transient),
        )
        try:
            reply: dict[str, Any] = await retrying(self._attempt, request)
        except RetryError as error:
            self._failed_in_a_row += 1
            last = getattr(error.last_attempt.exception(), "reason", "")
            hopeless = not self.bought or self._failed_in_a_row >= GIVE_UP_AFTER
            raise (CollectionError if hopeless else StillOwed)(
                f"A call to {self.model.name} failed {ATTEMPTS} times, last with: {last}."
            ) from None
        record = self._record(seat, request, reply)
        self.log.append(record)
        self._next_sync = self._next_sync or asyncio.create_task(self._sync())
        await self._next_sync
        self.bought, self._failed_in_a_row = self.bought + 1, 0
        if not self.log.index(record):
            before = self.log.served[self.model.id, self.model.revision]
            raise CollectionError(
                f"{self.model.name} is now served as {reply['served']}, but this log began with "
                f"{before}. Go on when that one is served again. A new id or `revision` starts "
                "afresh, and buys all of this model's replies again."
            )
        if not seat.format.weighs:
            self._watch_truncation(seat.design.name, reply["finish"])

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

    async def _attempt(self, request: Request) -> dict[str, Any]:
        price = self.client.price
        reserved = worst_case(price, request.sent)
        await self.budget.reserve(reserved)
        cost = 0.0
        try:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await self._sleep(pause)
            if self.stop.is_set():
                raise Stopping
            cost = reserved  # unless the answer shows it to be less
            address = request.address
            where = (
                f"design {address['design']}, cell {address['factors']}, round {address['round']}"
            )
            reply = await self.client.attempt(request.sent, where)
            reply["cost"] = dollars(price, reply["tokens"]["input"], reply["tokens"]["output"])
            cost = reserved if reply["cost"] is None else reply["cost"]
            return reply
        except Blocked:
            tokens = dict.fromkeys(("input", "output", "reasoning"))
            blank = dict.fromkeys(("served", "reasoning", "logprobs", "cost"))
            return blank | {"text": "", "finish": "content_filter", "tokens": tokens}
        except Transient as failure:
            cost = reserved if failure.billed else 0
            self._slow_down(failure)
            raise
        except TurnedAway:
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

    def _record(self, seat: Seat, request: Request, reply: dict[str, Any]) -> dict[str, Any]:
        return {
            "key": request.key,
            "address": request.address,
            "model": self.model.id,
            "revision": self.model.revision,
            "access": self.model.access,
            "answer": seat.format.name,
            "trials": seat.condition.trials,
            "sent": request.sent,
            **reply,
            "move": seat.move(reply["text"], reply["finish"]),
            "time": datetime.now(UTC).isoformat(timespec="microseconds"),
            "versions": versions() | (self.client.local.versions if self.client.local else {}),
        }

    def _watch_truncation(self, design: str, finish: str) -> None:
        finishes = self._first_finishes.setdefault(design, [])
        if len(finishes) < FIRST_REPLIES:
            finishes.append(finish)
            if finishes.count("length") > FIRST_REPLIES // 2:
                raise CollectionError(
                    f"Most of the first replies of {self.model.name} in design {design} were cut "
                    f"off at max_tokens={self.model.max_tokens}. Raise it for this model; the "
                    "replies that it gave under the old cap will then be asked for again."
                )
