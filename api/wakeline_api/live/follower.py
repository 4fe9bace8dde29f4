"""Keeps one agent's feed current: from frames where it can, and from the store where it must.

A node may have ten thousand of these, so one whose agent rests has no task and no timer. Its
renewals carry the last mark that it got, and the worker answers only if it has another.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import Final

from wakeline_api.live.feed import Feed
from wakeline_infra import metrics
from wakeline_infra.platform import Platform
from wakeline_infra.store.port import LogEntry
from wakeline_infra.trajectory.history import History
from wakeline_schemas.avro.codec import UnknownSchema
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Erased, Unavailable
from wakeline_schemas.frames import Committed, Frame, Marked, Watch

log = logging.getLogger(__name__)

# A worker that has just taken the agent knows of no watch, and silence is the only sign.
_SILENCE_S: Final = 1.0
_BETWEEN_REPAIRS_S: Final = 0.05
# No mark tells of a commit by a worker that has lost the shard, nor helps if no frame arrives.
_READ_EVERY_RENEWALS: Final = 12


class Follower:
    def __init__(
        self, platform: Platform, node: str, history: History, last: StoredCommit | None
    ) -> None:
        self._platform = platform
        self._node = node
        self._log = history.log
        self._mark = ""
        self._must_read = self._heard = False
        self._lacks_partials = True
        self._renewals = int(platform.sources.fraction() * _READ_EVERY_RENEWALS)
        self._silence: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = asyncio.create_task(self._keep_up())
        self.key = history.key
        self.shard = platform.alarms.shard_of(history.key)
        self.feed = Feed(history.key.agent, last, history.log.base)
        self.streams: dict[Callable[[], None], None] = {}  # each ends one

    def stop(self) -> None:
        for pending in (self._task, self._silence):
            if pending is not None:
                pending.cancel()
        self._task = None  # its traceback would point back here

    def receive(self, frame: Frame) -> None:
        if isinstance(frame, Marked):
            if frame.mark != self._mark:
                self._mark = frame.mark
                self.repair()
            return
        self._heard = True
        if isinstance(frame, Committed):
            self._take_commit(frame)
        elif not self.feed.take_output(frame):
            self._lacks_partials = True
            self.repair()

    def renewal(self) -> Watch:
        self._renewals += 1
        if self._renewals % _READ_EVERY_RENEWALS == 0:
            self.repair()
        return Watch(self._node, "everything", mark=self._mark)

    def repair(self) -> None:
        self._must_read = True
        if self._task is None and self.streams:
            self._task = asyncio.create_task(self._keep_up())

    async def catch_up(self) -> None:
        async for stored in self._log.commits(self.feed.seq):
            self.feed.take_commit(stored)
            self._mind_silence()

    def _take_commit(self, frame: Committed) -> None:
        self._mark = frame.token
        if frame.seq == self.feed.seq + 1 and frame.payload is not None:
            entry = LogEntry(frame.seq, frame.size, frame.token, frame.payload)
            try:
                self.feed.take_commit(self._log.decode(entry))
            except UnknownSchema:  # a read from the store learns it
                self.repair()
            self._mind_silence()
        elif frame.seq > self.feed.seq:
            self.repair()

    async def _keep_up(self) -> None:
        while True:
            try:
                await self._read_and_announce()
            except Unavailable:
                self._mark = ""  # the stream stays open, and the next renewal makes up for this
            except Erased:
                for end in list(self.streams):
                    end()
            except Exception:
                self._mark = ""
                log.exception("The stream of %s could not be repaired.", self.key)
                metrics.CRASHES.labels("stream").inc()
            self._mind_silence()
            await asyncio.sleep(_BETWEEN_REPAIRS_S)
            if not self._must_read:
                break
        self._task = None

    async def _read_and_announce(self) -> None:
        # The store comes first, so that the partials sent in answer find the feed at their start.
        if self._must_read:
            self._must_read = False
            await self.catch_up()
        if self._lacks_partials or not self.feed.at_rest:
            resend, self._lacks_partials = self._lacks_partials, False
            watch = Watch(self._node, "everything", resend, self._mark)
            await self._platform.post.announce({self.key: watch})

    def _mind_silence(self) -> None:
        if self._silence is None and not self.feed.at_rest:
            self._heard = False
            self._silence = asyncio.get_running_loop().call_later(_SILENCE_S, self._check_silence)

    def _check_silence(self) -> None:
        self._silence = None
        if not (self._heard or self.feed.at_rest):
            self.repair()
        self._mind_silence()
