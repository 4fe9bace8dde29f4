"""A topic and its consumer group, as Kafka runs them.

A partition moves once its reader has let go of it, or has been evicted. An evicted reader learns
of that only at a later poll, and until then believes that it has its partitions.
"""

import asyncio
from contextlib import asynccontextmanager

from tests.simulation.loop import PROCESS

_BATCH = 500


class Group:
    def __init__(self, chance, partitions):
        self.chance = chance
        self.topic = [[] for _ in range(partitions)]
        self.offsets = [0] * partitions
        self.owners = {}
        self.readers = []

    def produce(self, partition, record):
        self.topic[partition].append(record)
        if partition in self.owners:
            self.owners[partition].news.set()

    @asynccontextmanager
    async def joined(self, handle, member=None):
        """Leaving cancels the batch in hand, and waits for a `member` to let go."""
        reader = _Reader(self, handle, member)
        self.readers.append(reader)
        task = asyncio.create_task(reader.poll())
        self.changed()
        try:
            yield
        finally:
            reader.leaving = True
            if member is None:
                task.cancel()
            reader.news.set()
            await asyncio.wait([task])
            self._remove(reader)

    def rebalance(self):
        self.chance.shuffle(self.readers)
        self.changed()

    def evict(self, process):
        for reader in [each for each in self.readers if each.process is process]:
            reader.evicted = True
            reader.news.set()
            self._remove(reader)

    def rewind(self):
        for partition, offset in enumerate(self.offsets):
            self.offsets[partition] = max(0, offset - self.chance.randint(0, 10))
        self.changed()

    def share_of(self, reader):
        readers, partitions = self.readers, range(len(self.topic))
        if reader not in readers:
            return []
        return [each for each in partitions if readers[each % len(readers)] is reader]

    def changed(self):
        for reader in self.readers:
            reader.news.set()

    def _remove(self, reader):
        self.readers = [each for each in self.readers if each is not reader]
        self.owners = {at: each for at, each in self.owners.items() if each is not reader}
        self.changed()


class _Reader:
    def __init__(self, group, handle, member):
        self._group = group
        self._handle = handle
        self._member = member
        self._held = []
        self.process = PROCESS.get()
        self.news = asyncio.Event()
        self.evicted = self.leaving = False

    async def poll(self):
        group = self._group
        while not self.leaving:
            await self.news.wait()
            await asyncio.sleep(0.001 + 0.004 * group.chance.random())
            self.news.clear()
            if self.evicted:
                await asyncio.sleep(group.chance.span(0.01, 3))
                await self._let_go(self._held)
                self.evicted = False
                group.readers.append(self)
                group.changed()
                continue
            await self._let_go([each for each in self._held if each not in group.share_of(self)])
            await self._take([each for each in group.share_of(self) if each not in group.owners])
            await self._read()
        await self._let_go(self._held)

    async def _take(self, partitions):
        if partitions and not self.leaving:
            self._group.owners |= dict.fromkeys(partitions, self)
            self._held = [*self._held, *partitions]
            if self._member is not None:
                self._group.chance.note(f"is assigned {partitions}")
                await self._member.assigned(partitions)

    async def _let_go(self, partitions):
        if not partitions:
            return
        if self._member is not None:
            self._group.chance.note(f"is revoked {partitions}")
            await self._member.revoked(partitions)
        self._held = [each for each in self._held if each not in partitions]
        for each in self._owned(partitions):
            del self._group.owners[each]
        self._group.changed()

    async def _read(self):
        group, batch, ends = self._group, [], {}
        for each in self._owned(self._held):
            records = group.topic[each][group.offsets[each] :][:_BATCH]
            batch, ends[each] = batch + records, group.offsets[each] + len(records)
        if batch:
            await self._handle(batch)
            for each in self._owned(ends):
                group.offsets[each] = ends[each]
            self.news.set()

    def _owned(self, partitions):
        return [each for each in partitions if self._group.owners.get(each) is self]
