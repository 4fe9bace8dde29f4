"""A slow model in the OpenAI Chat format, as a program: `slow_model.py PORT CHUNK_MS`.

Each reply takes 5 to 15 seconds and calls a tool, so turns go on until a POST to `/finish`.
"""

import asyncio
import json
import random
import sys

import uvloop
from aiohttp import web

_REPLY_S = (5, 15)
_CALL = {"index": 0, "type": "function", "function": {"name": "nothing", "arguments": "{}"}}


def _chunk(delta: dict, finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


class SlowModel:
    def __init__(self, chunk_s: float) -> None:
        self._chunk_s = chunk_s
        self._finishing = False
        self._open = 0
        self._chunks = 0

    async def complete(self, request: web.Request) -> web.StreamResponse:
        await request.read()
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        word = _chunk({"content": "word "})
        self._open += 1
        try:
            for _ in range(round(random.uniform(*_REPLY_S) / self._chunk_s)):
                await response.write(word)
                self._chunks += 1
                await asyncio.sleep(self._chunk_s)
        finally:
            self._open -= 1
        end = (
            _chunk({}, "stop") if self._finishing else _chunk({"tool_calls": [_CALL]}, "tool_calls")
        )
        await response.write_eof(end + b"data: [DONE]\n\n")
        return response

    async def state(self, _: web.Request) -> web.Response:
        return web.json_response({"open": self._open, "chunks": self._chunks})

    async def finish(self, _: web.Request) -> web.Response:
        self._finishing = True
        return web.Response()


if __name__ == "__main__":
    model, app = SlowModel(int(sys.argv[2]) / 1000), web.Application()
    app.router.add_post("/v1/chat/completions", model.complete)
    app.router.add_get("/state", model.state)
    app.router.add_post("/finish", model.finish)
    port, loop = int(sys.argv[1]), uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=port, backlog=4096, print=None, loop=loop)
