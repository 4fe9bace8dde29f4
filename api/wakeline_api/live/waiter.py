"""A request that waits for a message's turn to end."""

import asyncio
from contextlib import suppress
from typing import Final

from wakeline_infra.control.receipts import Progress, answer_in
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.live import RENEW_EVERY_S
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.events import AgentDone, AgentWaiting
from wakeline_schemas.frames import Watch
from wakeline_schemas.values import AgentKey

# A frame normally brings the answer. These looks at the store make up for a lost one.
_FIRST_LOOK_S: Final = 0.1
_LOOK_EVERY_S: Final = 1.0
# A long turn must not cost more reads than its steps do.
_LONGEST_PAUSE_S: Final = RENEW_EVERY_S


class Waiter:
    def __init__(self, platform: Platform, node: str, key: AgentKey, message_id: str) -> None:
        self._platform = platform
        self._key = key
        self._message_id = message_id
        self._done: AgentDone | None = None
        self._news = asyncio.Event()
        self._given_up = False
        self.watch = Watch(node, "outcomes")

    def take_commit(self, stored: StoredCommit | None) -> None:
        """None: the commit was too large to travel."""
        if stored is not None:
            self._done = self._done or answer_in(stored, self._message_id)
        if self._done or stored is None or AgentWaiting in map(type, stored.commit.events):
            self._news.set()

    def give_up(self) -> None:
        self._given_up = True
        self._news.set()

    async def wait(self, seconds: float, watched: bool) -> Progress:
        """`watched`: the message is new, and its activation carried `watch`."""
        clock = asyncio.get_running_loop().time
        deadline, progress = clock() + seconds, Progress("queued")
        receipts = self._platform.receipts
        if not watched:
            progress = await receipts.progress(self._key, self._message_id)
        pause_s = _LOOK_EVERY_S if watched else _FIRST_LOOK_S
        is_last = self._given_up or clock() >= deadline
        while not (progress.done or progress.agent_waits or is_last):
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(clock() + pause_s, deadline)):
                    if not watched:
                        with suppress(Unavailable):
                            await self._platform.post.announce({self._key: self.watch})
                    await self._news.wait()
            if self._done is not None:
                return Progress("answered", self._done)
            self._news.clear()
            is_last = self._given_up or clock() >= deadline
            # The message is stored, so an outage from here on only delays its answer.
            with suppress(Unavailable):
                if is_last or not await receipts.is_under_way(self._key, self._message_id):
                    progress = await receipts.progress(self._key, self._message_id)
            watched, pause_s = False, min(max(2 * pause_s, _LOOK_EVERY_S), _LONGEST_PAUSE_S)
        return progress
