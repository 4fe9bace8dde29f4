"""One client's stream: the stored events that it lacks, then the agent's feed."""

import asyncio
from contextlib import suppress
from typing import Final

from fastapi import Response
from starlette.types import Receive, Scope, Send

from wakeline_api.access.caller import Caller
from wakeline_api.live import sse
from wakeline_api.live.follower import Follower
from wakeline_api.live.hub import Hub
from wakeline_infra import metrics
from wakeline_infra.trajectory.history import History
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Erased, Unavailable
from wakeline_schemas.limits import KIB, STREAM_BACKLOG_BYTES

_PING_S: Final = 15.0
_WRITE_BYTES: Final = 64 * KIB
_GOODBYE_S: Final = 1.0
_HEADERS: Final = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    """It ends when the client leaves, falls behind or loses its access, or the node stops."""

    def __init__(
        self, hub: Hub, caller: Caller, history: History, after: int, last: StoredCommit | None
    ) -> None:
        super().__init__()
        self._hub = hub
        self._caller = caller
        self._history = history
        self._after = after
        self._last = last
        self._backlog = bytearray()
        self._news = asyncio.Event()
        self._ended = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        with (
            metrics.STREAMS.track_inprogress(),
            self._caller.ending(self.end),
            self._hub.follower(self._history, self._last, self.end) as follower,
        ):
            self._last = None  # it may be large, and a stream may last for days
            async with asyncio.TaskGroup() as group:
                tasks = [
                    group.create_task(self._pump(follower, send)),
                    group.create_task(self._notice_leaving(receive)),
                ]
                await self._ended.wait()
                for task in tasks:
                    task.cancel()
        # A client that reads nothing cannot be told. The server then closes the connection.
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_S):
                await send({"type": "http.response.body", "body": bytes(self._backlog)})

    def end(self) -> None:
        self._ended.set()

    async def _notice_leaving(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._ended.set()

    async def _pump(self, follower: Follower, send: Send) -> None:
        self._backlog += sse.OPENING
        try:
            await self._replay(follower, send)
        except (Unavailable, Erased):
            return self._ended.set()
        follower.feed.listen(self._take)
        self._ping_later()
        try:
            while True:
                self._news.clear()
                self._backlog = self._backlog or bytearray(sse.PING)
                await self._flush(send)
                await self._news.wait()
        finally:
            self._ping.cancel()
            follower.feed.forget(self._take)

    def _ping_later(self) -> None:
        """Whether or not the stream is quiet, which spares each partial a timer."""
        self._ping = asyncio.get_running_loop().call_later(_PING_S, self._wake_to_ping)

    def _wake_to_ping(self) -> None:
        self._news.set()
        self._ping_later()

    async def _replay(self, follower: Follower, send: Send) -> None:
        """Returns with the client exactly where the feed is, and at the client's own pace."""
        while self._after != (until := follower.feed.seq):
            if self._after > until:  # it comes from a node that was further on
                await follower.catch_up()
                continue
            async for placed in self._history.events(self._after, until):
                self._backlog += sse.stored(placed)
                if len(self._backlog) > _WRITE_BYTES:
                    await self._flush(send)
            self._after = until

    def _take(self, frames: bytes) -> None:
        if self._ended.is_set():
            return
        if len(self._backlog) > STREAM_BACKLOG_BYTES:
            metrics.DROPPED_STREAMS.inc()
            self._backlog.clear()
            self._ended.set()
        else:
            self._backlog += frames
            self._news.set()

    async def _flush(self, send: Send) -> None:
        body, self._backlog = bytes(self._backlog), bytearray()
        try:
            await send({"type": "http.response.body", "body": body, "more_body": True})
        except asyncio.CancelledError:
            self._backlog.clear()  # `body` was not sent, so nothing that follows it may be
            raise
