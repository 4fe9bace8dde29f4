"""Logs as wide rows.

An entry lives in the bucket of its first event. No entry is as long as a bucket, so the entry
before or after any position is in that position's bucket or in the one next to it.

A log's end is found through a mark on its newest bucket. The mark is raised before the first
append there, so it is never behind, and it is one ahead if that append failed. Bucket 0 needs no
mark, and most logs never leave it.
"""

from typing import Final

from wakeline_infra.recent import Recent
from wakeline_infra.store.cassandra import cql
from wakeline_infra.store.cassandra.marks import Marks
from wakeline_infra.store.cassandra.statements import Rows, Statements
from wakeline_infra.store.port import READ_BYTES, LogEntry, is_large
from wakeline_schemas.limits import KIB

# Part of the stored format: under another size, entries would be looked for in the wrong rows.
BUCKET_EVENTS: Final = 4096

_INLINE_BYTES: Final = 32 * KIB  # a scan of 256 entries is then at most 8 MiB
_REMEMBERED_MARKS: Final = 16_384


class Logs:
    def __init__(self, statements: Statements) -> None:
        self._append = statements.prepare(cql.APPEND, cql.LOGS)
        self._append_bulk = statements.prepare(cql.APPEND_BULK, cql.LOGS)
        self._blank = statements.prepare(cql.BLANK, cql.LOGS)
        self._read = statements.prepare(cql.READ, cql.LOGS)
        self._read_back = statements.prepare(cql.READ_BACK, cql.LOGS)
        self._read_bulk = statements.prepare(cql.READ_BULK, cql.LOGS)
        self._newest_buckets = Marks(statements, cql.NEWEST_BUCKETS)
        # A bucket that the mark has reached. Forgetting it only costs raising or reading it again.
        self._marked: Recent[str, int] = Recent(_REMEMBERED_MARKS)

    async def append(self, log: str, entry: LogEntry) -> str:
        bucket = entry.seq // BUCKET_EVENTS
        if bucket > (self._marked.get(log) or 0):
            await self._newest_buckets.raise_to(log, bucket)
            self._marked.put(log, bucket)
        if len(entry.payload) <= _INLINE_BYTES:
            (row,) = await self._append(log, bucket, *entry)
        else:
            (row,) = await self._append_bulk(log, bucket, *entry, len(entry.payload))
        return entry.token if row[0] else str(row[-1])

    async def read(self, log: str, seq: int, limit: int) -> list[LogEntry]:
        entries: list[LogEntry] = []
        while True:
            bucket = seq // BUCKET_EVENTS
            rows = await self._read(log, bucket, seq, limit - len(entries))
            if not rows:
                return entries
            entries += await self._entries(log, rows)
            seq = entries[-1].last_seq + 1
            if seq // BUCKET_EVENTS == bucket or len(entries) == limit or is_large(entries):
                return entries

    async def read_back(self, log: str, seq: int | None, limit: int) -> list[LogEntry]:
        if seq is None:
            return await self._entries(log, await self._last_rows(log, limit))
        bucket = seq // BUCKET_EVENTS
        rows = await self._read_back(log, bucket, seq, limit)
        if not rows and bucket > 0:
            rows = await self._read_back(log, bucket - 1, seq, limit)
        return await self._entries(log, rows)

    async def blank(self, log: str, seq: int) -> None:
        await self._blank(log, seq // BUCKET_EVENTS, seq)

    async def _last_rows(self, log: str, limit: int) -> Rows:
        async def end_of(bucket: int) -> Rows:
            return await self._read_back(log, bucket, (bucket + 1) * BUCKET_EVENTS, limit)

        guessed = await end_of(guess := self._marked.get(log) or 0)
        if guessed and guessed[0][0] + guessed[0][1] < (guess + 1) * BUCKET_EVENTS:
            return guessed  # The next entry would be in this bucket too, so there is none.
        # The mark is at most one ahead. If both of those buckets are empty, the log starts late
        # and its first append is not stored, so there is nothing further down either.
        newest = await self._newest_buckets.get(log)
        for bucket in range(newest, max(newest - 2, -1), -1):
            if rows := (guessed if bucket == guess == 0 else await end_of(bucket)):
                self._marked.put(log, bucket)
                return rows
        return []

    async def _entries(self, log: str, rows: Rows) -> list[LogEntry]:
        """The first of one bucket's `rows`, as many as fit in a read, with their bulk fetched."""
        entries: list[LogEntry] = []
        bulky: dict[int, int] = {}
        size_bytes = 0
        for seq, size, token, payload, bulk_bytes in rows:
            if bulk_bytes:
                bulky[seq] = len(entries)
            entries.append(LogEntry(seq, size, token, payload))
            size_bytes += bulk_bytes or len(payload)
            if size_bytes > READ_BYTES:
                break
        if bulky:
            bucket = entries[0].seq // BUCKET_EVENTS
            bulk: dict[int, bytes] = dict(await self._read_bulk(log, bucket, list(bulky)))
            for seq, index in bulky.items():
                entries[index] = entries[index]._replace(payload=bulk[seq])
        return entries
