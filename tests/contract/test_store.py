"""What every store promises."""

import asyncio
import random

import pytest

from tests.contract.waiting import settled
from wakeline_infra.store.cassandra import BUCKET_EVENTS as EDGE
from wakeline_infra.store.port import LogEntry, Table, is_large
from wakeline_schemas.limits import COMMIT_EVENTS, KIB, MIB, PAGE_BYTES

# The first position, and the size of each entry.
SHAPES = {
    "short": (1, [3, 1, 8]),
    "ends just before an edge": (1, [COMMIT_EVENTS, COMMIT_EVENTS - 1]),
    "ends just after an edge": (EDGE - 2, [2, 1]),
    "ends with an entry across an edge": (1, [COMMIT_EVENTS, 2000, 100]),
    "has the longest entry at an edge": (EDGE - 1, [COMMIT_EVENTS, 1]),
    "crosses many edges": (1, [COMMIT_EVENTS, 7, COMMIT_EVENTS, 1] * 3),
    "starts late": (1_000_000, [5, COMMIT_EVENTS, COMMIT_EVENTS, 2]),
    "starts on an edge": (3 * EDGE, [1, 1]),
    "starts past 32 bits": (2**45, [4]),
}


async def write(store, log, seq, sizes, payloads=None):
    entries = []
    for index, size in enumerate(sizes):
        payload = payloads[index] if payloads else b"at %d" % seq
        entries.append(LogEntry(seq, size, f"write-{seq}", payload))
        assert await store.append(log, entries[-1]) == entries[-1].token
        seq += size
    return entries


async def read_on(store, log, seq, limit=256):
    entries = []
    while page := await store.read(log, seq, limit):
        assert len(page) <= limit
        entries += page
        seq = page[-1].last_seq + 1
    return entries


async def read_back_from(store, log, seq, limit=256):
    entries = []
    while page := await store.read_back(log, seq, limit):
        assert len(page) <= limit
        entries += page
        seq = page[-1].seq - 1
    return entries


async def test_a_log_that_was_never_written_is_empty(store, name):
    assert await store.read(name, 1, 10) == []
    assert await store.read_back(name, None, 10) == []


async def test_a_position_keeps_its_first_entry_and_names_its_writer(store, name):
    first = LogEntry(1, 2, "first", b"one")
    assert await store.append(name, first) == "first"
    assert await store.append(name, LogEntry(1, 5, "second", b"two" * 50_000)) == "first"
    assert await store.read(name, 1, 10) == [first]


async def test_a_repeated_append_recognises_itself(store, name):
    (entry,) = await write(store, name, 1, [2])
    assert await store.append(name, entry) == entry.token
    assert await store.read(name, 1, 10) == [entry]


@pytest.mark.parametrize("seq", [1, EDGE])
async def test_racing_writers_all_learn_the_one_winner(store, name, seq):
    entries = [LogEntry(seq, n + 1, f"writer-{n}", b"%d" % n) for n in range(8)]
    tokens = await asyncio.gather(*(settled(store.append, name, each) for each in entries))
    (stored,) = await store.read(name, seq, 10)
    assert stored in entries
    assert set(tokens) == {stored.token}


async def test_writers_that_race_along_a_log_leave_no_gap_and_lose_no_win(store, name):
    async def race(size):
        won = []
        for attempt in range(8):
            last = await store.read_back(name, None, 1)
            entry = LogEntry(last[0].last_seq + 1 if last else 1, size, f"{size}-{attempt}", b"")
            if await settled(store.append, name, entry) == entry.token:
                won.append(entry)
        return won

    wins = await asyncio.gather(*(race(size) for size in (900, 1500, COMMIT_EVENTS)))
    log = await read_on(store, name, 1)
    assert log == sorted(entry for won in wins for entry in won)
    assert [entry.seq for entry in log] == [1] + [entry.last_seq + 1 for entry in log[:-1]]


