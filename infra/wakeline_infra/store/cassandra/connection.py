"""The driver's connections, served by the event loop that asks.

With the driver's own reactor, each request crosses to another thread and back, and waits for the
interpreter lock both times. That costs more than all else in the request. The driver still
connects, reconnects and sends heartbeats from threads of its own, so each method here may be called
from any thread.
"""

import asyncio
from collections.abc import Callable
from typing import Any, ClassVar, cast

from cassandra.connection import Connection, ConnectionShutdown

from wakeline_infra.handoff import Handoff


class _Timer:
    __slots__ = ("_callback", "_handle", "_home")

    def __init__(self, home: Handoff, delay_s: float, callback: Callable[[], None]) -> None:
        self._home = home
        self._callback: Callable[[], None] | None = callback
        self._handle: asyncio.TimerHandle | None = None
        home.call(self._set, delay_s, self._due)

    def cancel(self) -> None:
        self._callback = None
        if self._handle is not None:
            self._home.call(self._handle.cancel)

    def _set(self, delay_s: float, step: Callable[[], None]) -> None:
        self._handle = self._home.loop.call_later(delay_s, step)

    def _due(self) -> None:
        # A loop that was busy runs its timers before it reads the answer that came in time.
        self._set(0.001, self._ring)

    def _ring(self) -> None:
        if self._callback is not None:
            self._callback()


class _LoopConnection(Connection, asyncio.Protocol):  # type: ignore[misc]
    home: ClassVar[Handoff]
    is_closed: bool
    _transport: asyncio.Transport | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Blocks."""
        super().__init__(*args, **kwargs)
        self._unsent: list[bytes] = []
        connecting = asyncio.run_coroutine_threadsafe(self._connect(), self.home.loop)
        try:
            connecting.result(2 * self.connect_timeout)  # in case the loop has stopped
        except OSError:
            self.close()
            raise
        self._send_options_message()

    @classmethod
    def create_timer(cls, timeout: float, callback: Callable[[], None]) -> _Timer:
        return _Timer(cls.home, timeout, callback)

    def push(self, data: bytes) -> None:
        self.home.call(self._write, data)

    def close(self) -> None:
        with self.lock:
            if self.is_closed:
                return
            self.is_closed = True
        if self._transport is not None:
            self.home.call(self._transport.abort)
        if not self.is_defunct:
            self.error_all_requests(ConnectionShutdown(f"{self.endpoint} was closed."))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self.is_closed:  # The driver gave up waiting for the loop.
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._iobuf.write(data)
        self.process_io_buffer()

    def connection_lost(self, exc: Exception | None) -> None:
        self.defunct(exc or ConnectionShutdown(f"{self.endpoint} closed the connection."))

    async def _connect(self) -> None:
        name = self.ssl_options.get("server_hostname", self.endpoint.address)
        tls = {"ssl": self.ssl_context, "server_hostname": name} if self.ssl_context else {}
        async with asyncio.timeout(self.connect_timeout):
            await self.home.loop.create_connection(lambda: self, *self.endpoint.resolve(), **tls)

    def _write(self, data: bytes) -> None:
        # The requests of one turn of the loop share a packet, and so one wake-up of the node.
        if not self._unsent:
            self.home.loop.call_soon(self._flush)
        self._unsent.append(data)

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        # The transport queues what the socket cannot take yet, and `Statements` bounds how much.
        if self._transport is not None and not self._transport.is_closing():
            self._transport.writelines(unsent)


def connection_class(home: Handoff) -> type:
    """For a cluster that the loop of `home` will use. The loop must never block on that cluster."""
    return type("Connection", (_LoopConnection,), {"home": home})
