"""The batch services of OpenAI and Anthropic. litellm makes each request, but cannot submit both."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import httpx

from ..errors import CollectionError
from .client import Client
from .failures import NotFound, Transient, TurnedAway, failure
from .responses import from_anthropic, part

CLOCKS = 86_400  # seconds by which ours and the provider's may differ
ANTHROPIC_ERRORS = {"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402}
ANTHROPIC_ERRORS |= {"permission_error": 403, "not_found_error": 404, "request_too_large": 413}
Body = dict[str, Any]


class Result(NamedTuple):
    """How one request ended. With status 200 the `response` is a reply, and otherwise the error."""

    status: int | None
    response: Body


class Ending(NamedTuple):
    """The results that could be read, by their requests' names."""

    results: dict[str, Result]
    rest: Result | None = None  # of all other requests, if the provider shows that they never ran
    cancelled: bool = False


@cache
def connections() -> httpx.Client:
    """None is kept open: one that went stale between two looks would leave a submission unsure."""
    return httpx.Client(timeout=600, limits=httpx.Limits(max_keepalive_connections=0))


class Service:
    """What the two have in common."""

    host: str
    path: str
    kept: int  # days after which the provider deletes results
    labels: bool  # whether a batch carries our token, and so is known before it ends

    def __init__(self, client: Client, share: float) -> None:
        """A reply costs this `share` of the live price."""
        self.client, self.model, self.share = client, client.model, share
        self.base = (self.model.address or self.host).rstrip("/")
        asked = {"messages": [{"role": "user", "content": "."}], "prefill": None, "schema": None}
        headers = client.request(asked | {"settings": {"max_tokens": 1}})[1]
        self.headers = {
            name: value for name, value in headers.items() if name.lower() != "content-type"
        }

    def send(self, method: str, url: str, **content: Any) -> httpx.Response:
        """After a `Transient` that is `billed`, the provider may have acted. Else it has not."""
        headers = self.headers | content.pop("headers", {})
        try:
            answer = connections().request(method, url, headers=headers, **content)
        except httpx.HTTPError as error:
            reached = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            fault: Exception = Transient(self.client.scrub(repr(error)), reached)
        else:
            if answer.is_success:
                return answer
            status, said = answer.status_code, self.client.scrub(answer.text)
            fault = failure(self.model, status, said, "a batch", answer.headers)
            if status >= 500 and not isinstance(fault, Transient):
                fault = Transient(said[:300], True)
            elif isinstance(fault, Transient):
                fault.billed = status != 429
            if status in (404, 405, 410) or not isinstance(fault, Transient | TurnedAway):
                fault = NotFound(
                    f"The batch service of {self.model.name} answered {status} ({said[:300]})."
                )
        raise fault

    def ask(self, method: str, url: str, field: str, **content: Any) -> Body:
        """The answer, as an object that has this `field`. A gateway may send a page instead."""
        answer = self.send(method, url, **content)
        with suppress(ValueError):
            if part(answer.json(), field) is not None:
                return dict(answer.json())
        raise Transient(f"it answered {self.client.scrub(answer.text)[:100]!r}", True)

    def read(self, url: str, result: Callable[[Body], Result]) -> dict[str, Result]:
        """A file that is not there yet has no results, and a damaged line costs only its own."""
        found = {}
        with suppress(NotFound):
            for line in self.send("GET", url).content.splitlines():
                with suppress(ValueError, KeyError, TypeError, AttributeError):
                    content = json.loads(line)
                    found[content["custom_id"]] = result(content)
        return found

    def listed(self, after: str, since: float) -> Iterator[Body]:
        """The account's batches, from the newest back to those made at `since`."""
        page: Body = {"has_more": True, "data": []}
        while page.get("has_more"):
            cursor = {after: page["data"][-1]["id"]} if page["data"] else {}
            page = self.ask("GET", self.base + self.path, "data", params={"limit": 100, **cursor})
            for batch in page["data"]:
                made = batch["created_at"]
                if isinstance(made, str):
                    made = datetime.fromisoformat(made).timestamp()
                if made < since - CLOCKS:
                    return
                yield batch

    def start(self, content: Body, headers: dict[str, str]) -> str:
        """Make the batch that was prepared, and give the provider's id for it."""
        headers = {name.lower(): value for name, value in headers.items() if "-beta" in name}
        headers["content-type"] = "application/json"
        url, body = self.base + self.path, json.dumps(content)
        return str(self.ask("POST", url, "id", content=body, headers=headers)["id"])

    def cancel(self, remote: str) -> None:
        self.send("POST", f"{self.base}{self.path}/{remote}/cancel")