@pytest.mark.parametrize("shape", SHAPES)
async def test_a_log_reads_the_same_from_any_position_in_either_direction(store, name, shape):
    entries = await write(store, name, *SHAPES[shape])
    first, last = entries[0].seq, entries[-1].last_seq
    positions = {seq for each in entries for seq in (each.seq, each.seq + 1, each.last_seq)}
    for seq in positions:
        before = [each for each in reversed(entries) if each.seq <= seq]
        assert await read_back_from(store, name, seq, 3) == before
    for index, seq in enumerate([*(each.seq for each in entries), last + 1]):
        assert await store.read(name, seq, 3) == entries[index : index + 3]
        assert await store.read(name, seq, 1000) == entries[index:]
    assert await read_on(store, name, first, 1) == entries
    assert await read_back_from(store, name, None) == entries[::-1]


async def test_the_end_is_the_newest_entry_after_every_append(store, name):
    seq = 1
    for size in [COMMIT_EVENTS, COMMIT_EVENTS - 1, 1, COMMIT_EVENTS, 2040, 20, 1]:
        entries = await write(store, name, seq, [size])
        assert await store.read_back(name, None, 1) == entries
        seq += size


async def test_a_late_refused_append_does_not_move_the_end_back(open_store, store, name):
    entries = await write(store, name, EDGE, [COMMIT_EVENTS] * 6)
    stale = await open_store()
    assert await stale.append(name, LogEntry(EDGE, 1, "stale", b"")) == entries[0].token
    assert await stale.read_back(name, None, 1) == entries[-1:]
    await stale.close()


async def test_logs_with_similar_names_are_apart(store, name):
    logs = [name, f"{name}/", f"{name}/é", f"{name}/É", f"{name}'; --", f"{name}/🌊"]
    for log in logs:
        await store.append(log, LogEntry(1, 1, log, log.encode()))
    for log in logs:
        assert await store.read(log, 1, 10) == [LogEntry(1, 1, log, log.encode())]


async def test_payloads_of_any_size_read_back_whole(store, name):
    sizes = [0, 1, 32 * KIB, 32 * KIB + 1, 5, 3 * MIB, 100 * KIB, 0]
    entries = await write(store, name, 1, [1] * len(sizes), [random.randbytes(n) for n in sizes])
    assert await read_on(store, name, 1) == entries
    assert await read_back_from(store, name, None) == entries[::-1]


async def test_a_read_of_large_entries_is_bounded_in_bytes(store, name):
    await write(store, name, 1, [1] * 7, [bytes(3 * MIB)] * 7)
    for page in (await store.read(name, 1, 256), await store.read_back(name, None, 256)):
        assert 0 < sum(len(entry.payload) for entry in page) <= PAGE_BYTES
        assert is_large(page)


@pytest.mark.parametrize("table", Table)
async def test_a_claimed_row_keeps_its_first_value(store, name, table):
    assert await store.get(table, name, "key") is None
    assert await store.claim(table, name, "key", b"first") == b"first"
    assert await store.claim(table, name, "key", b"second") == b"first"
    assert await store.get(table, name, "key") == b"first"
    assert await store.scan(table, name, "", 10) == [("key", b"first")]


async def test_racing_claims_all_learn_the_one_value(store, name):
    claims = (settled(store.claim, Table.AGENTS, name, "key", b"%d" % n) for n in range(8))
    assert set(await asyncio.gather(*claims)) == {await store.get(Table.AGENTS, name, "key")}


async def test_the_later_put_wins(store, name):
    # Descending, because Cassandra settles a tie in time in favour of the greater value.
    for value in range(50, 0, -1):
        await store.put(Table.HEARTBEATS, name, "key", bytes([value]))
        assert await store.get(Table.HEARTBEATS, name, "key") == bytes([value])
    values = [bytes([value]) for value in range(100, 50, -1)]
    await asyncio.gather(*(store.put(Table.HEARTBEATS, name, "key", each) for each in values))
    assert await store.get(Table.HEARTBEATS, name, "key") == values[-1]


async def test_an_empty_value_is_not_a_missing_row(store, name):
    await store.put(Table.ALARMS, name, "put", b"")
    assert await store.claim(Table.ALARMS, name, "claimed", b"") == b""
    assert await store.claim(Table.ALARMS, name, "claimed", b"other") == b""
    assert await store.get(Table.ALARMS, name, "put") == b""
    assert await store.scan(Table.ALARMS, name, "", 10) == [("claimed", b""), ("put", b"")]


