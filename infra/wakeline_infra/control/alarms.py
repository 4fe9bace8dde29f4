"""The alarm table: the activation log and the timers in one.

An alarm says only "look at this agent, at this time". Rows are kept by shard and time, and are
scanned forward from a cursor. None is ever deleted alone: a bucket is dropped once it is passed.
An index names the buckets in use, so that a scan after years of downtime skips the empty ones.

A slow writer must not land behind the scan, whatever the clocks say:

1. The reconciler raises the shard's limit, and only then scans up to it.
2. A writer stores its alarm and its bucket's name, and only then reads the limit.
3. If the limit is still short of the alarm, the scan that covers it has not begun, and will see
   it. Otherwise the writer writes again, ahead of the limit.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping
from typing import Final

from wakeline_infra.recent import Recent
from wakeline_infra.sources import Sources
from wakeline_infra.store.port import Store, Table
from wakeline_infra.store.stamp import Stamp
from wakeline_schemas.values import AgentKey

_BUCKET_MS: Final = 5 * 60 * 1000
_SPAN_BUCKETS: Final = 8192  # in one partition of the index: about four weeks
_REMEMBERED_BUCKETS: Final = 4096
_PAGE_ROWS: Final = 128
_REACH_PERIODS: Final = 12  # a busy agent's alarm is copied this far, and so only this often


class Alarms:
    def __init__(self, store: Store, stamp: Stamp, sources: Sources, period_s: float) -> None:
        self._store = store
        self._stamp = stamp
        self._sources = sources
        self._indexed: Recent[str, bool] = Recent(_REMEMBERED_BUCKETS)
        self.period_ms = round(period_s * 1000)
        self.reach_ms = _REACH_PERIODS * self.period_ms

    def shard_of(self, key: AgentKey) -> int:
        return zlib.crc32(str(key).encode()) % self._stamp.shards

    def next_period_ms(self) -> int:
        return self._sources.now_ms() + self.period_ms

    async def write(self, key: AgentKey, due_ms: int) -> None:
        """The alarm cannot be relied on until it is confirmed."""
        shard, bucket = self.shard_of(key), due_ms // _BUCKET_MS
        partition = f"{shard}/{bucket}"
        if not self._indexed.get(partition):
            span = f"{shard}/index/{bucket // _SPAN_BUCKETS}"
            await self._store.put(Table.ALARMS, span, f"{bucket:010d}", b"")
            self._indexed.put(partition, True)
        await self._store.put(Table.ALARMS, partition, f"{due_ms:015d}/{key}", b"")

    async def confirm(self, shard: int, written: Mapping[AgentKey, int]) -> None:
        """On return, a scan that has not begun yet will find an alarm for each agent."""
        while written:
            limit_ms = await self.limit(shard)
            written = {key: limit_ms + 1 for key, due_ms in written.items() if due_ms <= limit_ms}
            await self._write_all(written)

    async def set(self, shard: int, alarms: Mapping[AgentKey, int]) -> None:
        await self._write_all(alarms)
        await self.confirm(shard, alarms)

    async def cursor(self, shard: int) -> int:
        """Every alarm up to here is resolved, or was copied forward."""
        return await self._mark(shard, "cursor")

    async def limit(self, shard: int) -> int:
        return await self._mark(shard, "limit")

    async def is_quiet(self, shard: int, cursor_ms: int) -> bool:
        """Whether a sweep can be left out, so that an idle shard costs two reads and no write."""
        until_ms = max(self._sources.now_ms(), await self.limit(shard) + 1)
        if until_ms // _BUCKET_MS != cursor_ms // _BUCKET_MS:
            return False  # the cursor must keep up, or each look would read more buckets
        partition, after = f"{shard}/{cursor_ms // _BUCKET_MS}", f"{cursor_ms + 1:015d}"
        rows = await self._store.scan(Table.ALARMS, partition, after, 1)
        return not rows or rows[0][0] >= f"{until_ms + 1:015d}"

    async def raise_limit(self, shard: int, to_ms: int) -> int:
        """It always moves, so that alarms are still reached after a fast clock has raised it."""
        limit_ms = max(to_ms, await self.limit(shard) + 1)
        await self._store.raise_mark(f"alarms/{shard}/limit", limit_ms)
        return limit_ms

    async def due(self, shard: int, after_ms: int, until_ms: int) -> AsyncIterator[list[AgentKey]]:
        async for bucket in self._buckets(shard, after_ms // _BUCKET_MS, until_ms // _BUCKET_MS):
            after, end = f"{after_ms + 1:015d}", f"{until_ms + 1:015d}"
            while True:
                rows = await self._store.scan(Table.ALARMS, f"{shard}/{bucket}", after, _PAGE_ROWS)
                if keys := [AgentKey(*row.split("/")[1:]) for row, _ in rows if row < end]:
                    yield list(dict.fromkeys(keys))
                if len(keys) < _PAGE_ROWS:
                    break
                after = rows[-1][0]

    async def advance(self, shard: int, from_ms: int, to_ms: int) -> None:
        await self._store.raise_mark(f"alarms/{shard}/cursor", to_ms)
        first, kept = from_ms // _BUCKET_MS, to_ms // _BUCKET_MS
        async for bucket in self._buckets(shard, first, kept - 1):
            await self._store.drop(Table.ALARMS, f"{shard}/{bucket}")
        for span in range(first // _SPAN_BUCKETS, kept // _SPAN_BUCKETS):
            await self._store.drop(Table.ALARMS, f"{shard}/index/{span}")

    async def _buckets(self, shard: int, first: int, last: int) -> AsyncIterator[int]:
        """Those that may hold alarms. A sweep that keeps up has no need of the index."""
        if last - first <= 1:
            for bucket in range(first, last + 1):
                yield bucket
            return
        for span in range(first // _SPAN_BUCKETS, last // _SPAN_BUCKETS + 1):
            index = f"{shard}/index/{span}"
            for name, _ in await self._store.scan(Table.ALARMS, index, "", _SPAN_BUCKETS):
                if first <= int(name) <= last:
                    yield int(name)

    async def _mark(self, shard: int, name: str) -> int:
        return max(await self._store.mark(f"alarms/{shard}/{name}"), self._stamp.created_at_ms)

    async def _write_all(self, alarms: Mapping[AgentKey, int]) -> None:
        if alarms:
            await asyncio.gather(*(self.write(key, due_ms) for key, due_ms in alarms.items()))
