"""The one module that imports litellm: checks before the first call, and one attempt."""

import asyncio
import json
import logging
import os
import re
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

os.environ.update(
    LITELLM_OFFLINE_MODE="True", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"
)

import litellm
import openai

from ..errors import CollectionError
from . import prices, responses
from .failures import Flagged, Overflow, Transient, TurnedAway, failure
from .model import Model
from .ollama import LocalServer
from .secrets import Scrubber, cloud_settings, environment

litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)  # its messages may echo a key
warnings.filterwarnings("ignore", message="Pydantic serializer warnings|.*`ReadOnly` qualifier")

TENANTS = {  # OpenAI's headers, and the variables that fill them
    "OpenAI-Organization": ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID"),
    "OpenAI-Project": ("OPENAI_PROJECT_ID",),
}
NO_KEY = "none"
NEVER_CONNECTED = re.compile(
    r"ConnectionRefusedError|ClientConnector\w*Error|gaierror|ConnectTimeout"
)
SETTING = re.compile(  # the names, in any provider's request, of what shapes a reply
    r"thinking\w*|reasoning\w*|effort|temperature|top_?[pk]|max\w*tokens|\w*logprobs|\w*penalty"
    r"|stop(_?sequences)?|verbosity",
    re.IGNORECASE,
)
SETTING_GROUPS = "extra_body output_config generationConfig inferenceConfig options".split()
SETTING_GROUPS += ["additionalModelRequestFields"]


