"""The mock server, with the batch services of OpenAI and Anthropic as their guides describe them."""

import json
import random
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from mock_server import Handler, Raw, Seen, Server, completion, message


@dataclass
class Batch:
    id: str
    requests: dict  # bodies by custom_id
    metadata: dict | None  # None for Anthropic
    made: float = field(default_factory=time.time)
    results: list | None = None  # (custom_id, reply), where no reply means that it expired


class BatchServer(Server):
    """A batch ends when it is first looked at, unless `held`. Results come in any order."""

    def __init__(self):
        super().__init__(BatchHandler)
        self.files, self.batches, self.billed = {}, {}, []
        self.held, self.expiring, self.chance = False, 0, random.Random(0)
        self.on_create = lambda batch: None  # may return the response in place of the usual one

    def create(self, requests, metadata):
        batch = Batch(f"batch_{len(self.batches)}", requests, metadata)
        self.batches[batch.id] = batch
        return self.on_create(batch) or Raw(200, self.describe(batch))

    def end(self, batch):
        if batch.results is None and not self.held:
            results = [(name, self.reply(batch, body)) for name, body in batch.requests.items()]
            self.chance.shuffle(results)
            batch.results = results
        return batch

    def reply(self, batch, body):
        if self.chance.random() < self.expiring:
            return None
        reply = self.answer(seen := Seen(body, {}, "", 0))
        if isinstance(reply, str):
            reply = (
                message(reply) if batch.metadata is None else completion(reply, model=body["model"])
            )
        self.billed += [seen] * (reply.status == 200)
        return reply

    def describe(self, batch):
        ended = batch.results is not None
        if batch.metadata is None:
            return {
                "id": batch.id,
                "created_at": datetime.fromtimestamp(batch.made, UTC).isoformat(),
                "processing_status": "ended" if ended else "in_progress",
                "request_counts": {"succeeded" if ended else "processing": len(batch.requests)},
                "results_url": f"{self.url}/v1/messages/batches/{batch.id}/results"
                if ended
                else None,
            }
        expired = ended and any(reply is None for _, reply in batch.results)
        status = "expired" if expired else "completed" if ended else "in_progress"
        files = {
            f"{kind}_file_id": f"{kind}-{batch.id}" if ended else None
            for kind in ("output", "error")
        }
        return {
            "id": batch.id,
            "created_at": int(batch.made),
            "status": status,
            "metadata": batch.metadata,
            **files,
        }


def openai_line(name, reply):
    if reply is None:
        return {"custom_id": name, "response": None, "error": {"code": "batch_expired"}}
    return {
        "custom_id": name,
        "response": {"status_code": reply.status, "body": reply.body},
        "error": None,
    }


def anthropic_line(name, reply):
    result = {"type": "expired"}
    if reply:
        result = (
            {"type": "succeeded", "message": reply.body}
            if reply.status == 200
            else {"type": "errored", "error": reply.body}
        )
    return {"custom_id": name, "result": result}


def jsonl(lines):
    return Raw(200, "".join(json.dumps(line) + "\n" for line in lines).encode())


class BatchHandler(Handler):
    def do_POST(self):
        if not self.path.endswith(("/files", "/batches")):
            return super().do_POST()
        content, server = self.rfile.read(int(self.headers["content-length"])), self.server
        if self.path == "/v1/files":
            assert b'name="purpose"\r\n\r\nbatch' in content
            lines = [json.loads(line) for line in content.splitlines() if line.startswith(b"{")]
            server.files[name := f"file_{len(server.files)}"] = {
                line["custom_id"]: line["body"] for line in lines
            }
            return self.send(Raw(200, {"id": name}))
        body = json.loads(content)
        if self.path == "/v1/batches":
            return self.send(server.create(server.files[body["input_file_id"]], body["metadata"]))
        assert self.headers["anthropic-version"] and all(
            len(r["custom_id"]) <= 64 for r in body["requests"]
        )
        return self.send(
            server.create({r["custom_id"]: r["params"] for r in body["requests"]}, None)
        )

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        *_, before, last = url.path.split("/")
        if last == "batches":
            names, query = list(server.batches)[::-1], parse_qs(url.query)
            after = query.get("after") or query.get("after_id")
            names = names[names.index(after[0]) + 1 :] if after else names
            page = [server.describe(server.batches[name]) for name in names[:2]]
            return self.send(Raw(200, {"data": page, "has_more": len(names) > 2}))
        if last == "results":
            return self.send(
                jsonl(anthropic_line(*result) for result in server.batches[before].results)
            )
        if last == "content":
            kind, _, name = before.partition("-")
            good = kind == "output"
            own = (
                r for r in server.batches[name].results if bool(r[1] and r[1].status == 200) == good
            )
            return self.send(jsonl(openai_line(*result) for result in own))
        found = server.batches.get(last)
        return self.send(Raw(200, server.describe(server.end(found))) if found else Raw(404, {}))
