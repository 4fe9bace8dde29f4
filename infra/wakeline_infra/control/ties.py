"""Orders an agent's forks against its erasure, with the compare-and-set of a log of their own.

1. A fork appends a tie, checks that its source is not erased, and only then comes to exist.
2. An erasure reads the ties, and closes them right after the last one that it read.
3. Ties stay closed for long enough that the source's row says `erased` when they open again. An
   erasure that was refused, or died, so needs no undoing.
4. A node can pause for longer than that. So once the row says `erased`, the ties are read again,
   and a fork that slipped through is erased with its source.
"""

import asyncio
from typing import Final, NamedTuple

from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.log import TIES, Fenced
from wakeline_schemas.agents import ForkTied, Tie, TiesClosed
from wakeline_schemas.commits import Commit, StoredCommit
from wakeline_schemas.errors import Conflict
from wakeline_schemas.values import AgentKey

_SETTLED_MS: Final = 60_000  # no request takes this long, unless its node is paused


class Tied(NamedTuple):
    fork: str
    recent: bool  # so the fork may be about to exist


class Ties:
    def __init__(self, platform: Platform, key: AgentKey) -> None:
        self._platform = platform
        self._key = key
        self._log = platform.log(key, TIES)
        self._last: StoredCommit | None = None

    async def tie(self, fork: str) -> None:
        async with self._platform.locks.setdefault(self._log.name, asyncio.Lock()):
            while True:
                last = self._last = await self._log.last_commit()
                if last and isinstance(last.commit.events[0], TiesClosed) and self._is_recent(last):
                    await self._platform.directory.get(self._key)
                    raise Conflict("being_erased", f"`{self._key.agent}` is being erased.")
                if await self._append(ForkTied(fork)):
                    break
        await self._platform.directory.get(self._key)

    async def read(self) -> list[Tied]:
        ties = []
        async for stored in self._log.commits():
            self._last = stored
            if isinstance(event := stored.commit.events[0], ForkTied):
                ties.append(Tied(event.fork, self._is_recent(stored)))
        return ties

    async def close(self) -> bool:
        """False if a fork was tied since `read`.

        Another erasure's close is no reason to start again: two would undo each other for ever.
        """
        while not await self._append(TiesClosed()):
            async for stored in self._log.commits(self._last.last_seq if self._last else 0):
                self._last = stored
                if isinstance(stored.commit.events[0], ForkTied):
                    return False
        return True

    async def _append(self, tie: Tie) -> bool:
        sources, last = self._platform.sources, self._last
        commit = Commit(sources.now_ms(), last.last_id if last else None, [tie])
        try:
            await self._log.append(
                StoredCommit(last.seq + 1 if last else 1, sources.token(), commit)
            )
        except Fenced:
            return False
        return True

    def _is_recent(self, stored: StoredCommit) -> bool:
        return self._platform.sources.now_ms() - stored.commit.at_ms < _SETTLED_MS
