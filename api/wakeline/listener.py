"""Serves a node's app on a socket. The node, and not the server, decides when to stop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Final

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wakeline_schemas.errors import Misconfigured
from wakeline_schemas.limits import HEAD_BYTES

_BACKLOG: Final = 4096
# libuv accepts one connection from each socket in a turn of the loop, and a busy loop turns slowly.
_ACCEPTS_AT_ONCE: Final = 16
_GRACE_S: Final = 3
# Longer than clients and balancers keep a connection, so that they are the ones to close it.
_KEEP_ALIVE_S: Final = 95


def bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Bound but not listening: until the node is ready, a connection is refused, not left hanging.
    bound = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((host, port))
    except OSError as error:
        bound.close()
        raise Misconfigured(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port."
        ) from None
    return bound


def url_of(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Protocol(HttpToolsProtocol):
    """The parser would gather a request's line and headers without bound."""

    _head_bytes = 0
    _in_head = False

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes, self._in_head = 0, True

    def on_headers_complete(self) -> None:
        self._in_head = False
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        # The parser gets only what fits, or else a head could end past the limit and be served.
        room = max(0, HEAD_BYTES - self._head_bytes) if self._in_head else HEAD_BYTES
        fits, rest = data[:room], data[room:]
        super().data_received(fits)
        self._head_bytes += len(fits)
        if not rest or self.transport.is_closing():
            return
        if self._in_head and self._head_bytes >= HEAD_BYTES:
            self.send_400_response(f"The headers are over the limit of {HEAD_BYTES} bytes.")
        else:
            self.data_received(rest)


class Listener(uvicorn.Server):
    def __init__(self, app: ASGIApp, bound: socket.socket) -> None:
        config = uvicorn.Config(
            app,
            http=_Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_GRACE_S,
        )
        super().__init__(config)
        self._bound = bound
        self._task: asyncio.Task[None] | None = None
        self._listening = asyncio.Event()

    async def start(self) -> None:
        copies = [self._bound.dup() for _ in range(_ACCEPTS_AT_ONCE - 1)]
        self._task = asyncio.create_task(self.serve([self._bound, *copies]))
        self._task.add_done_callback(lambda _: self._listening.set())
        await self._listening.wait()
        if self._task.done():
            self._task.result()

    @asynccontextmanager
    async def stopped_after(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self.should_exit = True
            if self._task is not None:
                await self._task

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._listening.set()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
