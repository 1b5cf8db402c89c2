"""The one module that imports litellm: prices, checks before the first call, and one attempt."""

import logging
import os
import re
import warnings
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

os.environ.update(
    LITELLM_OFFLINE_MODE="True", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"
)

import litellm
import openai

from ..errors import CollectionError
from .model import Model
from .ollama import LocalServer
from .secrets import Scrubber, environment

litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)  # its messages may echo a key
warnings.filterwarnings("ignore", message="Pydantic serializer warnings")

NO_KEY = "none"
OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|credit balance|insufficient (credits|balance)", re.IGNORECASE
)
BLOCKED = re.compile(r"content_policy_violation|'code': 'content_filter'")
FINISHES = {"stop", "length", "content_filter", "tool_calls", "end_turn", "stop_sequence"}
FINISHES |= {"completed", "complete", "finished", "stop_token"}
FINISHES |= {"max_tokens", "refusal", "tool_use", "eos", "eos_token", "model_length", "safety"}


@dataclass
class Transient(Exception):
    """An attempt failed in a way that the next may not."""

    reason: str
    billed: bool  # the provider may have charged for it
    rate_limited: bool = False
    retry_after: float | None = None


def listing(model: Model) -> dict[str, Any]:
    """The model's entry in the price map that ships with litellm."""
    route, _, rest = model.id.partition("/")
    entry = litellm.model_cost.get(model.id) or litellm.model_cost.get(rest, {})
    fits = model.id in litellm.model_cost or entry.get("litellm_provider") == route
    return dict(entry) if fits else {}


def price(model: Model) -> tuple[float, float] | None:
    """USD per million tokens, (in, out); None when unknown, which is not free."""
    if model.price or model.local:
        return model.price or (0, 0)
    entry = listing(model)
    tier = "_priority" if model.params.get("service_tier") == "priority" else ""
    rates = [entry.get(f"{side}_cost_per_token{tier}") for side in ("input", "output")]
    if rates[0] is None or rates[1] is None:
        return None
    return 1e6 * rates[0], 1e6 * max(rates[1], entry.get("output_cost_per_reasoning_token") or 0)


