"""Keeps one agent's feed current: from frames where it can, and from the store where it must."""

import asyncio
import logging
from collections.abc import Callable
from typing import Final

from wakeline_api.live.feed import Feed
from wakeline_infra import metrics
from wakeline_infra.platform import Platform
from wakeline_infra.store.port import LogEntry
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.live import WATCH_LASTS_S
from wakeline_schemas.avro.codec import UnknownSchema
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Erased, Unavailable
from wakeline_schemas.frames import Committed, Frame, Watch

log = logging.getLogger(__name__)

_RENEW_S: Final = WATCH_LASTS_S / 3
# A worker that has just taken the agent knows of no watch, and silence is the only sign.
_SILENCE_S: Final = 1.0
# A commit made while the first announcement was on its way is published to nobody.
_FIRST_RECHECK_S: Final = 0.1
_BETWEEN_REPAIRS_S: Final = 0.05


class Follower:
    _timer: asyncio.TimerHandle

    def __init__(
        self, platform: Platform, node: str, history: History, last: StoredCommit | None
    ) -> None:
        self._platform = platform
        self._node = node
        self._key = history.key
        self._log = history.log
        self._gap = asyncio.Event()
        self._lacks_partials = True
        self._heard = False
        self._task = asyncio.create_task(self._follow())
        self.feed = Feed(history.key.agent, last, history.log.base)
        self.streams: dict[Callable[[], None], None] = {}  # each ends one

    def stop(self) -> None:
        self._task.cancel()

    def receive(self, frame: Frame) -> None:
        self._heard = True
        if not isinstance(frame, Committed):
            if not self.feed.take_output(frame):
                self._lacks_partials = True
                self._gap.set()
        elif frame.seq == self.feed.seq + 1 and frame.payload is not None:
            entry = LogEntry(frame.seq, frame.size, frame.token, frame.payload)
            try:
                self.feed.take_commit(self._log.decode(entry))
            except UnknownSchema:  # a read from the store learns it
                self._gap.set()
        elif frame.seq > self.feed.seq:
            self._gap.set()

    async def catch_up(self) -> None:
        async for stored in self._log.commits(self.feed.seq):
            self.feed.take_commit(stored)

    async def _follow(self) -> None:
        pause_s = _FIRST_RECHECK_S
        while True:
            self._gap.clear()
            try:
                await self._renew()
            except Unavailable:
                pass  # the stream stays open, and the next round makes up for this one
            except Erased:
                for end in list(self.streams):
                    end()
            except Exception:
                log.exception("The stream of %s could not be repaired.", self._key)
                metrics.CRASHES.labels("stream").inc()
            await asyncio.sleep(_BETWEEN_REPAIRS_S)
            await self._until_due(pause_s)
            pause_s = _SILENCE_S

    async def _renew(self) -> None:
        # The store comes first, so that the partials sent in answer find the feed at their start.
        await self.catch_up()
        resend, self._lacks_partials = self._lacks_partials, False
        await self._platform.post.announce(self._key, Watch(self._node, "everything", resend))

    async def _until_due(self, pause_s: float) -> None:
        """Bare timers, since a node may have ten thousand of these going off every second."""
        call_later = asyncio.get_running_loop().call_later
        self._heard = False
        self._timer = call_later(pause_s, self._check, pause_s, _RENEW_S - pause_s)
        try:
            await self._gap.wait()
        finally:
            self._timer.cancel()

    def _check(self, pause_s: float, left_s: float) -> None:
        heard, self._heard = self._heard, False
        if left_s <= 0 or pause_s < _SILENCE_S or not (heard or self.feed.at_rest):
            self._gap.set()
        else:
            call_later = asyncio.get_running_loop().call_later
            self._timer = call_later(pause_s, self._check, pause_s, left_s - pause_s)
