"""The benchmark's mock provider. It prints its port, and waits as many ms as the model's name."""

import asyncio
import socket

from aiohttp import web


async def complete(request: web.Request) -> web.Response:
    body = await request.json()
    await asyncio.sleep(int(body["model"]) / 1000)
    message = {"role": "assistant", "content": "<response>17</response>"}
    return web.json_response(
        {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": 150, "completion_tokens": 8, "total_tokens": 158},
        }
    )


if __name__ == "__main__":
    app, listener = web.Application(), socket.create_server(("127.0.0.1", 0), backlog=256)
    app.router.add_post("/v1/chat/completions", complete)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None)