def on_the_wire(body: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` settings as the request's `body` has them. litellm renames and rewrites some."""
    found = {k: v for k, v in given.items() if k != "seed" and not SETTING.fullmatch(k)}
    for group in body, *(body.get(name) or {} for name in SETTING_GROUPS):
        found |= {k: v for k, v in group.items() if SETTING.fullmatch(k) and v is not None}
    return found


class Client:
    """Calls to one model. Making one checks all that can be checked without a call."""

    def __init__(self, model: Model, flex: bool = False) -> None:
        self.model, self.tariff, self.flex = model, prices.Tariff(model), flex
        self.price, self._address = self.tariff.price(), model.address
        self.local: LocalServer | None = None
        if flex and not self.tariff.flex_share:
            cure = "Use --batch to pay half" if self.tariff.batch_share else "Collect it without"
            if self.tariff.batch_share and model.api_base:
                cure += ", if its server takes batches"
            why = "asks for a tier of its own" if self.tariff.tier else "has none in litellm's map"
            raise CollectionError(f"--flex needs a flex tier, and {model.name} {why}. {cure}.")
        self._name, self.route = ("", "openai") if model.local else self._find_route()
        cloud = {} if model.local or model.api_base else cloud_settings(self.route)
        os.environ.update(cloud)  # litellm reads these from nowhere else
        self._key = self._find_key()
        self.scrub = Scrubber(self._key, self._address, cloud)
        self._headers = self._find_tenant() if self.route == "openai" else {}
        self._mapped: dict[str, dict[str, Any]] = {}

    def _find_route(self) -> tuple[str, str]:
        try:
            name, route, *_ = litellm.get_llm_provider(self.model.id)
        except openai.OpenAIError:
            raise CollectionError(
                f"litellm knows no provider for {self.model.id!r}. Start the id with one, as in "
                "'anthropic/…', or with 'openai/' for an OpenAI-compatible server."
            ) from None
        return name, route

    def _find_tenant(self) -> dict[str, str]:
        """OpenAI's own client sends the environment's to any server. Those of .env stay with it."""
        known = dict(os.environ) if self.model.api_base or self.model.local else environment()
        pairs = [(header, name) for header, names in TENANTS.items() for name in reversed(names)]
        return {header: known[name] for header, name in pairs if known.get(name)}

    def _find_key(self) -> str | None:
        """With `api_base`, only the key that the model names is sent, so no other can stray."""
        model, known = self.model, environment()
        if model.local or (model.api_base and not model.api_key_env):
            return NO_KEY
        names = [model.api_key_env]
        if not model.api_key_env:
            needs = litellm.validate_environment(model.id)["missing_keys"]
            usual = f"{self.route.upper()}_API_KEY"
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
        """Refuse a retired model, and settings that litellm knows this model will not take."""
        model = self.model
        if model.retired and model.retired <= prices.today():
            cure = f"Use {model.successor}" if model.successor else "Use another model"
            raise CollectionError(f"{model.name} was retired on {model.retired}. {cure} instead.")
        if model.local:
            return
        settings = self._settings(sent)
        thinks = settings.get("thinking", {}).get("type", "disabled") != "disabled"
        thinks = thinks or settings.get("reasoning_effort", "none") != "none"
        if "claude" in self._name and thinks and settings.get("temperature", 1) != 1:
            raise CollectionError(
                f'{self.model.name} takes no temperature while thinking. Set temperature="refused".'
            )
        if self.route == "deepseek" and sent["schema"] and not self.model.api_base:
            raise CollectionError(f'{self.model.name} takes no schema. Set structure="object".')
        try:
            litellm.get_optional_params(self._name, custom_llm_provider=self.route, **settings)
        except litellm.UnsupportedParamsError as error:
            said = re.split(r"To drop|\n", str(error).rpartition("Error: ")[2])[0].strip(" .")
            raise CollectionError(
                f"{self.model.name} refuses a setting ({said}). Remove it from params, or mark the "
                'model: temperature="refused", seed=False, structure="object" or logprobs="none".'
            ) from None

    def _settings(self, sent: dict[str, Any]) -> dict[str, Any]:
        settings = {**self.model.adapted(sent["settings"]), "drop_params": False}
        if self.flex:
            settings["service_tier"] = "flex"
        if sent["schema"]:
            schema = {"name": "decision", "strict": True, "schema": sent["schema"]}
            settings["response_format"] = {"type": "json_schema", "json_schema": schema}
        if sent.get("prefill") is not None and not self.model.local:
            # For vLLM and SGLang.
            flags = {"continue_final_message": True, "add_generation_prompt": False}
            settings["extra_body"] = settings.get("extra_body", {}) | flags
        return deepcopy(settings)  # litellm edits schemas in place

    def request(self, sent: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        """The body and headers that litellm would send for a live call, for a batch to carry."""
        settings, messages = self._settings(sent), messages_of(sent)
        seed = {"seed": settings.pop("seed")} if "seed" in settings else {}
        if (shared := json.dumps(settings)) not in self._mapped:
            self._mapped[shared] = litellm.get_optional_params(
                self._name, custom_llm_provider=self.route, **settings
            )
        params = deepcopy(self._mapped[shared]) | seed
        extra = params.pop("extra_body", None) or {}
        config = litellm.ProviderConfigManager.get_provider_chat_config(
            self._name, litellm.LlmProviders(self.route)
        )
        headers = config.validate_environment(
            {}, self._name, messages, params, {}, api_key=self._key
        )
        body = config.transform_request(self._name, messages, params, {}, headers)
        return {
            name: value for name, value in body.items() if name not in ("stream", "json_mode")
        } | extra, headers | self._headers

    async def attempt(
        self, sent: dict[str, Any], where: str, sending: Callable[..., None] | None = None
    ) -> dict[str, Any]:
        """One request and no more. The result holds a record's reply fields.

        `sending` is called with `wire=`, the settings in the request as it leaves.
        """
        model, local, messages = self.model, self.local, messages_of(sent)
        if local:  # Ollama would drop or cut messages in silence
            if sent["prefill"] is not None and not local.prefills:
                raise CollectionError(
                    f'The template of {model.name} allows no prefill. Set logprobs = "reply" for it.'
                )
            room = (model.context or 0) - model.adapted(sent["settings"])["max_tokens"]
            self._check_fits(await local.count_tokens(messages, room), sent, where)
        limit, heard = model.timeout * (2 if self.flex else 1), dict[str, Any]()

        def listen(call: dict[str, Any]) -> None:
            heard.update(call)
            if sending and call["log_event_type"] == "pre_api_call":
                body = call["additional_args"]["complete_input_dict"]
                body = json.loads(body) if isinstance(body, str | bytes) else body
                sending(wire=on_the_wire(body, sent["settings"]))

        try:
            async with asyncio.timeout(limit):  # litellm's own starts again with each byte
                response = await litellm.acompletion(
                    model=f"openai/{local.tag}" if local else model.id,
                    messages=messages,
                    api_base=f"{local.address}/v1" if local else self._address,
                    api_key=self._key,
                    timeout=limit + 1,
                    max_retries=0,
                    num_retries=0,
                    logger_fn=listen,
                    extra_headers=self._headers or None,
                    **self._settings(sent),
                )
        except TimeoutError:
            said = f"no whole reply within timeout={limit:g} seconds"
            fault: Exception = Transient(said, billed=True, status=408)
        except Exception as error:
            fault = self._failure(error, where)
        else:
            if self.route == "anthropic":  # litellm drops a stop reason that it does not know
                response = responses.from_anthropic(json.loads(heard["original_response"]))
            return self.read(response, sent, where)
        raise fault  # outside the handler, so that no traceback holds the original

    def read(self, response: Any, sent: dict[str, Any], where: str) -> dict[str, Any]:
        reply = responses.read(response, sent, self.model.name, self.scrub)
        if self.model.context and (tokens := reply["tokens"]["input"] or 0) >= self.model.context:
            self._check_fits(tokens, sent, where)
        reply["cost"] = self.tariff.cost(reply)
        return reply | ({"served": self.local.served} if self.local else {})

    def failed_cost(self, fault: BaseException, reserved: float) -> float:
        """What a failed attempt reports that it used; with no report, all that it may have."""
        if isinstance(fault, TurnedAway | Flagged):
            return 0
        if not isinstance(fault, Transient):
            return reserved
        cost = self.tariff.cost({"tokens": fault.tokens}) if fault.tokens else None
        return reserved * fault.billed if cost is None else cost

    def _check_fits(self, tokens: int, sent: dict[str, Any], where: str) -> None:
        context, cap = self.model.context, self.model.adapted(sent["settings"])["max_tokens"]
        if context and tokens + cap > context:
            raise Overflow(
                f"In {where}, a prompt of up to {tokens} tokens and a reply of up to {cap} would overflow "
                f"the context of {self.model.name} ({context}). Shorten it, or raise `context`."
            )

    def _failure(self, error: Exception, where: str) -> Exception:
        causes: list[BaseException] = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        if any(NEVER_CONNECTED.match(type(cause).__name__) for cause in causes):
            return Transient("the server could not be reached, or refused the connection", False)
        status = getattr(error, "provider_status_code", None) or getattr(error, "status_code", None)
        bodies = " ".join(str(getattr(cause, "body", None) or "") for cause in causes)
        details = self.scrub(f"{error} {type(error).__name__} {bodies}")
        return failure(
            self.model, status, details, where, getattr(error, "litellm_response_headers", None)
        )


def messages_of(sent: dict[str, Any]) -> list[dict[str, str]]:
    messages = [dict(message) for message in sent["messages"]]
    if sent["prefill"] is not None:
        messages.append({"role": "assistant", "content": sent["prefill"]})
    return messages
