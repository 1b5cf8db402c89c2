"""A request and its reply as a record of the log, and the checks that each new one must pass."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from ..answers.parsing import OVERFLOW
from ..errors import CollectionError
from ..models.failures import Blocked, Overflow
from ..models.model import Model
from ..play.keys import Request
from ..play.log import Log, identity
from ..play.log_files import Record
from ..play.seats import Seat
from .account import Account

SIBLINGS = {"mini", "nano", "lite", "pro", "turbo"}  # words that make a name another model's


@cache
def versions() -> dict[str, str]:
    return {package: version(package) for package in ("llmgames", "litellm")}


def asked(seat: Seat, request: Request) -> Record:
    """The fields that are known before the call."""
    model, settings = request.model, request.sent["settings"]
    adapted = {k: value for k, value in model.adapted(settings).items() if value != settings[k]}
    return {
        "key": request.key,
        "address": request.address,
        "model": model.id,
        "revision": model.revision,
        "access": model.access,
        "answer": seat.format.name,
        "trials": seat.condition.trials,
        "sent": request.sent,
        **({"adapted": adapted} if adapted else {}),
        **({"swollen": True} if request.swollen else {}),
    }


@contextmanager
def asking(question: Record) -> Iterator[str]:
    """Gives its place, in words. Where one player's text made it too long, only its match ends."""
    address = question["address"]
    try:
        yield f"design {address['design']}, cell {address['factors']}, round {address['round']}"
    except Overflow:
        if question.get("swollen"):
            raise Blocked(OVERFLOW) from None
        raise


def answered(
    question: Record, reply: Mapping[str, Any], seat: Seat | None, reserved: float = 0
) -> Record:
    """A reply whose cost is unknown keeps what was `reserved` for it."""
    move = move_in(reply, seat) if seat else None
    time = datetime.now(UTC).isoformat(timespec="microseconds")
    held = {"reserved": reserved} if reserved and reply["cost"] is None else {}
    return {**question, **reply, **held, "move": move, "time": time, "versions": versions()}


def move_in(reply: Mapping[str, Any], seat: Seat) -> Any:
    """None if a user's parser or game fails on it. The reply is logged first, and play then says why."""
    try:
        move = seat.move(reply["text"], reply["finish"])
        return json.loads(json.dumps(move, default=np.generic.item))
    except Exception:
        return None


def write(record: Record, model: Model, account: Account) -> None:
    """A reply under a name that is not the model's is paid for, so it is kept, as a stray."""
    log, served = account.log, record["served"]
    account.budget.spent += record["cost"] or record.get("reserved", 0)
    if served != log.served.get(identity(record)) and not answers_to(model, served):
        record["stray"] = True
    log.append(record)


def claim_strays(model: Model, log: Log) -> None:
    """Log again, as the model's own, the strays whose name it has since been given."""
    who = model.id, model.revision
    for stray in log.strays.pop(who, ()):
        served, record = stray["served"], {k: v for k, v in stray.items() if k != "stray"}
        named = answers_to(model, served) and log.served.get(who, served) == served
        if named and not log.get(record["key"]):
            log.append(record)
            log.index(record)


def take(record: Record, model: Model, account: Account, reserved: float) -> None:
    """Put a record that was written to use, and stop the run at a bad sign."""
    account.budget.replies += 1
    log, who, served = account.log, identity(record), record["served"]
    hosts = set(log.hosts[who])
    usable = log.index(record)
    if not usable and who in log.served:
        raise CollectionError(
            f"{model.name} is now served as {served}, but this log began with "
            f"{log.served[who]}. Go on when that one is served again. A new id or "
            "`revision` starts afresh, and buys all of this model's replies again."
        )
    if not answers_to(model, served):
        said = (
            f"{model.id} is served as {served}. If that is the model you mean, give it "
            f'served_as = "{served}" in the roster; what it has answered then counts.'
        )
        if not usable:
            raise CollectionError(said)
        warnings.warn(said, stacklevel=1)  # the log already rests on that name
    if hosts and log.hosts[who] != hosts:
        warnings.warn(
            f"{model.name} now comes from the host {record['host']}, after {', '.join(sorted(hosts))}. "
            "Their replies are pooled. Pin one in params.extra_body.provider.",
            stacklevel=1,
        )
    account.budget.check_bill(model, reserved, record)


def answers_to(model: Model, served: str | None) -> bool:
    """Whether the served name is the model's, give or take a maker's name, a date or a build."""
    if model.local or not served or served == model.served_as:
        return True
    names = (name.rpartition("/")[2].lower().removesuffix("latest") for name in (model.id, served))
    shorter, longer = sorted((re.findall(r"\d+|[^\W\d_]+", name) for name in names), key=len)
    more = len(longer) - len(shorter)
    if longer[: len(shorter)] != shorter:
        return longer[more:] == shorter and not SIBLINGS & {*longer[:more]}
    rest = longer[len(shorter) :]
    version = rest and len(rest[0]) <= 2 and rest[0] != "v"  # gpt-5.4 or gpt-4o, for gpt-5 or gpt-4
    return not SIBLINGS & {*rest} and (not version or model.id.endswith("latest"))
