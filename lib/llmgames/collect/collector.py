"""Collecting: plays unfinished matches side by side, buying what each next round lacks."""

import asyncio
import gc
import sys
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from random import Random
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ..errors import InputError
from ..models import ollama
from ..models.model import Model
from ..play.match import Job, Match, models_in, owed, seats_in
from .account import Account
from .budget import Budget, Overbilled
from .buyer import Buyer, SetAside, Stopping
from .losses import FIRST_REPLIES

if TYPE_CHECKING:
    from ..models.client import Client


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    """One loop in a thread of its own, since a kernel's loop is already running."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llmgames", daemon=True).start()
    return loop


def admitted(jobs: Sequence[Job], budget: Budget, flex: bool) -> dict[str, "Client"]:
    """A client for each model, by name. All that can be refused is, before the first dollar."""
    from ..models.client import Client  # litellm is imported only once something is owed

    clients: dict[str, Client] = {}
    for seat in (seat for job in jobs for seat in seats_in(job)):
        model = seat.player
        if not isinstance(model, Model):
            continue
        if model.name not in clients:
            clients[model.name] = Client(model, flex)
            if model.local:
                ollama.check(model)
        client = clients[model.name]
        if client.model != model:
            raise InputError(
                f"Two different models are called {model.name}. Give one another name."
            )
        seed = {"seed": 0} if seat.seeded else {}
        seat.check_before_buying()
        client.check({"settings": seat.settings | seed, "schema": seat.schema})
        budget.admit(model, client.price)
    return clients


class Servers(ExitStack):
    """The local servers that are running."""

    models: Sequence[Model] = ()


@contextmanager
def seldom_gc() -> Iterator[None]:
    """Each full search for garbage visits all of litellm, and those took a tenth of a call's CPU."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], 50_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class Collector:
    def __init__(self, jobs: Sequence[Job], account: Account, clients: dict[str, "Client"]) -> None:
        self.jobs, self.log, self.pending = jobs, account.log, account.pending_keys
        self.stop, self.progress, self.losses = asyncio.Event(), 0, account.losses
        self.buyers = {name: Buyer(each, account, self.stop) for name, each in clients.items()}
        self.failures: list[BaseException] = []
        self.setbacks: list[SetAside] = []

    def run(self, shared: Servers | None = None, tick: Callable[[], None] | None = None) -> None:
        """One of many short runs has `shared` servers. With `tick`, the caller draws the bar."""
        self.tick, total = tick, owed(self.jobs, self.log).total()
        pace = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10  # seconds
        shown = {"mininterval": pace, "disable": bool(shared or tick)}
        reasons = []
        with (
            tqdm(total=total, unit=" decisions", smoothing=0.05, **shown) as self.bar,
            nullcontext(shared) if shared else Servers() as servers,
        ):
            for job in self.jobs:
                models = models_in(job)
                if (local := [model for model in models if model.local]) != servers.models:
                    servers.close()
                    servers.models = local
                    for model in local:
                        server = servers.enter_context(ollama.serve(model))
                        self.buyers[model.name].client.local = server
                self.bar.set_description(f"{job[0].design.name}, {job[0].lineup.player.name}")
                if reason := self._finish(job, models):
                    reasons.append(reason)
        if self.setbacks:
            reasons.append(f"{len(self.setbacks)} calls were set aside. {self.setbacks[-1]}")
        if reasons:
            raise SetAside(" ".join(dict.fromkeys(reasons)))

    def _finish(self, job: Job, models: list[Model]) -> str | None:
        """Says why, if the job is of no use.

        Refusals come sooner than answers, so that is judged only once all calls have landed.
        """
        queue = deque(job if any(model.local for model in models) else trial_by_trial(job))
        while not self.stop.is_set() and any(match.advance(self.log) for match in queue):
            if reason := self.losses.reason(job):
                return reason
            self._await(self._play_all(queue, models))
            if self.failures:
                raise max(self.failures, key=lambda failure: isinstance(failure, Overbilled))
        return None

    @seldom_gc()
    def _await(self, work: Coroutine[Any, Any, None]) -> None:
        """Block until `work` ends. An interrupt lets calls in flight land; a second drops them."""
        future = asyncio.run_coroutine_threadsafe(work, event_loop())
        try:
            self._watch(future)
        except KeyboardInterrupt:
            event_loop().call_soon_threadsafe(self.stop.set)
            self.bar.write("Logging the calls in flight. Interrupt again to drop them.", sys.stderr)
            try:
                self._watch(future)
            finally:
                future.cancel()
            raise
        future.result()

    def _watch(self, future: Future[None]) -> None:
        """The bar is drawn from the caller's thread, so that a notebook shows it in the right cell."""
        while True:
            done = wait([future], 0.2).done
            self.bar.update(min(self.progress, self.bar.total) - self.bar.n)
            if self.tick:
                self.tick()
            if done:
                return

    async def _play_all(self, queue: deque[Match], models: list[Model]) -> None:
        await asyncio.gather(*(self._work(queue, models) for _ in range(workers(queue[0], models))))

    async def _work(self, queue: deque[Match], models: list[Model]) -> None:
        while queue and not self.stop.is_set():
            if any(self.losses.too_many(queue[0].design.logged_as, model) for model in models):
                return
            try:
                await self._play(queue.popleft())
            except Exception as error:  # a script or game of the user's; others' calls still land
                self.failures.append(error)
                self.stop.set()

    async def _play(self, match: Match) -> None:
        left = len(match.ahead())
        while True:
            lacking = match.advance(self.log)
            self.losses.add(match)
            before, left = left, len(match.ahead())
            self.progress += before - left
            calls = [
                self.buyers[request.model.name].buy(seat, request)
                for seat, request in lacking
                if request.key not in self.pending and not self.stop.is_set()
            ]
            errors = list(filter(None, await asyncio.gather(*calls, return_exceptions=True)))
            self.setbacks += [error for error in errors if isinstance(error, SetAside)]
            self.failures += [e for e in errors if not isinstance(e, SetAside | Stopping)]
            if errors or not calls:
                return


def trial_by_trial(job: Job) -> Job:
    """Every cell's first trial, then its second, so that the first replies stand for the design."""
    cells = list(dict.fromkeys(match.lineup for match in job))
    if len(cells) > FIRST_REPLIES:
        Random(0).shuffle(cells)
    places = {cell: place for place, cell in enumerate(cells)}
    return sorted(job, key=lambda match: (match.trial, places[match.lineup]))


def workers(match: Match, models: list[Model]) -> int:
    """Matches in flight. On a local server few is fastest: each seat keeps its cached prompt."""
    if any(model.local for model in models):
        writes = match.design.rounds == 1 and not match.weighed
        return min(ollama.SLOTS if writes else 1, *(m.concurrency for m in models))
    return max(model.concurrency for model in models)
