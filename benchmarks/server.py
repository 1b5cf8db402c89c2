"""The benchmarks' mock of OpenAI. It prints its port.

A model's name is the ms that it waits, and after a dash the characters that it reasons for.
"""

import asyncio
import json
import socket
from secrets import token_hex
from typing import Any

from aiohttp import web

FILES: dict[str, list[dict[str, Any]]] = {}


def completion(body: dict[str, Any]) -> dict[str, Any]:
    message = {"role": "assistant", "content": "<response>17</response>"}
    if length := body["model"].partition("-")[2]:
        message["reasoning_content"] = token_hex(int(length) // 2)
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
        "usage": {"prompt_tokens": 150, "completion_tokens": 8, "total_tokens": 158},
    }


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    await asyncio.sleep(int(body["model"].partition("-")[0]) / 1000)
    return web.json_response(completion(body))


async def upload(request: web.Request) -> web.Response:
    lines = (await request.read()).splitlines()
    FILES[name := token_hex(4)] = [json.loads(line) for line in lines if line.startswith(b"{")]
    return web.json_response({"id": name})


async def batch(request: web.Request) -> web.Response:
    """A batch has its file's name, and has ended as soon as it is made."""
    name = request.match_info.get("name") or (await request.json())["input_file_id"]
    return web.json_response({"id": name, "status": "completed", "output_file_id": name})


async def results(request: web.Request) -> web.Response:
    lines = (
        {
            "custom_id": each["custom_id"],
            "response": {"status_code": 200, "body": completion(each["body"])},
        }
        for each in FILES[request.match_info["name"]]
    )
    return web.Response(text="\n".join(map(json.dumps, lines)))


if __name__ == "__main__":
    app = web.Application(client_max_size=10**8)
    app.router.add_post("/v1/chat/completions", complete)
    app.router.add_post("/v1/files", upload)
    app.router.add_post("/v1/batches", batch)
    app.router.add_get("/v1/batches/{name}", batch)
    app.router.add_get("/v1/files/{name}/content", results)
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None)
