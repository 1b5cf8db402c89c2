"""The life of a batch: submitting it, following it, and taking it in or giving it up."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from ..errors import CollectionError, InputError
from ..models.batches import Ending, Provider, Result, service
from ..models.client import Client
from ..models.failures import Blocked, Flagged, NotFound, Transient, TurnedAway, failure
from ..models.model import Model
from ..play.seats import Seat
from . import pending, records
from .account import ATTEMPTS, Account, Attempt
from .budget import money
from .losses import FIRST_REPLIES
from .pending import Batch, State

POLL = 1.0, 60.0  # seconds between looks: at first, and at most
GRACE = 120  # seconds in which a submission that was cut off may still appear
LATE = 60  # seconds for which we look again for the results that an ended batch lacks
PAID_ATTEMPT = 4  # its weight among a request's ATTEMPTS, so that a third is the last


class Cancelled(CollectionError):
    """Somebody cancelled a batch, so the run submits no more."""


class BatchTracker:
    """Follows the pending batches of `models`, whatever their design or revision."""

    def __init__(self, account: Account, models: Sequence[Model]) -> None:
        self.account, self.models = account, models
        self._services: dict[int, Provider] = {}

    def serving(self, model: Model) -> Provider:
        if id(model) not in self._services:
            self._services[id(model)] = service(Client(model))
        return self._services[id(model)]

    def model_of(self, batch: Batch) -> Model | None:
        """The model at the batch's own address; failing that, one of its id at another."""
        alike = [model for model in self.models if model.id == batch.asked[0]]
        return min(alike, key=lambda model: moved(batch, model), default=None)

    @property
    def open(self) -> list[tuple[Batch, Model]]:
        pairs = [(batch, self.model_of(batch)) for batch in self.account.batches.values()]
        return [(batch, model) for batch, model in pairs if model]

    def persist(self, done: Callable[[], bool], patience: float) -> None:
        """Call `done` until it is true. The service may fail for `patience` seconds on end."""
        pause, last_answer = POLL[0], time.time()
        while True:
            bought, asked = self.account.bought, 0.0
            try:
                if done():
                    return
                last_answer = time.time()
            except Transient as fault:
                asked = fault.retry_after or 0
                if time.time() + asked > last_answer + patience:
                    raise CollectionError(
                        f"The batch service failed: {fault.reason}. Nothing is lost: try later."
                    ) from None
            if self.account.bought > bought:
                pause = POLL[0]
            time.sleep(max(pause, asked))
            pause = min(2 * pause, POLL[1])

    def submit(
        self, batch: Batch, provider: Provider, bodies: Mapping[str, Any], headers: dict[str, str]
    ) -> None:
        content = provider.prepare(batch.token, bodies)
        self._enter(batch, State.UNSURE)
        try:
            batch.remote = provider.start(content, headers)
        except (TurnedAway, Transient) as fault:
            if isinstance(fault, Transient) and fault.billed:
                self._enter(batch, State.UNSURE)  # its grace starts now
            else:
                self._release(batch)
            raise
        self._enter(batch, State.RUNNING)

    def follow_all(self, seats: Mapping[str, Seat]) -> None:
        """One batch's fault keeps no other's replies out. `seats` are by their requests' keys."""
        faults: list[Exception] = []
        for batch, model in self.open:
            try:
                self.follow(batch, model, seats)
            except (CollectionError, Transient) as fault:
                faults.append(fault)
        if faults:
            raise min(faults, key=lambda f: (isinstance(f, Transient), isinstance(f, Cancelled)))

    def follow(self, batch: Batch, model: Model, seats: Mapping[str, Seat]) -> None:
        """Look once, and take in what there is."""
        if batch.state == State.WRITTEN:
            self._release(batch)
            return
        provider = self.serving(model)
        try:
            ending = provider.ending(batch.remote) if batch.remote else self._find(batch, provider)
        except TurnedAway as fault:
            gone = isinstance(fault, NotFound)
            raise stuck(batch, provider, f"cannot be fetched. {fault}", gone) from None
        if ending is None:
            return
        self._take_in(batch, provider, ending, seats)
        if batch.requests and time.time() > batch.since + LATE:
            lacking = f"{len(batch.requests):,} of its results are missing or damaged"
            raise stuck(batch, provider, f"has ended, but {lacking}.", gone=True)

    def cancel(self) -> None:
        """Ask for each running batch to be stopped. One that has just ended refuses."""
        for batch, model in self.open:
            if batch.remote and batch.state == State.RUNNING:
                with suppress(TurnedAway):
                    self.serving(model).cancel(batch.remote)

    def give_up(self, batch: Batch) -> None:
        """After a last look, count what it still holds as spent, and leave those requests owed."""
        with suppress(CollectionError, Transient):
            if model := self.model_of(batch):
                self.follow(batch, model, {})
                if batch.requests and batch.state == State.RUNNING:
                    raise InputError(f"Batch {batch.token} is running. Use --cancel to stop it.")
        for name, request in batch.requests.items():
            if not self.account.log.get(request["record"]["key"]):
                held = request["reserved"]
                self.account.note(Attempt.at(name, request["record"], "given up", held, 0))
        if batch.requests:
            self._release(batch)

    def _enter(self, batch: Batch, state: State) -> None:
        batch.state, batch.since = state, time.time()
        self.account.keep(batch)

    def _release(self, batch: Batch) -> None:
        batch.requests = {}
        self.account.keep(batch)

    def _find(self, batch: Batch, provider: Provider) -> Ending | None:
        """How a batch ended whose id never reached us. One that never arrived has cost nothing."""
        claimed = {*batch.others, *(each.remote for each in self.account.batches.values())}
        doubtful: list[Ending | None] = []
        for remote in provider.candidates(batch.token, len(batch.requests), batch.made):
            if remote in claimed:
                continue
            ending = provider.ending(remote)
            names = list(ending.results) if ending else []
            if provider.labels or any(name.startswith(batch.token) for name in names):
                batch.remote = remote
                self._enter(batch, State.RUNNING)
                return ending
            if names:
                batch.others.append(remote)
                self.account.keep(batch)
            else:
                doubtful.append(ending)
        if doubtful:
            return None if None in doubtful else Ending({})
        if moved(batch, provider.model):
            raise NotFound("It is not at the present address.")
        if time.time() < batch.since + GRACE:
            return None
        return Ending({}, rest=Result(None, {"error": "its submission never arrived"}))

    def _take_in(
        self, batch: Batch, provider: Provider, ending: Ending, seats: Mapping[str, Seat]
    ) -> None:
        """Log each result as a reply or a failed attempt, and only then raise a reason to stop."""
        account, size, unanswered = self.account, len(batch.requests), 0
        faults: list[CollectionError] = []
        paid_for: list[Attempt] = []
        for name, request in list(batch.requests.items()):
            if (result := ending.results.get(name, ending.rest)) is None:
                continue
            key = request["record"]["key"]
            # An earlier run may have come this far, and been stopped before it changed the file.
            logged = account.log.batches_with(key) & {batch.remote, batch.token}
            taken = logged or name in account.attempts
            if not taken and (result.status == 200 or not account.log.get(key)):
                try:
                    self._take(batch, provider, name, result, seats.get(key))
                except CollectionError as fault:
                    faults.append(fault)
            if result.status == 200 and name in account.attempts:
                paid_for.append(account.attempts[name])
            del batch.requests[name]
            unanswered += result.status != 200
        if ending.cancelled and unanswered:
            faults.append(Cancelled(f"Batch {batch.token} was cancelled, so no more is submitted."))
        if len(paid_for) > max(size, FIRST_REPLIES) // 2:
            for attempt in paid_for:
                account.note(attempt._replace(lasting=True))
        if batch.state != State.ENDED:
            batch.state, batch.since = State.ENDED, time.time()
        account.keep(batch)
        if faults:
            raise faults[0]

    def _take(
        self, batch: Batch, provider: Provider, name: str, result: Result, seat: Seat | None
    ) -> None:
        account, client, share = self.account, provider.client, provider.share
        question, reserved = batch.requests[name]["record"], batch.requests[name]["reserved"]
        paid = result.status == 200
        try:
            with records.asking(question) as where:
                if not paid:
                    said = client.scrub(str(result.response))
                    raise failure(client.model, result.status or 503, said, where)
                reply = client.read(
                    result.response | {"service_tier": None}, question["sent"], where
                )
        except Blocked as outcome:
            reply = outcome.reply
        except (Transient, Flagged, CollectionError) as fault:
            usd = share * client.failed_cost(fault, reserved / share) if paid else 0
            weight = PAID_ATTEMPT if paid or isinstance(fault, Flagged) else 1
            attempt = Attempt.at(name, question, str(fault), usd, weight)
            account.charge(attempt._replace(lasting=paid and isinstance(fault, CollectionError)))
            if isinstance(fault, CollectionError):
                raise
            return
        cost = client.tariff.cost(reply, batched=batch.day)
        reply |= {"cost": cost and share * cost, "batch": batch.remote}
        record = records.answered(question, reply, seat, reserved)
        records.write(record, client.model, account)
        try:
            records.take(record, client.model, account, reserved)
        except CollectionError as fault:
            if not account.log.get(question["key"]):  # the log has its cost, but cannot use it
                attempt = Attempt.at(name, question, str(fault), 0, ATTEMPTS)
                account.note(attempt._replace(lasting=True))
            raise


def moved(batch: Batch, model: Model) -> bool:
    return batch.account != pending.account_of(model, batch.asked[1])


def stuck(batch: Batch, provider: Provider, cause: str, gone: bool) -> CollectionError:
    """Giving up is offered only for results that may be `gone`, and not for a refused key."""
    cure = "Mend that, and collect again with --batch"
    if moved(batch, provider.model):
        cure = "It was sent to another api_base: restore that one"
    elif gone:
        cure = "Collect with --batch later, with the key that submitted it, to look again"
    last_resort = f" Only if they never come, run `llmgames batches --give-up {batch.token}`."
    return CollectionError(
        f"Batch {batch.token} of {provider.model.name} {cause} The {money(batch.reserved)} that it "
        f"holds counts as spent. {cure}. The provider deletes results after {provider.kept} days, "
        f"so fetch them before {batch.day + timedelta(provider.kept)}.{last_resort if gone else ''}"
    )
