"""HTTP tools on loopback, which record every request."""

import asyncio
import json
import socket
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from aiohttp import web


@dataclass(frozen=True)
class Received:
    name: str
    headers: Mapping[str, str]  # ignores case
    body: bytes
    json: Any
    http: web.Request  # `http.transport.abort()` resets the connection


Handler = Callable[[Received], Awaitable[str | web.StreamResponse]]


class MockTools:
    """A tool with no handler answers "ok". As on most servers, a handler outlives its caller."""

    def __init__(self) -> None:
        self.requests: list[Received] = []
        self.handlers: dict[str, Handler] = {}
        self._handling: set[asyncio.Task] = set()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{name}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        listener = socket.create_server(("127.0.0.1", 0))
        self._port = listener.getsockname()[1]
        await web.SockSite(self._runner, listener, backlog=1024).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        # aiohttp forgets a handler whose client has gone, and it would be logged in a later test.
        for task in self._handling:
            task.cancel()
        await asyncio.gather(*self._handling, return_exceptions=True)

    def url(self, name: str) -> str:
        return f"http://127.0.0.1:{self._port}/{name}"

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        self._handling.add(task := asyncio.current_task())
        task.add_done_callback(self._handling.discard)
        name, body = request.match_info["name"], await request.read()
        received = Received(name, request.headers, body, json.loads(body or "null"), request)
        self.requests.append(received)
        answer = await self.handlers[name](received) if name in self.handlers else "ok"
        return web.Response(text=answer) if isinstance(answer, str) else answer
