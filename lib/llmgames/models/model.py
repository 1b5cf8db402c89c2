"""A model, and what it accepts. A default that reaches log keys never changes."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError, check_names
from . import weights
from .listing import listing, thinks_unasked
from .secrets import environment

Format = Literal["tags", "json", "probabilities"]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PARAMS = (
    "extra_body",
    "frequency_penalty",
    "logit_bias",
    "presence_penalty",
    "reasoning_effort",
    "service_tier",
    "stop",
    "thinking",
    "top_k",
    "top_p",
    "verbosity",
)
LOCAL = "local/", weights.PULLED, weights.GGUF
GATEWAYS = {  # the variables that redirect a provider's calls, in litellm's order
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
}
ROOM = 32768  # tokens for a reply and its reasoning
SLOWEST = 15  # tokens a second that the default timeout allows for
MANAGED = re.compile(r"model|messages|n|seed|temperature|max_\w*tokens|.*(key|auth|secret).*")
REASONS = re.compile(
    r"(^|/)o\d|gpt-[5-9]|-r1|reason|think|qwen3|gemini-(2\.5|[3-9])", re.IGNORECASE
)


class Model(BaseModel):
    """A language model. "The roster", in docs/collecting.md, explains the further settings.

    id: litellm's name for it, or for Ollama `pulled/NAME`, `gguf/FILE` or `local/ORG/REPO`.
    name: what tables call it. revision: any tag that sets one version's replies apart.
    max_tokens: the cap on a reply, reasoning included.
    params: what else is sent, such as `reasoning_effort` or `top_p`.
    answer: a format in place of the designs', or a map such as {"tags": "json"}.
    concurrency: the calls that are made at once.
    api_base, api_key_env: your own server, and the variable that holds its key.
    price: US dollars for a million tokens, in and out, in place of the listed ones.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = Field(min_length=1)
    name: str
    revision: str | None = None
    max_tokens: int = Field(gt=0)
    params: dict[str, Any] = {}
    answer: Format | dict[Format, Format] | None = None
    concurrency: int = Field(default=16, ge=1, le=1024)
    api_base: str | None = Field(default=None, pattern="^https?://", repr=False)
    api_key_env: str | None = None
    price: tuple[Price, Price] | None = None
    price_from: dict[date, tuple[Price, Price]] = {}
    served_as: str | None = None
    most_unusable: float = Field(default=0.5, ge=0, le=1)
    temperature: Literal["honoured", "refused", "ignored"] = "honoured"
    logprobs: Literal["prefill", "reply", "none"]
    structure: Literal["schema", "object", "none"] = "schema"
    seed: bool
    context: int | None = Field(default=None, gt=0)
    max_steps: int | None = Field(default=None, gt=0)
    timeout: float = Field(gt=0)
    reserve_tokens: int | None = Field(default=None, gt=0)
    top_logprobs: int = Field(default=20, ge=1, le=20)
    thinking_tokens: int = Field(default=0, ge=0)
    batch_share: float | None = Field(default=None, gt=0, le=1)
    batch_size: int = Field(default=50_000, ge=1, le=50_000)
    weights: str | None = Field(default=None, repr=False)
    retired: date | None = None
    successor: str | None = None
    family: str | None = None
    size: float | None = None
    shipped: bool = False
    control: bool = False  # a negative control: known to be unable to play

    def __init__(
        self,
        id: str,
        name: str | None = None,
        revision: str | None = None,
        max_tokens: int | None = None,
        params: dict[str, Any] | None = None,
        answer: str | dict[str, str] | None = None,
        concurrency: int = 16,
        api_base: str | None = None,
        api_key_env: str | None = None,
        price: tuple[float, float] | None = None,
        **traits: Any,
    ) -> None:
        given = {"id": id, "name": name, "revision": revision, "max_tokens": max_tokens, **traits}
        given |= {"params": params, "answer": answer, "concurrency": concurrency, "price": price}
        given |= {"api_base": api_base, "api_key_env": api_key_env}
        check_names("setting", traits, type(self).model_fields, f"model {id}")
        try:
            settings = {key: value for key, value in given.items() if value is not None}
            settings |= local_weights(str(id), settings)
            super().__init__(**defaults(settings["id"], params, max_tokens) | settings)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"Model {name or id}: {fault['loc'][0]}: {fault['msg']}.") from None
        self._check()

    def _check(self) -> None:
        check_names("parameter", self.params, PARAMS, f"the params of {self.name}")
        if managed := list(filter(MANAGED.fullmatch, self.params.get("extra_body", ()))):
            raise InputError(
                f"{self.name}: remove {managed[0]!r} from extra_body. The design and the model's own "
                "settings decide it, and a key belongs in the environment."
            )
        if self.api_key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise InputError(
                f"{self.name}: api_key_env is the name of an environment variable, in capitals. "
                "Put the key itself in .env."
            )
        if self.name.startswith("script:"):
            raise InputError(f"Names like {self.name!r} are kept for scripts. Choose another.")

    def answers(self, asked: str) -> str:
        """The format in which it answers a design that asks for this one."""
        mapped = self.answer.get(asked) if isinstance(self.answer, dict) else self.answer  # type: ignore[call-overload]
        return mapped or asked

    @property
    def local(self) -> bool:
        return self.id.startswith(LOCAL)

    @property
    def thinks(self) -> bool:
        """Whether it reasons before it answers: by its settings, litellm's map or its name."""
        effort, thinking = self.params.get("reasoning_effort"), str(self.params.get("thinking"))
        if effort == "none" or "disabled" in thinking:
            return "gemini-3" in self.id or bool(listing(self.id).get("thinking_always_on"))
        return thinks_unasked(self.id) or reasons(self.id, self.params)

    @property
    def heeds_temperature(self) -> bool:
        """By its own setting, or litellm's map. DeepSeek ignores temperature while it thinks."""
        if self.temperature != "honoured" or self.local:
            return self.temperature == "honoured"
        ignores = route_of(self.id) == "deepseek" and self.thinks
        return not ignores and bool(listing(self.id).get("supports_sampling_params", True))

    def adapted(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A request's settings as its server gets them. The log's keys are of the originals."""
        if not self.heeds_temperature:
            settings = {name: value for name, value in settings.items() if name != "temperature"}
        if "top_logprobs" in settings:
            return {**settings, "top_logprobs": min(settings["top_logprobs"], self.top_logprobs)}
        return {**settings, "max_tokens": settings["max_tokens"] + self.thinking_tokens}

    @property
    def most_output(self) -> int:
        return max(self.max_tokens + self.thinking_tokens, self.reserve_tokens or 0)

    @property
    def address(self) -> str | None:
        """Where its calls go, live or by batch, if not to the provider's own host."""
        known = {} if self.api_base else environment()
        names = GATEWAYS.get(route_of(self.id), ())
        return next((known[name] for name in names if name in known), self.api_base)

    @property
    def nearby(self) -> bool:
        return urlsplit(self.api_base or "").hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def imported(self) -> bool:
        """Whether it stands for decisions from a user's file, and so cannot be asked."""
        return self.id.startswith("imported/")

    @property
    def identity(self) -> str:
        """What tells this model from others in addresses: never its name or URL."""
        return f"{self.id}@{self.revision}" if self.revision else self.id

    @property
    def access(self) -> str:
        if self.local:
            return "local Ollama"
        if self.imported:
            return "imported"
        return "own endpoint" if self.api_base else "provider API"

    @property
    def may_charge(self) -> bool:
        """With no known price: a provider charges, and so may a distant server that wants a key."""
        if not self.api_base:
            return not self.local
        return bool(self.api_key_env) and not self.nearby


def local_weights(id: str, given: dict[str, Any]) -> dict[str, Any]:
    """A GGUF goes by its file's name, wherever it lies. Its hash, or a pulled model's, is the revision."""
    if id.startswith(weights.PULLED):
        name = id.removeprefix(weights.PULLED)
        return {"revision": given.get("revision") or weights.pulled_digest(name)}
    if not id.startswith(weights.GGUF):
        return {}
    source = given.get("weights") or id.removeprefix(weights.GGUF)
    found = {"id": weights.GGUF + re.split(r"[/\\]", id)[-1], "weights": source}
    return found | {"revision": given.get("revision") or weights.gguf_hash(source)}


def reasons(id: str, params: object) -> bool:
    return bool(REASONS.search(id) or re.search("thinking|reasoning", str(params)))


def route_of(id: str) -> str:
    if "/" in id:
        return id.partition("/")[0]
    return "anthropic" if id.startswith("claude") else "openai"


def defaults(id: str, params: object, max_tokens: object = None) -> dict[str, Any]:
    local, route = id.startswith(LOCAL), route_of(id)
    cap = 1024 if local else ROOM if reasons(id, params) else 4096
    room = 0
    if not local and max_tokens is None and cap < ROOM and thinks_unasked(id):
        room = max(0, min(ROOM, (listing(id).get("max_output_tokens") or 0) // 2) - cap)
    no_logprobs = route in ("anthropic", "mistral", "deepinfra", "ollama_chat") or "claude" in id
    found = {
        "name": id.rpartition("/")[2],
        "max_tokens": cap,
        "timeout": max(600, (max_tokens if isinstance(max_tokens, int) else cap + room) / SLOWEST),
        "thinking_tokens": room,
        "logprobs": "prefill" if local else "none" if no_logprobs else "reply",
        "seed": local or (route in ("openai", "hosted_vllm", "mistral") and "claude" not in id),
        "context": 4096 if id.startswith("local/") else 8192 if local else None,
    }
    thinks = reasons(id, params) or re.search("gpt-oss|magistral|qwq", id, re.IGNORECASE)
    if local and thinks and max_tokens is None:
        found |= {"thinking_tokens": 7168, "context": 12288, "timeout": 3600}
    return found