class OpenAI(Service):
    host, path, kept, labels = "https://api.openai.com/v1", "/batches", 30, True

    def prepare(self, token: str, bodies: Mapping[str, Body]) -> Body:
        """What `start` takes for these requests, by name. Nothing here can be billed."""
        endpoint = "/v1/chat/completions"
        lines = (
            json.dumps({"custom_id": name, "method": "POST", "url": endpoint, "body": body})
            for name, body in bodies.items()
        )
        upload = {"file": (f"llmgames-{token}.jsonl", "\n".join(lines).encode())}
        file = self.ask("POST", f"{self.base}/files", "id", data={"purpose": "batch"}, files=upload)
        batch = {"input_file_id": file["id"], "endpoint": endpoint, "completion_window": "24h"}
        return batch | {"metadata": {"llmgames": token}}

    def candidates(self, token: str, size: int, since: float) -> list[str]:
        """The batches that may be the one whose id never reached us."""
        listed = self.listed("after", since)
        return [batch["id"] for batch in listed if part(batch, "metadata", "llmgames") == token]

    def ending(self, remote: str) -> Ending | None:
        """None while it runs."""
        batch = self.ask("GET", f"{self.base}{self.path}/{remote}", "status")
        status, results = batch["status"], dict[str, Result]()
        if status not in ("completed", "expired", "cancelled", "failed"):
            return None
        for file in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
            results |= self.read(f"{self.base}/files/{file}/content", self.result)
        counts = batch.get("request_counts") or {}
        replies = sum(result.status == 200 for result in results.values())
        whole = replies == counts.get("completed")
        whole = whole and len(results) - replies >= counts.get("failed", 0)
        rest = None
        if status == "failed" and replies >= counts.get("completed", 0):
            rest = Result(400, batch.get("errors") or {})
        elif status != "completed" and whole:
            rest = Result(None, {"error": f"batch_{status}"})
        return Ending(results, rest, status == "cancelled")

    def result(self, line: Body) -> Result:
        body = part(line, "response", "body") or line["error"]
        return Result(part(line, "response", "status_code"), {**body})


class Anthropic(Service):
    host, path, kept, labels = "https://api.anthropic.com", "/v1/messages/batches", 29, False

    def __init__(self, client: Client, share: float) -> None:
        super().__init__(client, share)
        self.base = self.base.removesuffix("/messages").removesuffix("/v1")

    def prepare(self, token: str, bodies: Mapping[str, Body]) -> Body:
        return {"requests": [{"custom_id": name, "params": body} for name, body in bodies.items()]}

    def candidates(self, token: str, size: int, since: float) -> list[str]:
        """Those of its size. Only the names in their results will tell."""
        listed = self.listed("after_id", since)
        return [batch["id"] for batch in listed if sum(batch["request_counts"].values()) == size]

    def ending(self, remote: str) -> Ending | None:
        batch = self.ask("GET", f"{self.base}{self.path}/{remote}", "processing_status")
        if batch["processing_status"] != "ended":
            return None
        url = batch.get("results_url") or ""
        # The key goes to no other host.
        url = url if url.startswith(f"{self.base}/") else f"{self.base}{self.path}/{remote}/results"
        cancelled = batch.get("cancel_initiated_at") or part(batch, "request_counts", "canceled")
        return Ending(self.read(url, self.result), cancelled=bool(cancelled))

    def result(self, line: Body) -> Result:
        result = line["result"]
        if result["type"] == "succeeded":
            return Result(200, from_anthropic(result["message"]))
        kind = part(result, "error", "error", "type") or part(result, "error", "type")
        return Result(ANTHROPIC_ERRORS.get(kind), result)


Provider = OpenAI | Anthropic


def service(client: Client) -> Provider:
    if (share := client.tariff.batch_share) is None:
        raise CollectionError(
            "Batches work for OpenAI and Anthropic, at no special service tier. Collect "
            f"{client.model.name} without --batch."
        )
    return OpenAI(client, share) if client.route == "openai" else Anthropic(client, share)
