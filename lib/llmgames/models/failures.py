"""What a provider's error means: try again, leave the draw owed, log a refusal, or stop."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ..errors import CollectionError
from .model import Model

LASTING = {
    r"insufficient_quota|credit balance|insufficient (credits|balance)": (
        "The account for {name} is out of quota or credit. Top it up."
    ),
    r"spend_limit_reached|(api|workspace) usage limits|billing_hard_limit": (
        "The account for {name} has reached its spend limit. Raise it."
    ),
    r"quotaId\W+\w*PerDay": (
        "The daily quota of {name} is used up. Collect again tomorrow, or raise the quota."
    ),
    r"Request too large": (
        "One request to {name} is larger than its rate limit. Lower max_tokens, or raise the limit."
    ),
}
BLOCKED = re.compile(r"content_policy_violation|'code': 'content_filter'")
FLAGGED = re.compile(r"invalid_prompt|Invalid prompt: ")
RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
UNBILLED = (502, 503, 529)


@dataclass
class Transient(Exception):
    """An attempt failed in a way that the next may not."""

    reason: str
    billed: bool  # the provider may have charged for it
    tokens: Mapping[str, Any] | None = None  # what it says that it used
    rate_limited: bool = False
    retry_after: float | None = None
    timed_out: bool = False


class TurnedAway(CollectionError):
    """The provider refused the call for good, and did not charge for it."""


class Flagged(Exception):
    """A filter that is known to err turned the prompt away. That is no outcome, so it stays owed."""


class Blocked(Exception):
    """A content filter turned the request away, which is an outcome: `refused`."""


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
        if status == 402 or re.search(pattern, details, re.IGNORECASE):
            return TurnedAway(cure.format(name=name))
    if "ContextWindowExceededError" in details:
        return TurnedAway(f"In {where}, the prompt is too long for {name}. Shorten it.")
    if FLAGGED.search(details):
        return Flagged(
            f"The prompt filter of {name} turned away a request in {where} (invalid_prompt)."
        )
    if "ContentPolicyViolationError" in details or BLOCKED.search(details):
        return Blocked()
    if status in (401, 403):
        return TurnedAway(f"The provider refused the key for {name}. Check it. ({said})")
    if status == 404:
        return TurnedAway(f"No model {model.id} is served. Check its id. ({said})")
    if status in (400, 413, 422):
        return TurnedAway(f"{name} refused a request in {where}. Check its settings. ({said})")
    billed = status not in (429, *UNBILLED)
    return Transient(
        said, billed, None, status == 429, retry_after(headers or {}, details), status == 408
    )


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
