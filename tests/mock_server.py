"""A server on loopback that speaks the OpenAI and Anthropic protocols, and keeps what it is sent."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import llmgames as lg


@dataclass
class Raw:
    """An HTTP response, given in full."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Drip(Raw):
    """A response that arrives a byte at a time."""


@dataclass
class Seen:
    body: dict
    headers: dict
    path: str
    time: float

    @property
    def prompt(self):
        """All the text that the model was shown."""
        parts = [self.body.get("system", ""), *(m["content"] for m in self.body["messages"])]
        return "\n".join(p if isinstance(p, str) else p[0]["text"] for p in parts).strip()


def completion(text, finish="stop", model="mock", tokens=(20, 5), logprobs=None, **message):
    choice = {"index": 0, "finish_reason": finish, "logprobs": logprobs}
    choice["message"] = {"role": "assistant", "content": text, **message}
    usage = {
        "prompt_tokens": tokens[0],
        "completion_tokens": tokens[1],
        "total_tokens": sum(tokens),
    }
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": model, "usage": usage}
    return Raw(200, body | {"choices": [choice]})


def message(text, stop="end_turn", thinking=None):
    content = [{"type": "thinking", "thinking": thinking, "signature": "s"}] if thinking else []
    content += [{"type": "text", "text": text}] if text else []
    body = {"id": "1", "type": "message", "role": "assistant", "model": "mock", "content": content}
    return Raw(200, body | {"stop_reason": stop, "usage": {"input_tokens": 20, "output_tokens": 5}})


def error(status, text="It broke.", code=None, headers=None):
    body = {"type": "error", "error": {"message": text, "type": code or "api_error", "code": code}}
    return Raw(status, body, headers or {})


class Server(ThreadingHTTPServer):
    """`answer` takes a `Seen`, and gives a reply's text or a `Raw`."""

    request_queue_size = 256

    def __init__(self, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.answer = lambda seen: "<response>17</response>"
        self.seen = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def model(self, id="openai/mock", **settings):
        base = self.url if id.startswith("anthropic/") else f"{self.url}/v1"
        return lg.Model(id, api_base=base, **settings)

    def first(self, *responses):
        """Give these, and then answer as before."""
        queue, usual = list(responses), self.answer
        self.answer = lambda seen: queue.pop(0) if queue else usual(seen)

    def handle_error(self, request, address):
        """A killed client is no fault of the server's."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = Seen(body, dict(self.headers), self.path, time.monotonic())
        self.server.seen.append(seen)
        reply = self.server.answer(seen)
        if isinstance(reply, str):
            anthropic = self.path.endswith("/messages")
            reply = message(reply) if anthropic else completion(reply, model=body["model"])
        self.send(reply)

    def do_GET(self):
        self.send(self.server.answer(self.path))

    do_HEAD = do_GET

    def send(self, reply):
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(OSError):
            self.send_response(reply.status)
            headers = {"content-type": "application/json", "content-length": len(content)}
            for name, value in (headers | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            for start in range(len(content) if isinstance(reply, Drip) else 0):
                self.wfile.write(content[start : start + 1])
                time.sleep(0.2)
            self.wfile.write(b"" if isinstance(reply, Drip) or self.command == "HEAD" else content)

    def log_message(self, *_):
        pass
