"""The one connection that writes, and the queue in front of it.

Statements run on the event loop, and only the wait for the disk runs in a thread. The reason is
the interpreter lock: `sqlite3` gives it up around every statement, and a thread that ran them
would wait up to 5 ms to get it back each time. Writes that arrive during one commit share the next.

A fast disk syncs a small commit in less time than a thread takes to wake and to answer. So while
commits are that quick, small ones skip the thread. Checkpoints, which are never quick, do not.
"""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Final, NamedTuple, TypeVar

from wakeline_infra.store.sqlite import scrubbing
from wakeline_schemas.errors import Unavailable

T = TypeVar("T")
_Queue = list[tuple[T, asyncio.Future[Any]]]

_PAGE_BYTES: Final = 4096
_SMALL_PAGES: Final = 12
_QUICK_S: Final = 0.0005
# Writes wait for a checkpoint. Before the first, a sync grows the log, which doubles its time.
_CHECKPOINT_PAGES: Final = 1000
_LINGER_S: Final = 0.002
# A scrub holds up every write. So the next waits this many times as long, and serves all who ask.
_SCRUB_REST: Final = 3


class _Write(NamedTuple):
    statement: str
    values: tuple[Any, ...]
    # For a conditional write: finds what holds the row, given the first two values.
    holder: str | None
    erases: bool  # so it overwrites pages, and nobody knows how many

    @property
    def pages(self) -> int:
        """About how many it adds to the write-ahead log."""
        if self.erases:
            return _SMALL_PAGES
        value = self.values[-1]
        return 1 + (len(value) // _PAGE_BYTES if type(value) is bytes else 0)


class Writer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._disk = ThreadPoolExecutor(1, "sqlite")
        self._writes: _Queue[_Write] = []
        self._scrubs: _Queue[None] = []
        self._flusher: asyncio.Task[None] | None = None
        self._rest: asyncio.TimerHandle | None = None
        self._was_quick = False
        self._logged_pages = 0  # since the last checkpoint

    def write(
        self,
        statement: str,
        values: tuple[Any, ...],
        holder: str | None = None,
        erases: bool = False,
    ) -> asyncio.Future[Any]:
        """Gives what `holder` found if the write changed nothing, and otherwise None."""
        self._start()
        return self._join(self._writes, _Write(statement, values, holder, erases))

    def write_soon(self, statement: str, values: tuple[Any, ...]) -> asyncio.Future[Any]:
        """For a write that is in no hurry: it waits a moment to share another's sync."""
        self._loop.call_later(_LINGER_S, self._start)
        return self._join(self._writes, _Write(statement, values, None, False))

    def scrub(self) -> asyncio.Future[Any]:
        self._start()
        return self._join(self._scrubs, None)

    async def close(self) -> None:
        self._start()
        while self._rest is not None or self._flusher is not None:
            await (self._flusher or self._end_rest())
        self._disk.shutdown()
        self._connection.close()

    def _join(self, queue: _Queue[T], request: T) -> asyncio.Future[Any]:
        done = self._loop.create_future()
        queue.append((request, done))
        return done

    def _start(self) -> asyncio.Task[None]:
        self._flusher = self._flusher or self._loop.create_task(self._flush())
        return self._flusher

    def _end_rest(self) -> asyncio.Task[None]:
        if self._rest is not None:
            self._rest.cancel()
        self._rest = None
        return self._start()

    async def _flush(self) -> None:
        try:
            while self._writes or (self._scrubs and self._rest is None):
                # Taken together, so that a scrub follows every write that was queued before it.
                writes, self._writes = self._writes, []
                scrubs: _Queue[None] = []
                if self._rest is None:
                    scrubs, self._scrubs = self._scrubs, []
                if writes:
                    await self._serve(writes, self._commit)
                if scrubs:
                    await self._serve(scrubs, self._scrub)
                if self._logged_pages >= _CHECKPOINT_PAGES:
                    self._logged_pages = 0
                    await self._loop.run_in_executor(self._disk, self._checkpoint)
        finally:
            self._flusher = None

    async def _serve(
        self, batch: _Queue[T], work: Callable[[list[T]], Awaitable[list[Any]]]
    ) -> None:
        try:
            if self._connection.in_transaction:  # the last batch failed
                self._connection.execute("ROLLBACK")
            answers = await work([request for request, _ in batch])
        except Exception as error:  # a task's edge: everyone in the batch must hear of it
            for _, done in batch:
                if not done.done():
                    done.set_exception(unavailable(error))
            return
        for (_, done), answer in zip(batch, answers, strict=True):
            if not done.done():
                done.set_result(answer)

    async def _commit(self, writes: list[_Write]) -> list[Any]:
        execute = self._connection.execute
        holders: list[Any] = []
        execute("BEGIN IMMEDIATE")
        changes = self._connection.total_changes
        for statement, values, holder, _ in writes:
            if execute(statement, values).rowcount or holder is None:
                holders.append(None)
            else:
                holders.append(execute(holder, values[:2]).fetchone()[0])
        pages = 2 + sum(write.pages for write in writes)  # the file's header, and an index
        self._logged_pages += pages
        if changes == self._connection.total_changes:
            self._connection.commit()  # It has nothing to sync, and so tells nothing of the disk.
        elif self._was_quick and pages <= _SMALL_PAGES:
            self._sync()
        else:
            await self._loop.run_in_executor(self._disk, self._sync)
        return holders

    def _sync(self) -> None:
        self._was_quick, started = False, time.perf_counter()
        self._connection.commit()
        self._was_quick = time.perf_counter() - started < _QUICK_S

    def _checkpoint(self) -> None:
        with suppress(sqlite3.Error):  # the commits are safe in the log, and the next one will do
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    async def _scrub(self, requests: list[None]) -> list[None]:
        started = time.perf_counter()
        await self._loop.run_in_executor(self._disk, scrubbing.scrub, self._connection)
        rest_s = _SCRUB_REST * (time.perf_counter() - started)
        self._rest = self._loop.call_later(rest_s, self._end_rest)
        return [None] * len(requests)


def unavailable(error: Exception) -> Unavailable:
    return Unavailable(f"SQLite failed: {error}.")
