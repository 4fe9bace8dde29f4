"""Requests to a node's ASGI app, which handles each in its own process."""

import asyncio
import json
from contextlib import suppress
from typing import Any, NamedTuple

_TIMEOUT_S = 20
_ATTEMPTS = 6


class Answer(NamedTuple):
    status: int  # 0: none came
    body: Any

    @property
    def code(self):
        return self.body.get("code") if self.status >= 400 else None

    @property
    def ok(self):
        return 200 <= self.status < 300


class Exchange(NamedTuple):
    sent: int  # steps
    answered: int
    method: str
    path: str
    body: Any
    answer: Answer


class Connection:
    """With `on_body`, a response of 200 is streamed to it."""

    def __init__(self, node, method, path, body=None, on_body=None):
        self.status = 0
        self.body = b""
        self.closed = asyncio.Event()
        self._node = node
        self._on_body = on_body
        self._request = b"" if body is None else json.dumps(body).encode()
        path, _, query = f"/v1{path}".partition("?")
        scope = {
            **{"type": "http", "method": method, "path": path, "query_string": query.encode()},
            **{"headers": [(b"host", b"localhost")], "client": ("127.0.0.1", 1), "scheme": "http"},
        }
        node.connections[self.close] = None
        asyncio.get_running_loop().create_task(self._handle(scope), context=node.context())

    def close(self):
        self._node.connections.pop(self.close, None)
        self.closed.set()

    async def _handle(self, scope):
        try:
            await self._node.node.app(scope, self._receive, self._send)
        finally:
            self.close()

    async def _receive(self):
        if (request := self._request) is not None:
            self._request = None
            return {"type": "http.request", "body": request}
        await self.closed.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message):
        if self.closed.is_set():
            return
        if message["type"] == "http.response.start":
            self.status = message["status"]
        elif self._on_body is not None and self.status == 200:
            await self._on_body(message["body"])
        else:
            self.body += message["body"]


class Api:
    """A load balancer, and a client that repeats what got no answer."""

    def __init__(self, world):
        self._world = world
        self._chance = world.chance

    async def node(self):
        while not (nodes := [each for each in self._world.cluster.nodes if each.serving]):
            await asyncio.sleep(0.5)
        return self._chance.choice(nodes)

    async def ask(self, method, path, body=None):
        for _ in range(_ATTEMPTS):
            if (answer := await self.once(method, path, body)).status not in (0, 503):
                break
            await asyncio.sleep(self._chance.span(0.05, 3))
        return answer

    async def once(self, method, path, body=None, node=None):
        node = node or await self.node()
        sent = self._chance.note(f"{method} {path} {json.dumps(body)[:150]} to {node.name}")
        connection = Connection(node, method, path, body)
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT_S):
                await connection.closed.wait()
        connection.close()
        whole = bool(connection.body)
        answer = Answer(connection.status, json.loads(connection.body)) if whole else Answer(0, {})
        answered = self._chance.note(f"{method} {path}: {answer.status} {answer.code or ''}")
        self._world.seen.exchanges.append(Exchange(sent, answered, method, path, body, answer))
        return answer