class Client:
    """Calls to one model. Making one checks all that can be checked without a call."""

    def __init__(self, model: Model) -> None:
        self.model, self.price = model, price(model)
        self.local: LocalServer | None = None
        if model.retired and model.retired <= date.today():
            cure = f"Use {model.successor}" if model.successor else "Use another model"
            raise CollectionError(f"{model.name} was retired on {model.retired}. {cure} instead.")
        self._name, self._route = "", "openai"
        if not model.local:
            self._name, self._route = self._find_route()
        self._key = self._find_key()
        self.scrub = Scrubber(self._key, model.api_base)

    def _find_route(self) -> tuple[str, str]:
        try:
            name, route, *_ = litellm.get_llm_provider(self.model.id)
        except openai.OpenAIError:
            raise CollectionError(
                f"litellm knows no provider for {self.model.id!r}. Start the id with one, as in "
                "'anthropic/…', or with 'openai/' for an OpenAI-compatible server."
            ) from None
        return name, route

    def _find_key(self) -> str | None:
        """With `api_base`, only the key that the model names is sent, so no other can stray."""
        model, known = self.model, environment()
        if model.local or (model.api_base and not model.api_key_env):
            return NO_KEY
        names = [model.api_key_env]
        if not model.api_key_env:
            needs = litellm.validate_environment(model.id)["missing_keys"]
            usual = f"{self._route.upper()}_API_KEY"
            if usual not in known and not any(name.endswith("_API_KEY") for name in needs):
                return None  # the provider has another way to sign in, and litellm handles it
            names = [usual, *(name for name in needs if name.endswith("_API_KEY"))]
        for name in names:
            if name in known:
                return known[name]
        raise CollectionError(
            f"{model.name} needs a key: set {names[0]} in the environment or .env."
        )

    def check(self, sent: dict[str, Any]) -> None:
        """Refuse settings that litellm knows this model will not take."""
        if self.model.local:
            return
        settings = self._settings(sent)
        thinks = settings.get("thinking", {}).get("type", "disabled") != "disabled"
        thinks = thinks or settings.get("reasoning_effort", "none") != "none"
        if "claude" in self._name and thinks and settings.get("temperature", 1) != 1:
            raise CollectionError(
                f'{self.model.name} takes no temperature while thinking. Set temperature="refused".'
            )
        try:
            litellm.get_optional_params(self._name, custom_llm_provider=self._route, **settings)
        except litellm.UnsupportedParamsError as error:
            said = re.split(r"To drop|\n", str(error).rpartition("Error: ")[2])[0].strip(" .")
            raise CollectionError(
                f"{self.model.name} refuses a setting ({said}). Remove it from params, or mark the "
                'model: temperature="refused", seed=False, structure="object" or logprobs="none".'
            ) from None

    def _settings(self, sent: dict[str, Any]) -> dict[str, Any]:
        settings = {**sent["settings"], "drop_params": False}
        if sent["schema"]:
            schema = {"name": "decision", "strict": True, "schema": sent["schema"]}
            settings["response_format"] = {"type": "json_schema", "json_schema": schema}
        return deepcopy(settings)  # litellm edits schemas in place

    async def attempt(self, sent: dict[str, Any], where: str) -> dict[str, Any]:
        """One request and no more. The result holds a record's reply fields."""
        model, local, settings = self.model, self.local, self._settings(sent)
        messages = [dict(message) for message in sent["messages"]]
        if sent["prefill"] is not None:
            messages.append({"role": "assistant", "content": sent["prefill"]})
            if not local:  # how vLLM and SGLang are told to leave the last message open
                flags = {"continue_final_message": True, "add_generation_prompt": False}
                settings["extra_body"] = settings.get("extra_body", {}) | flags
        if local:  # Ollama would drop or cut messages in silence
            self._check_fits(
                sum(local.count_tokens(m["content"]) + 8 for m in messages), sent, where
            )
        try:
            response = await litellm.acompletion(
                model=f"openai/{local.tag}" if local else model.id,
                messages=messages,
                api_base=local.api_base if local else model.api_base,
                api_key=self._key,
                timeout=model.timeout,
                max_retries=0,
                num_retries=0,
                **settings,
            )
        except Exception as error:
            failure = self._failure(error, where)
        else:
            return self._read(response, sent, where)
        raise failure  # outside the handler, so that no traceback holds the original

    def _check_fits(self, tokens: int, sent: dict[str, Any], where: str) -> None:
        context, cap = self.model.context, sent["settings"]["max_tokens"]
        if context and tokens + cap > context:
            raise CollectionError(
                f"In {where}, a prompt of {tokens} tokens and a reply of up to {cap} would overflow "
                f"the context of {self.model.name} ({context}). Shorten it, or raise `context`."
            )

    def _failure(self, error: Exception, where: str) -> Exception:
        name, status = self.model.name, getattr(error, "status_code", None)
        said = " ".join(self.scrub(str(error)).split())[:400]
        details = f"{error} {getattr(error, 'body', '')}"
        if status == 402 or OUT_OF_CREDIT.search(details):
            return TurnedAway(f"The account for {name} is out of quota or credit. Top it up.")
        if isinstance(error, litellm.ContextWindowExceededError):
            return TurnedAway(f"In {where}, the prompt is too long for {name}. Shorten it.")
        if isinstance(error, litellm.ContentPolicyViolationError) or BLOCKED.search(details):
            return Blocked()
        if status in (401, 403):
            return TurnedAway(f"The provider refused the key for {name}. Check it. ({said})")
        if status == 404:
            return TurnedAway(f"No model {self.model.id} is served. Check its id. ({said})")
        if status == 429:
            return Transient(said, False, True, retry_after(error))
        if status in (400, 413, 422):
            return TurnedAway(f"{name} refused a request in {where}. Check its settings. ({said})")
        turned_away = status in (502, 503, 529)
        return Transient(said, not turned_away, retry_after=retry_after(error))

    def _read(self, response: Any, sent: dict[str, Any], where: str) -> dict[str, Any]:
        if not response.choices:
            raise Transient("the reply had no choices", True)
        choice, usage = response.choices[0], getattr(response, "usage", None)
        message, finish = choice.message, choice.finish_reason
        native = (getattr(choice, "provider_specific_fields", None) or {}).get(
            "native_finish_reason"
        )
        if native and finish == "stop" and native.lower() not in FINISHES:
            raise Transient(f"the reply ended for the unknown reason {self.scrub(native)!r}", True)
        text, extra = message.content or "", message.provider_specific_fields or {}
        if refusal := getattr(message, "refusal", None) or extra.get("refusal"):
            text, finish = text or refusal, "refusal"
        logprobs = read_logprobs(getattr(choice, "logprobs", None))
        # A prefilled call asks for one token, which may be a space or the end of the text.
        if not text.strip() and finish not in ("length", "content_filter") and not sent["prefill"]:
            raise Transient("the reply was empty", True)
        if (
            sent["settings"].get("logprobs")
            and not logprobs
            and text
            and finish in ("stop", "length")
        ):
            raise CollectionError(
                f"{self.model.name} returned no log-probabilities. Sample its choices instead: use "
                'answer="json" in the design or for the model.'
            )
        tokens_in = getattr(usage, "prompt_tokens", None) or None
        if self.model.context and (tokens_in or 0) >= self.model.context:
            self._check_fits(tokens_in or 0, sent, where)
        details = getattr(usage, "completion_tokens_details", None)
        return {
            "served": self.local.served if self.local else self.scrub(response.model or ""),
            "text": self.scrub(text),
            "reasoning": self.scrub(getattr(message, "reasoning_content", None) or "") or None,
            "finish": finish,
            "logprobs": logprobs[:1] if logprobs and sent["prefill"] else logprobs,
            "tokens": {
                "input": tokens_in,
                "output": getattr(usage, "completion_tokens", None) if tokens_in else None,
                "reasoning": getattr(details, "reasoning_tokens", None),
            },
        }


class TurnedAway(CollectionError):
    """The provider refused the call for good, and did not charge for it."""


class Blocked(Exception):
    """A content filter turned the request away, which is an outcome: `refused`."""


def read_logprobs(logprobs: Any) -> list[dict[str, Any]] | None:
    logprobs = logprobs.model_dump() if hasattr(logprobs, "model_dump") else logprobs
    found = [
        {
            "token": at["token"],
            "top": [[t["token"], t["logprob"]] for t in at["top_logprobs"] or ()],
        }
        for at in (logprobs or {}).get("content") or ()
    ]
    return found if any(at["top"] for at in found) else None


def retry_after(error: Exception) -> float | None:
    """Retry-After in seconds, whether it came as a number or a date."""
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = headers.get("retry-after") or headers.get("Retry-After")
    try:
        return max(0.0, float(value or ""))
    except ValueError:
        try:
            return max(
                0.0, (parsedate_to_datetime(value or "") - datetime.now(UTC)).total_seconds()
            )
        except (TypeError, ValueError):
            return None
