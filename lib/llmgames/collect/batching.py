"""Collecting by batch, in waves: take in what has finished, and submit what is owed."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from secrets import token_hex
from typing import Any

from ..errors import CollectionError
from ..models.client import on_the_wire
from ..models.model import Model
from ..play.keys import Request
from ..play.match import Job, models_in
from ..play.seats import Seat
from . import pending, records
from .account import ATTEMPTS, Account
from .budget import worst_case
from .courier import BatchTracker
from .losses import FIRST_REPLIES, begins_small

MOST_BYTES = 100_000_000  # in one batch
PATIENCE = 5, 3600  # seconds for which the service may fail: without `wait`, and with it
RETRY = (
    "Once that is mended, `llmgames batches --retry` lets batches ask again; live calls may now."
)
Requests = list[tuple[Seat, Request]]


class Batcher:
    """Each wave advances a repeated game by one round."""

    def __init__(self, jobs: Sequence[Job], account: Account) -> None:
        self.jobs, self.account = jobs, account
        self.tracker = BatchTracker(account, [model for job in jobs for model in models_in(job)])
        for model in self.tracker.models:
            records.claim_strays(model, account.log)
        self._wanted = self._lacking()
        for _, request in self._wanted.values():
            self.tracker.serving(request.model)  # refuses a provider with no batches
        self._set_aside: list[str] = []  # why designs are of no use

    def run(self, wait: bool) -> None:
        self.tracker.persist(lambda: self._step(wait), PATIENCE[wait])
        if self.tracker.open:
            return
        if self._set_aside:
            raise CollectionError(" ".join(dict.fromkeys(self._set_aside)))
        left = self._wanted.keys() - self.account.pending_keys
        reasons = [each.reason for each in self.account.attempts.values() if each.key in left]
        if reasons:
            raise CollectionError(
                f"Some requests have used up their attempts, the last with: {reasons[-1]}. {RETRY}"
            )

    def take_in(self, wait: bool) -> bool:
        """Take in what has finished, and submit nothing. True if some batch is still pending."""

        def look() -> bool:
            self.tracker.follow_all({key: seat for key, (seat, _) in self._wanted.items()})
            return not (wait and self.tracker.open)

        self.tracker.persist(look, PATIENCE[wait])
        return bool(self.tracker.open)

    def _step(self, wait: bool) -> bool:
        """True if there is nothing to wait for."""
        bought = self.account.bought
        try:
            self.tracker.follow_all({key: seat for key, (seat, _) in self._wanted.items()})
        finally:
            if self.account.bought > bought:
                self._wanted = self._lacking()
        for owed in self._sendable():
            while owed and (sent := self._submit(owed)):
                owed = owed[sent:]
        waiting = wait and self._wanted and self.tracker.open
        if waiting and self.account.bought > bought:
            print(self.account.statement(self.jobs), file=sys.stderr)
        return not waiting

    def _lacking(self) -> dict[str, tuple[Seat, Request]]:
        found: dict[str, tuple[Seat, Request]] = {}
        for match in (match for job in self.jobs for match in job):
            found |= {each.key: (seat, each) for seat, each in match.advance(self.account.log)}
            self.account.losses.add(match)
        return found

    def _sendable(self) -> list[Requests]:
        """For each model, the requests that may go now."""
        for attempt in self.account.attempts.values():
            if attempt.lasting and attempt.key in self._wanted:
                raise CollectionError(
                    f"Replies of {attempt.model} were paid for and cannot be used: "
                    f"{attempt.reason.rstrip('.')}. {RETRY}"
                )
        losses, taken, used = self.account.losses, self.account.pending_keys, self.account.used()
        unfinished = (job for job in self.jobs if not all(match.over for match in job))
        self._set_aside = list(filter(None, map(losses.reason, unfinished)))
        by_design: dict[tuple[str, str], Requests] = defaultdict(list)
        for seat, request in self._wanted.values():
            sides = (each for each in (seat.player, seat.rival) if isinstance(each, Model))
            if not any(losses.too_many(seat.design.logged_as, each) for each in sides):
                by_design[seat.design.logged_as, request.model.name].append((seat, request))
        by_model: dict[str, Requests] = defaultdict(list)
        for (design, name), owed in by_design.items():
            # A small first batch, from all over a large design, shows whether replies fit.
            if begins_small(losses.tally(design, name).decisions, len(owed)):
                owed = owed[:: len(owed) // FIRST_REPLIES][:FIRST_REPLIES]
            for seat, request in owed:
                if request.key not in taken and used[request.key] < ATTEMPTS:
                    by_model[name].append((seat, request))
        return list(by_model.values())

    def _submit(self, owed: Requests) -> int:
        """Submit one batch of the first requests that fit, and say how many did."""
        model: Model = owed[0][1].model
        provider = self.tracker.serving(model)
        queued = sum(len(b.requests) for b, _ in self.tracker.open if b.asked[0] == model.id)
        address = pending.account_of(model, model.revision)
        batch = pending.Batch(token_hex(8), address, time.time(), {})
        left, size = self.account.budget.left, 0
        bodies: dict[str, Any] = {}
        headers: dict[str, str] = {}
        for seat, request in owed[: max(0, model.batch_size - queued)]:
            reserved = provider.share * worst_case(provider.client.tariff, request.sent)
            if reserved and reserved > left:
                if bodies or self.tracker.open:
                    break
                raise self.account.budget.exceeded(reserved)
            body, needs = provider.client.request(request.sent)
            size += len(json.dumps(body))
            if bodies and (size > MOST_BYTES or needs != headers):
                break
            name, left, headers = batch.token + request.key[:48], left - reserved, needs
            bodies[name], record = body, records.asked(seat, request)
            record["wire"] = on_the_wire(body, request.sent["settings"])
            batch.requests[name] = {"record": record, "reserved": reserved}
        if bodies:
            self.tracker.submit(batch, provider, bodies, headers)
        return len(bodies)
