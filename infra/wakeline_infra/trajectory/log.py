"""One log. An agent's trajectory, its inbox and its ties are the same structure."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Final

from wakeline_infra.store.port import LogEntry, Store, is_large
from wakeline_infra.store.schemas import decode
from wakeline_infra.trajectory.packing import pack, unpack
from wakeline_schemas.avro.codec import COMMIT
from wakeline_schemas.commits import Commit, Placed, StoredCommit
from wakeline_schemas.errors import Damaged, Erased
from wakeline_schemas.values import AgentKey

MAIN: Final = "main"
INBOX: Final = "inbox"
TIES: Final = "ties"

_SEAL: Final = "sealed"
# Pages start small and grow, so that a reader pays for about what it takes.
_FIRST_PAGE: Final = 16
_LARGEST_PAGE: Final = 256


class Fenced(Exception):
    """Another writer has the position."""


class Log:
    """Reading what was sealed or blanked raises `Erased`. A fork's log starts after `base`."""

    def __init__(self, store: Store, key: AgentKey, head: str, base: int = 0) -> None:
        self._store = store
        self._agent = key.agent.partition("#")[0]  # to users, a side trajectory is its agent's
        self.base = base
        self.name = f"{key}/{head}"

    async def append(self, stored: StoredCommit) -> LogEntry:
        """The compare-and-set on the position is the fence."""
        payload = pack(COMMIT.encode(stored.commit))
        entry = LogEntry(stored.seq, len(stored.commit.events), stored.token, payload)
        # An attempt that timed out may have won, so a refusal is not yet a loss: compare.
        if await self._store.append(self.name, entry) != stored.token:
            raise Fenced(f"{self.name} {stored.seq}")
        return entry

    async def last(self) -> LogEntry | None:
        entries = await self._store.read_back(self.name, None, 1)
        return entries[0] if entries else None

    async def last_seq(self) -> int:
        return self.base if (entry := await self.last()) is None else entry.last_seq

    async def last_commit(self) -> StoredCommit | None:
        return None if (entry := await self.last()) is None else await self._read(entry)

    async def holding(self, seq: int) -> StoredCommit:
        """The commit that holds the event at `seq`, which must exist."""
        entries = await self._store.read_back(self.name, seq, 1)
        if not entries or entries[0].last_seq < seq:
            raise Damaged(f"{self.name} has no event at {seq}.")
        return await self._read(entries[0])

    async def event(self, seq: int) -> Placed:
        stored = await self.holding(seq)
        return list(stored.placed(self._agent))[seq - stored.seq]

    async def commits(self, after: int = 0) -> AsyncIterator[StoredCommit]:
        """Oldest first, to the end. `after` is 0, or the last event of a commit."""
        limit, after = _FIRST_PAGE, max(after, self.base)
        while entries := await self._store.read(self.name, after + 1, limit):
            for entry in entries:
                yield await self._read(entry)
            if len(entries) < limit and not is_large(entries):
                return
            after = entries[-1].last_seq
            limit = await _next_page(limit, len(entries))

    async def commits_back(self, seq: int) -> AsyncGenerator[StoredCommit, None]:
        """Newest first, from the commit that holds `seq`."""
        async for entries in self._pages_back(seq):
            for entry in entries:
                yield await self._read(entry)

    async def events(self, after: int, until: int) -> AsyncGenerator[Placed, None]:
        """Oldest first. The event at `until` must exist."""
        if after >= until:
            return
        start = (await self.holding(after + 1)).seq - 1 if after > self.base else 0
        async for stored in self.commits(start):
            for placed in stored.placed(self._agent):
                if after < placed.seq <= until:
                    yield placed
            if stored.last_seq >= until:
                return

    async def events_back(self, seq: int) -> AsyncGenerator[Placed, None]:
        """Newest first, from the event at `seq`."""
        async for stored in self.commits_back(seq):
            for placed in reversed(list(stored.placed(self._agent))):
                if placed.seq <= seq:
                    yield placed

    async def is_sealed(self) -> bool:
        return (last := await self.last()) is not None and last.token == _SEAL

    async def seal(self) -> None:
        """Take the next position for good: a writer that meets it is told `Erased`."""
        while (last := await self.last()) is None or last.token != _SEAL:
            seq = (self.base if last is None else last.last_seq) + 1
            await self._store.append(self.name, LogEntry(seq, 1, _SEAL, b""))

    async def blank(self) -> AsyncIterator[LogEntry]:
        """Empty every entry. Each is yielded first, for what must go before it does."""
        async for entries in self._pages_back(await self.last_seq()):
            for entry in entries:
                if entry.payload:
                    yield entry
                    await self._store.blank(self.name, entry.seq)

    def decode(self, entry: LogEntry) -> StoredCommit:
        """For an entry that did not come from the store, so with the schemas known so far."""
        return self._checked(entry, COMMIT.decode(unpack(entry.payload)))

    async def _read(self, entry: LogEntry) -> StoredCommit:
        if not entry.payload:
            raise Erased
        try:
            commit = await decode(self._store, COMMIT, unpack(entry.payload))
        except Damaged as error:
            raise Damaged(f"Cannot read {self.name} at {entry.seq}. {error}") from None
        return self._checked(entry, commit)

    def _checked(self, entry: LogEntry, commit: Commit) -> StoredCommit:
        if len(commit.events) != entry.size:
            raise Damaged(f"{self.name} at {entry.seq} does not hold {entry.size} events.")
        return StoredCommit(entry.seq, entry.token, commit)

    async def _pages_back(self, seq: int) -> AsyncIterator[list[LogEntry]]:
        async def page(seq: int, limit: int) -> list[LogEntry]:
            return await self._store.read_back(self.name, seq, limit) if seq > self.base else []

        entries = await page(seq, limit := _FIRST_PAGE)
        while entries and limit < _LARGEST_PAGE:
            yield entries
            limit = await _next_page(limit, len(entries))
            entries = await page(entries[-1].seq - 1, limit)
        while entries:  # Whoever came this far will go on, so the store reads while it decodes.
            ahead = asyncio.create_task(page(entries[-1].seq - 1, limit))
            try:
                for _ in range(2):  # one turn of the loop makes the request, and the next sends it
                    await asyncio.sleep(0)
                yield entries
                entries = await ahead
            finally:
                ahead.cancel()


async def _next_page(limit: int, found: int) -> int:
    if found > 1:
        await asyncio.sleep(0)  # the embedded store answers without yielding to other agents
    return min(limit * 4, _LARGEST_PAGE)
