"""The reply fields of a record, from a chat completion in OpenAI's shape."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..errors import CollectionError
from .failures import Blocked, Transient

FINISHES = {"stop", "length", "content_filter", "tool_calls", "end_turn", "stop_sequence"}
FINISHES |= {"completed", "complete", "finished", "stop_token"}
FINISHES |= {"max_tokens", "refusal", "tool_use", "eos", "eos_token", "model_length", "safety"}
NO_SCHEMA = "schema_enforcement_failed"  # Anthropic disowns the text, so it is no move
ANTHROPIC_FINISHES = {"end_turn": "stop", "stop_sequence": "stop", "tool_use": "stop"}
ANTHROPIC_FINISHES |= {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
    NO_SCHEMA: "content_filter",
}


def read(
    response: Any, sent: Mapping[str, Any], name: str, scrub: Callable[[str], str]
) -> dict[str, Any]:
    """`response` is litellm's object, or the same as plain JSON."""
    tokens = read_usage(part(response, "usage"))
    if not (choices := part(response, "choices")):
        raise Transient("the reply had no choices", True, tokens)
    message, finish = part(choices[0], "message"), part(choices[0], "finish_reason") or "stop"
    own = part(choices[0], "provider_specific_fields", "native_finish_reason")
    native = own if finish == "stop" else finish
    if native and native.lower() not in FINISHES:
        raise Transient(f"the reply ended for the unknown reason {scrub(native)!r}", True, tokens)
    text = part(message, "content") or ""
    if refusal := part(message, "refusal") or part(message, "provider_specific_fields", "refusal"):
        text, finish = text or refusal, "refusal"
    logprobs = read_logprobs(part(choices[0], "logprobs", "content") or ())
    thought = part(message, "reasoning_content")
    if finish == "length" and not (text or thought or logprobs or tokens["output"]):
        raise Blocked("length")  # litellm made this reply up from an error, with its counts
    # A prefilled call asks for one token, which may be a space or the end of the text.
    if not text.strip() and finish not in ("length", "content_filter") and not sent["prefill"]:
        raise Transient("the reply was empty", True, tokens)
    if sent["settings"].get("logprobs") and not logprobs and text and finish in ("stop", "length"):
        raise CollectionError(
            f"{name} returned no log-probabilities. Sample its choices instead: use "
            'answer="json" in the design or for the model.'
        )
    if text and not tokens["output"]:
        tokens["output"] = None  # a count of 0 for some text is no count
    optional = {"host": part(response, "provider"), "tier": part(response, "service_tier")}
    optional["region"] = part(response, "usage", "inference_geo")
    optional["category"] = own if finish == "content_filter" else None
    return {
        "served": scrub(part(response, "model") or ""),
        **{field: scrub(value) for field, value in optional.items() if isinstance(value, str)},
        "text": scrub(text),
        "reasoning": scrub(thought or "") or None,
        "finish": finish,
        "logprobs": logprobs[:1] if logprobs and sent["prefill"] else logprobs,
        "tokens": tokens,
    }


def part(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
    return value


def read_usage(usage: Any) -> dict[str, Any]:
    """Servers count reasoning inside `completion_tokens`, or beside it. The larger reading is billed."""
    tokens_in, written, total = (
        whole(part(usage, f"{name}_tokens")) for name in ("prompt", "completion", "total")
    )
    reasoning = part(usage, "completion_tokens_details", "reasoning_tokens") or part(
        usage, "reasoning_tokens"
    )
    beside = whole(reasoning) if whole(reasoning) > written or not total else 0
    tokens_out = max(written + beside, total - tokens_in)
    tokens = {"input": tokens_in or None, "output": tokens_out if tokens_in or tokens_out else None}
    details = part(usage, "prompt_tokens_details")
    stored = part(usage, "cache_creation_input_tokens") or part(details, "cache_write_tokens")
    reused = part(usage, "cache_read_input_tokens") or part(details, "cached_tokens")
    cached = {"cache_written": whole(stored), "cache_read": min(tokens_in, whole(reused))}
    return tokens | {"reasoning": reasoning} | {k: n for k, n in cached.items() if n and tokens_in}


def whole(count: Any) -> int:
    return max(0, int(count)) if isinstance(count, int | float) and count == count else 0


def read_logprobs(positions: Any) -> list[dict[str, Any]] | None:
    """A token that its own list of alternatives lacks is added to it."""
    found = []
    for at in positions:
        token = part(at, "token")
        top = [[part(t, "token"), part(t, "logprob")] for t in part(at, "top_logprobs") or ()]
        if top and all(other != token for other, _ in top):
            top.append([token, part(at, "logprob")])
        found.append({"token": token, "top": top})
    return found if any(at["top"] for at in found) else None


def from_anthropic(message: Mapping[str, Any]) -> dict[str, Any]:
    """One of Anthropic's messages, live or from a batch, in OpenAI's shape."""
    blocks = message.get("content") or []
    usage = message.get("usage") or {}
    reason = message.get("stop_reason")
    if NO_SCHEMA in str(message.get("stop_details")):
        reason = NO_SCHEMA
    called = [json.dumps(block["input"]) for block in blocks if block["type"] == "tool_use"]
    text, thinking = ("".join(b.get(kind) or "" for b in blocks) for kind in ("text", "thinking"))
    said = {"content": called[0] if called else text, "reasoning_content": thinking}
    category = part(message, "stop_details", "category") or reason
    choice = {"message": said, "provider_specific_fields": {"native_finish_reason": category}}
    read_in = sum(
        usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_")
    )
    return {
        "model": message.get("model"),
        "service_tier": usage.get("speed"),
        "choices": [
            choice | {"finish_reason": ANTHROPIC_FINISHES.get(reason or "end_turn", reason)}
        ],
        "usage": {
            **usage,
            "prompt_tokens": read_in,
            "completion_tokens": usage.get("output_tokens"),
            "total_tokens": read_in + (usage.get("output_tokens") or 0),
            "reasoning_tokens": part(usage, "output_tokens_details", "thinking_tokens"),
        },
    }
