"""The batch services of OpenAI and Anthropic. litellm makes each request, but cannot submit both."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from ..errors import CollectionError
from .client import Client
from .failures import Transient, TurnedAway, failure
from .responses import from_anthropic

CLOCKS = 86_400  # seconds by which ours and the provider's may differ
Body = dict[str, Any]


class Result(NamedTuple):
    """How one request ended. It has a `response` only with status 200."""

    name: str
    status: int | None
    response: Body


class Service(ABC):
    host: str
    path: str

    def __init__(self, client: Client) -> None:
        self.client, self.model = client, client.model
        self.base = (self.model.api_base or self.host).rstrip("/")
        asked = {"messages": [{"role": "user", "content": "."}], "prefill": None, "schema": None}
        headers = client.request(asked | {"settings": {"max_tokens": 1}})[1]
        self.headers = {
            name: value for name, value in headers.items() if name.lower() != "content-type"
        }

    def send(self, method: str, url: str, **content: Any) -> httpx.Response:
        """An error that is no `Transient` shows that the provider did nothing."""
        headers = self.headers | content.pop("headers", {})
        try:
            answer = httpx.request(method, url, headers=headers, timeout=600, **content)
        except httpx.HTTPError as error:
            reached = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            fault: Exception = Transient(self.client.scrub(repr(error)), reached)
        else:
            if answer.is_success:
                return answer
            said = self.client.scrub(answer.text)
            fault = failure(self.model, answer.status_code, said, "a batch", answer.headers)
            if answer.status_code == 404 or not isinstance(fault, Transient | TurnedAway):
                fault = TurnedAway(
                    f"The batch service of {self.model.name} answered {answer.status_code}: {said[:300]}"
                )
        raise fault

    @retry(
        retry=retry_if_exception_type(Transient),
        stop=stop_after_attempt(5),
        wait=wait_exponential(0.25),
        reraise=True,
    )
    def get(self, url: str, **params: Any) -> httpx.Response:
        return self.send("GET", url, params=params or None)

    def look(self, remote: str) -> Body:
        return dict(self.get(f"{self.base}{self.path}/{remote}").json())

    def lines(self, url: str) -> Iterator[Body]:
        return (json.loads(line) for line in self.get(url).content.splitlines() if line.strip())

    def listed(self, after: str, since: float) -> Iterator[Body]:
        """The account's batches, from the newest back to those made at `since`."""
        page: Body = {"has_more": True, "data": []}
        while page.get("has_more"):
            cursor = {after: page["data"][-1]["id"]} if page["data"] else {}
            page = self.get(self.base + self.path, limit=100, **cursor).json()
            for batch in page["data"]:
                made = batch["created_at"]
                if (
                    datetime.fromisoformat(made).timestamp() if isinstance(made, str) else made
                ) < since - CLOCKS:
                    return
                yield batch

    @abstractmethod
    def submit(self, token: str, bodies: Mapping[str, Body], headers: dict[str, str]) -> str:
        """Start a batch of these requests, by name, and give the provider's id for it."""

    @abstractmethod
    def candidates(self, token: str, size: int, since: float) -> list[str]:
        """The batches that may be the one whose id never reached us."""

    @abstractmethod
    def results(self, remote: str) -> list[Result] | None:
        """None while it runs. A result with no name is a fault of the whole batch."""


class OpenAI(Service):
    host, path = "https://api.openai.com/v1", "/batches"

    def submit(self, token: str, bodies: Mapping[str, Body], headers: dict[str, str]) -> str:
        endpoint = "/v1/chat/completions"
        lines = (
            json.dumps({"custom_id": name, "method": "POST", "url": endpoint, "body": body})
            for name, body in bodies.items()
        )
        upload = {"file": (f"llmgames-{token}.jsonl", "\n".join(lines).encode())}
        file = self.send(
            "POST", f"{self.base}/files", data={"purpose": "batch"}, files=upload
        ).json()
        batch = {"input_file_id": file["id"], "endpoint": endpoint, "completion_window": "24h"}
        return str(
            self.send(
                "POST", self.base + self.path, json=batch | {"metadata": {"llmgames": token}}
            ).json()["id"]
        )

    def candidates(self, token: str, size: int, since: float) -> list[str]:
        return [
            b["id"]
            for b in self.listed("after", since)
            if (b.get("metadata") or {}).get("llmgames") == token
        ]

    def results(self, remote: str) -> list[Result] | None:
        batch = self.look(remote)
        if batch["status"] not in ("completed", "expired", "cancelled", "failed"):
            return None
        found = [Result("", 400, batch.get("errors") or {})] * (batch["status"] == "failed")
        for file in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
            for line in self.lines(f"{self.base}/files/{file}/content"):
                answer = line.get("response") or {}
                found.append(
                    Result(
                        line["custom_id"],
                        answer.get("status_code"),
                        answer.get("body") or line.get("error") or {},
                    )
                )
        return found


class Anthropic(Service):
    host, path = "https://api.anthropic.com", "/v1/messages/batches"

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.base = self.base.removesuffix("/messages").removesuffix("/v1")

    def submit(self, token: str, bodies: Mapping[str, Body], headers: dict[str, str]) -> str:
        requests = [{"custom_id": name, "params": body} for name, body in bodies.items()]
        content = json.dumps({"requests": requests})
        return str(
            self.send("POST", self.base + self.path, content=content, headers=headers).json()["id"]
        )

    def candidates(self, token: str, size: int, since: float) -> list[str]:
        """A batch here carries no label, so only the names in its results will tell."""
        return [
            b["id"]
            for b in self.listed("after_id", since)
            if sum(b["request_counts"].values()) == size
        ]

    def results(self, remote: str) -> list[Result] | None:
        batch = self.look(remote)
        if batch["processing_status"] != "ended":
            return None
        url = batch.get("results_url") or ""
        # The key goes to no other host.
        url = url if url.startswith(f"{self.base}/") else f"{self.base}{self.path}/{remote}/results"
        return [self._result(line["custom_id"], line["result"]) for line in self.lines(url)]

    def _result(self, name: str, result: Body) -> Result:
        if result["type"] == "succeeded":
            return Result(name, 200, from_anthropic(result["message"]))
        return Result(name, 400 if "invalid_request" in str(result) else None, result)


def service(client: Client) -> Service:
    kinds: dict[str, type[Service]] = {"openai": OpenAI, "anthropic": Anthropic}
    if client.model.local or client.route not in kinds:
        raise CollectionError(
            f"Batches work for OpenAI and Anthropic. Collect {client.model.name} without one."
        )
    if client.tariff.tier:
        raise CollectionError(
            f"A batch has no service tier. Collect {client.model.name} without one."
        )
    return kinds[client.route](client)