async def test_a_partition_or_a_key_may_be_empty(store, name):
    await store.put(Table.META, "", name, b"no partition")
    await store.claim(Table.META, name, "", b"no key")
    assert await store.get(Table.META, "", name) == b"no partition"
    assert await store.get(Table.META, name, "") == b"no key"


async def test_tables_and_partitions_are_apart(store, name):
    await store.put(Table.BLOBS, name, "key", b"value")
    assert await store.get(Table.DIRECTORY, name, "key") is None
    assert await store.scan(Table.BLOBS, f"{name}2", "", 10) == []


async def test_a_scan_follows_the_bytes_of_the_keys(store, name):
    # In UTF-16, which Java compares by, the wave would come before U+FFFD.
    keys = ["a", "B", "é", "10", "9", "a\x00b", "a b", "ab", "\ufffd", "🌊", "z", "'"]
    await asyncio.gather(*(store.put(Table.DIRECTORY, name, key, key.encode()) for key in keys))
    rows = [(key, key.encode()) for key in sorted(keys, key=str.encode)]
    assert await store.scan(Table.DIRECTORY, name, "", 100) == rows
    for index, (key, _) in enumerate(rows, 1):
        assert await store.scan(Table.DIRECTORY, name, key, 2) == rows[index : index + 2]


async def test_a_scan_is_not_cut_short_of_its_limit(store, name):
    keys = [f"{n:05}" for n in range(5100)]  # A driver's page is 5,000 rows.
    for start in range(0, len(keys), 300):
        await asyncio.gather(*(store.put(Table.ALARMS, name, k, b"") for k in keys[start:][:300]))
    assert [key for key, _ in await store.scan(Table.ALARMS, name, "", 10_000)] == keys


async def test_large_writes_do_not_fail_the_small_ones_beside_them(store, name):
    values = [random.randbytes(2 * MIB if n % 8 == 0 else 10) for n in range(64)]

    async def put(index):
        await asyncio.sleep(index / 2000)  # so that some start while a socket is full
        await store.put(Table.BLOBS, name, str(index), values[index])

    await asyncio.gather(*(put(index) for index in range(len(values))))
    assert await store.get(Table.BLOBS, name, "8") == values[8]


async def test_dropping_takes_one_partition(store, name):
    await store.put(Table.ALARMS, name, "key", b"old")
    await store.put(Table.ALARMS, f"{name}2", "key", b"new")
    await store.drop(Table.ALARMS, name)
    await store.drop(Table.ALARMS, name)
    assert await store.scan(Table.ALARMS, name, "", 10) == []
    assert await store.get(Table.ALARMS, f"{name}2", "key") == b"new"


async def test_a_mark_only_grows(store, name):
    assert await store.mark(name) == 0
    for value, highest in [(1, 1), (256, 256), (255, 256), (2**62, 2**62), (7, 2**62)]:
        await store.raise_mark(name, value)
        assert await store.mark(name) == highest


async def test_racing_marks_end_at_the_highest(store, name):
    await asyncio.gather(*(store.raise_mark(name, n) for n in random.sample(range(1, 51), 50)))
    assert await store.mark(name) == 50


async def test_a_mark_does_not_disturb_the_log_of_the_same_name(store, name):
    entries = await write(store, name, 2 * EDGE, [1])
    await store.raise_mark(name, 1)
    assert await store.mark(name) == 1
    assert await store.read_back(name, None, 1) == entries


async def test_a_cancelled_write_is_whole_or_absent_and_harms_no_other(store, name):
    entry = LogEntry(1, 1, "cancelled", b"payload")
    append = asyncio.create_task(store.append(name, entry))
    await asyncio.sleep(0)
    append.cancel()
    await store.put(Table.META, name, "key", b"value")
    assert await store.read(name, 1, 1) in ([], [entry])


async def test_what_was_written_outlives_its_writer(open_store, name):
    writer = await open_store()
    entries = await write(writer, name, 1, [COMMIT_EVENTS] * 5)
    await writer.claim(Table.AGENTS, name, "key", b"value")
    await writer.raise_mark(name, 9)
    await writer.close()
    reader = await open_store()
    assert await read_back_from(reader, name, None) == entries[::-1]
    assert await reader.get(Table.AGENTS, name, "key") == b"value"
    assert await reader.mark(name) == 9
    await reader.close()
