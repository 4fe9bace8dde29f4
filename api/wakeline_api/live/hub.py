"""Hands the frames that reach this node to the streams and requests that wait for them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from wakeline_api.live.follower import Follower
from wakeline_api.live.renewals import keep_renewing
from wakeline_api.live.waiter import Waiter
from wakeline_infra.platform import Platform
from wakeline_infra.store.port import LogEntry
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.log import MAIN
from wakeline_schemas.avro.codec import UnknownSchema
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Damaged
from wakeline_schemas.frames import Committed, Frame
from wakeline_schemas.values import AgentKey

log = logging.getLogger(__name__)


class Hub:
    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        self._node = platform.sources.token()
        self._followers: dict[AgentKey, Follower] = {}
        # Dicts and not sets, whose order would differ from one replay of a simulation to the next.
        self._waiters: dict[AgentKey, dict[Waiter, None]] = {}
        self._on_close: dict[Callable[[], None], None] = {}
        self._closed = False

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        async with self.platform.bus.read_frames(self._node, self._receive):
            renewing = asyncio.create_task(
                keep_renewing(self.platform.post, self._followers.values())
            )
            try:
                yield
            finally:
                renewing.cancel()

    def close(self) -> None:
        """End every stream and every wait, so that the server can stop. Clients reconnect."""
        self._closed = True
        for end in list(self._on_close):
            end()

    @contextmanager
    def _ended_on_close(self, end: Callable[[], None]) -> Iterator[None]:
        self._on_close[end] = None
        if self._closed:
            end()
        try:
            yield
        finally:
            del self._on_close[end]

    @contextmanager
    def follower(
        self, history: History, last: StoredCommit | None, end: Callable[[], None]
    ) -> Iterator[Follower]:
        if (follower := self._followers.get(key := history.key)) is None:
            follower = self._followers[key] = Follower(self.platform, self._node, history, last)
        follower.streams[end] = None
        try:
            with self._ended_on_close(end):
                yield follower
        finally:
            del follower.streams[end]
            if not follower.streams:
                self._followers.pop(key).stop()

    @contextmanager
    def waiter(self, key: AgentKey, message_id: str) -> Iterator[Waiter]:
        waiters = self._waiters.setdefault(key, {})
        waiters[waiter := Waiter(self.platform, self._node, key, message_id)] = None
        try:
            with self._ended_on_close(waiter.give_up):
                yield waiter
        finally:
            del waiters[waiter]
            if not waiters:
                del self._waiters[key]

    def _receive(self, frame: Frame) -> None:
        key = AgentKey(frame.tenant, frame.agent)
        try:
            if (follower := self._followers.get(key)) is not None:
                follower.receive(frame)
            if isinstance(frame, Committed) and key in self._waiters:
                self._tell_waiters(key, frame)
        except Damaged as error:  # whoever reads the store is told too
            log.error("%s", error)

    def _tell_waiters(self, key: AgentKey, frame: Committed) -> None:
        stored = None
        if frame.payload is not None:
            entry = LogEntry(frame.seq, frame.size, frame.token, frame.payload)
            with suppress(UnknownSchema):  # the waiter then reads the store
                stored = self.platform.log(key, MAIN).decode(entry)
        for waiter in self._waiters[key]:
            waiter.take_commit(stored)
