"""The bus of the embedded service: calls within one process."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count, islice
from typing import Final

from wakeline_infra.bus.port import Member, Record
from wakeline_infra.bus.redelivery import deliver_until_handled
from wakeline_schemas.frames import Activation, Frame

_BATCH_RECORDS: Final = 500


class LocalBus:
    """With `keep`, it remembers what would go to the dead-letter and results topics."""

    connected = True

    def __init__(self, shards: int, keep: bool = False) -> None:
        self.dead_letters: list[tuple[Record, str, str]] = []
        self.results: list[tuple[str, bytes]] = []
        self._keep = keep
        self._shards = shards
        self._members: list[Member] = []
        self._owners: dict[int, Member] = {}
        self._rebalancing = asyncio.Lock()
        self._receivers: dict[str, Callable[[Frame], None]] = {}
        self._inbox: deque[Record] = deque()
        self._offsets = count()
        self._produced = asyncio.Event()
        self._reading = asyncio.Lock()

    async def activate(self, shard: int, *activations: Activation) -> None:
        if (owner := self._owners.get(shard)) is not None:
            for activation in activations:
                owner.activated(activation)

    @asynccontextmanager
    async def join_fleet(self, member: Member) -> AsyncIterator[None]:
        self._members.append(member)
        try:
            await self._rebalance()
            yield
        finally:
            self._members.remove(member)
            await self._rebalance()

    async def _rebalance(self) -> None:
        async with self._rebalancing:
            members = list(self._members)
            shares = [set(range(at, self._shards, len(members))) for at in range(len(members))]
            for old in list({id(each): each for each in self._owners.values()}.values()):
                kept = shares[members.index(old)] if old in members else set()
                if lost := {s for s, owner in self._owners.items() if owner is old} - kept:
                    for shard in lost:
                        del self._owners[shard]
                    await old.revoked(lost)
            for member, share in zip(members, shares, strict=True):
                if gained := share - self._owners.keys():
                    self._owners.update(dict.fromkeys(gained, member))
                    await member.assigned(gained)

    def publish_frame(self, node: str, frame: Frame) -> None:
        if (receive := self._receivers.get(node)) is not None:
            receive(frame)

    @asynccontextmanager
    async def read_frames(self, node: str, receive: Callable[[Frame], None]) -> AsyncIterator[None]:
        self._receivers[node] = receive
        try:
            yield
        finally:
            del self._receivers[node]

    def produce(
        self,
        key: bytes | None,
        value: bytes | None,
        headers: Sequence[tuple[str, bytes | None]] = (),
    ) -> None:
        self._inbox.append(Record(f"0-{next(self._offsets)}-0", key, value, headers))
        self._produced.set()

    @asynccontextmanager
    async def read_inbox(
        self, handle: Callable[[Sequence[Record]], Awaitable[None]]
    ) -> AsyncIterator[None]:
        reader = asyncio.create_task(self._read_inbox(handle))
        try:
            yield
        finally:
            reader.cancel()
            with suppress(asyncio.CancelledError):
                await reader

    async def _read_inbox(self, handle: Callable[[Sequence[Record]], Awaitable[None]]) -> None:
        async with self._reading:  # one partition, so one reader at a time
            while True:
                while not self._inbox:
                    self._produced.clear()
                    await self._produced.wait()
                batch = list(islice(self._inbox, _BATCH_RECORDS))
                await deliver_until_handled(partial(handle, batch))
                for _ in batch:
                    self._inbox.popleft()

    async def publish_dead_letter(self, record: Record, code: str, reason: str) -> None:
        if self._keep:
            self.dead_letters.append((record, code, reason))

    async def publish_result(self, agent: str, value: bytes) -> None:
        if self._keep:
            self.results.append((agent, value))

    async def close(self) -> None:
        pass
