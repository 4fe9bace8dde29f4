"""What only SQLite has: files that erased text must leave, and a disk to wait for."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from random import Random

import pytest

from wakeline_infra.store.port import LogEntry, Table
from wakeline_infra.store.sqlite import SqliteStore, writer
from wakeline_schemas.errors import Unavailable

OWNERS = [f"<secret of {number}>" for number in range(10)]


@pytest.fixture
def open_store(tmp_path):
    return lambda: SqliteStore.open(tmp_path / "store.db")


@pytest.fixture
def on_disk(tmp_path):
    files = [tmp_path / "store.db", tmp_path / "store.db-wal"]
    return lambda text: any(text.encode() in file.read_bytes() for file in files)


async def erase_each_owner(store, on_disk, write, erase):
    """Their rows share pages and differ in size, which is when SQLite leaves copies behind."""
    random = Random(0)
    rows = [(random.choice(OWNERS), number) for number in range(1, 4000)]
    repeats = [5000 if number % 100 == 0 else random.randrange(1, 80) for _, number in rows]
    writes = [(*row, row[0].encode() * times) for row, times in zip(rows, repeats, strict=True)]
    for some in (writes, writes[::3]):  # a write may be repeated
        await asyncio.gather(*(write(f"p{OWNERS.index(o)}", n, value) for o, n, value in some))
    await store.scrub()
    for index, owner in enumerate(OWNERS):
        assert on_disk(owner)
        await asyncio.gather(*(erase(f"p{index}", number) for o, number in rows if o == owner))
        await store.scrub()
        assert not on_disk(owner)


async def test_blanked_payloads_leave_the_files(store, on_disk):
    def append(log, seq, payload):
        return store.append(log, LogEntry(seq, 1, "write", payload))

    await erase_each_owner(store, on_disk, append, store.blank)


@pytest.mark.parametrize("table", [Table.AGENTS, Table.MESSAGES])
async def test_replaced_values_leave_the_files(store, on_disk, table):
    await erase_each_owner(
        store,
        on_disk,
        lambda partition, key, value: store.claim(table, partition, str(key), value),
        lambda partition, key: store.replace(table, partition, str(key), b"erased"),
    )


@pytest.mark.parametrize("whole", [False, True], ids=["delete", "drop"])
@pytest.mark.parametrize("table", [Table.DIRECTORY, Table.BLOBS])
async def test_removed_rows_leave_the_files(store, on_disk, table, whole):
    def remove(partition, key):
        return store.drop(table, partition) if whole else store.delete(table, partition, str(key))

    def put(partition, key, value):
        return store.put(table, partition, str(key), value)

    await erase_each_owner(store, on_disk, put, remove)


async def test_a_scrub_takes_its_turn_among_busy_writers_and_readers(store, on_disk):
    async def work(log):
        for seq in range(1, 40):
            await store.append(log, entry := LogEntry(seq, 1, "write", b"kept"))
            assert await store.read_back(log, None, 1) == [entry]

    async def erase(owner):
        await store.append(owner[1:], LogEntry(1, 1, "write", owner.encode()))
        await asyncio.gather(store.blank(owner[1:], 1), store.scrub())
        assert not on_disk(owner)

    await asyncio.gather(*map(work, "abc"), *map(erase, OWNERS))


async def test_a_scrub_fails_while_a_backup_still_reads_the_old_text(store, on_disk, tmp_path):
    await store.put(Table.BLOBS, "partition", "key", b"<secret>")
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM blobs").fetchall()
        await store.drop(Table.BLOBS, "partition")
        with pytest.raises(Unavailable, match="still reading"):
            await store.scrub()
        await store.put(Table.BLOBS, "other", "key", b"Writes go on.")
    await store.scrub()
    assert not on_disk("<secret>")


async def test_the_write_ahead_log_stays_bounded(store, tmp_path):
    for seq in range(1, 600):
        await store.append("log", LogEntry(seq, 1, "write", bytes(100_000)))
    assert (tmp_path / "store.db-wal").stat().st_size < 25_000_000


@pytest.fixture
def synced_on_the_loop(monkeypatch):
    seen, sync = [], writer.Writer._sync

    def noted(self):
        seen.append(threading.current_thread() is threading.main_thread())
        sync(self)

    monkeypatch.setattr(writer, "_QUICK_S", 60)
    monkeypatch.setattr(writer.Writer, "_sync", noted)
    return seen


@pytest.mark.parametrize(
    ("quick_s", "size_bytes", "on_the_loop"), [(60, 100, True), (60, 10**6, False), (0, 100, False)]
)
async def test_the_loop_waits_for_the_disk_only_if_that_is_quick_and_the_commit_small(
    store, synced_on_the_loop, monkeypatch, quick_s, size_bytes, on_the_loop
):
    monkeypatch.setattr(writer, "_QUICK_S", quick_s)
    for seq in (1, 2):
        await store.append("log", LogEntry(seq, 1, "write", bytes(size_bytes)))
    assert synced_on_the_loop == [False, on_the_loop]


async def test_a_write_that_changes_nothing_does_not_show_that_the_disk_is_quick(
    store, synced_on_the_loop
):
    await store.blank("log", 1)
    await store.append("log", LogEntry(1, 1, "write", b"small"))
    assert synced_on_the_loop == [False]


async def test_erasing_neither_holds_the_loop_nor_doubles_the_folder(
    store, synced_on_the_loop, tmp_path
):
    for seq in range(1, 61):
        await store.append("log", LogEntry(seq, 1, "write", b"x" * 2**20))
    for seq in range(1, 61):
        await store.blank("log", seq)
    assert not any(synced_on_the_loop)
    (log,) = tmp_path.rglob("*-wal")
    assert log.stat().st_size < 40 * 2**20


async def test_writes_go_on_while_scrubs_rest_and_one_scrub_then_serves_all(tmp_path, monkeypatch):
    scrubs = []
    monkeypatch.setattr(writer, "_SCRUB_REST", 10**9)
    monkeypatch.setattr(writer.scrubbing, "scrub", scrubs.append)
    store = await SqliteStore.open(tmp_path / "resting.db")
    await store.scrub()
    waiting = asyncio.gather(store.scrub(), store.scrub())
    for seq in (1, 2):
        await store.append("log", LogEntry(seq, 1, "write", b"small"))
    assert (len(scrubs), waiting.done()) == (1, False)
    await store.close()
    await waiting
    assert len(scrubs) == 2
