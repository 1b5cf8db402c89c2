"""What a provider's error means: try again, leave the draw owed, log a refusal, or stop."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ..errors import CollectionError
from .model import Model

NO_CREDIT = "The account for {name} is out of quota or credit. Top it up."
LASTING = {  # OpenAI calls a spend limit insufficient_quota too, so those come first
    r"(spend|usage)_limit_(reached|exceeded)|(api|workspace) usage limits|billing_hard_limit"
    r"|spending cap|key limit exceeded": (
        "The account or key for {name} has reached its spend limit, which more credit does not "
        "lift. Raise the limit with the provider, or wait until it is reset."
    ),
    r"insufficient_quota|credit.balance|billing_error|insufficient (credits|balance)"
    r"|prepayment credits": NO_CREDIT,
    r"quotaId\W+\w*PerDay": (
        "The daily quota of {name} is used up. Collect again tomorrow, or raise the quota."
    ),
    r"token_limit_exceeded": "The queue for batches of {name} is full. Lower its `batch_size`.",
    r"Request too large": (
        "One request to {name} is larger than its rate limit. Lower max_tokens, or raise the limit."
    ),
}
BLOCKED = re.compile(
    r"content_policy_violation|(?<='code': ')content_filter|Output blocked by content filtering"
)
CAP_REACHED = "max_tokens or model output limit was reached"
TOO_LONG = re.compile("ContextWindowExceededError|context_length_exceeded|prompt is too long")
FLAGGED = re.compile(r"invalid_prompt|Invalid prompt: ")
RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
BUSY = (429, 502, 503, 529)  # the provider has no room now, and does not charge


@dataclass
class Transient(Exception):
    """An attempt failed in a way that the next may not."""

    reason: str
    billed: bool  # the provider may have charged for it
    tokens: Mapping[str, Any] | None = None  # what it says that it used
    status: int | None = None  # as in HTTP, where 408 is a timeout
    retry_after: float | None = None

    @property
    def busy(self) -> bool:
        return self.status in BUSY

    def __str__(self) -> str:
        return self.reason


class TurnedAway(CollectionError):
    """The provider refused the call for good, and did not charge for it."""


class NotFound(TurnedAway):
    """The batch service has no such batch or file."""


class Overflow(CollectionError):
    """A prompt does not fit the model's context."""


class TooLong(TurnedAway, Overflow):
    """The provider says so."""


class Flagged(Exception):
    """A filter that is known to err turned the prompt away. That is no outcome, so it stays owed."""


@dataclass
class Blocked(Exception):
    """An error that is an outcome: a content filter's refusal, or a cap spent before any text."""

    finish: str = "content_filter"
    category: str | None = None  # in the provider's words

    @property
    def reply(self) -> dict[str, Any]:
        unknown = dict.fromkeys(("served", "reasoning", "logprobs", "cost"))
        tokens = dict.fromkeys(("input", "output", "reasoning"))
        category = {"category": self.category} if self.category else {}
        return unknown | {"text": "", "finish": self.finish, "tokens": tokens} | category


def failure(
    model: Model,
    status: int | None,
    details: str,
    where: str,
    headers: Mapping[str, str] | None = None,
) -> Exception:
    """`details` is all that the provider said, with no key in it."""
    name, said = model.name, " ".join(details.split())[:400]
    for pattern, cure in LASTING.items():
        if re.search(pattern, details, re.IGNORECASE):
            return TurnedAway(cure.format(name=name))
    if status == 402:
        return TurnedAway(NO_CREDIT.format(name=name))
    if TOO_LONG.search(details):
        return TooLong(f"In {where}, the prompt is too long for {name}. Shorten it.")
    if FLAGGED.search(details):
        return Flagged(
            f"The prompt filter of {name} turned away a request in {where} (invalid_prompt)."
        )
    blocked = BLOCKED.search(details)
    if blocked or "ContentPolicyViolationError" in details:
        return Blocked(category=blocked[0] if blocked else None)
    if CAP_REACHED in details:
        return Blocked("length")
    if status in (401, 403):
        return TurnedAway(f"The provider refused the key for {name}. Check it. ({said})")
    if status == 404:
        return TurnedAway(f"No model {model.id} is served. Check its id. ({said})")
    if status in (400, 413, 422):
        cure = "Lower its `top_logprobs`" if "top_logprobs" in details else "Check its settings"
        return TurnedAway(f"{name} refused a request in {where}. {cure}. ({said})")
    return Transient(said, status not in BUSY, None, status, retry_after(headers or {}, details))


def retry_after(headers: Mapping[str, str], details: str) -> float | None:
    """In seconds, from a header that holds a number or a date, or from Gemini's body."""
    delay = RETRY_DELAY.search(details)
    value = headers.get("retry-after") or headers.get("Retry-After") or (delay[1] if delay else "")
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
        except (TypeError, ValueError):
            return None
