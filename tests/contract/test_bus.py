"""What every bus promises."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest

from tests.contract.brokers import SHARDS, Node, Reader
from tests.contract.waiting import until
from wakeline_infra.bus.port import Record
from wakeline_schemas.frames import Activation, Committed, Delta, Marked, Streamed, Watch
from wakeline_schemas.limits import BODY_BYTES, MIB

EVERY_SHARD = set(range(SHARDS))


def share_the_shards(*nodes):
    owned = sorted(shard for node in nodes for shard in node.shards)
    return owned == sorted(EVERY_SHARD) and all(node.shards for node in nodes)


def committed(seq):
    return Committed("tenant", "agent", seq, 1, "token", b"\x00\xff" if seq % 2 else None)


async def test_a_lone_member_has_every_shard_until_it_leaves(bus):
    assert bus.connected
    node = Node()
    activation = Activation("tenant", "agént", wake=False, watch=Watch("api", "outcomes", True))
    async with bus.join_fleet(node):
        await until(lambda: node.shards == EVERY_SHARD)
        for shard in EVERY_SHARD:
            await bus.activate(shard, activation)
        await until(lambda: node.activations == [activation] * SHARDS)
    assert node.shards == set()


async def test_activations_that_are_sent_together_arrive_in_order(bus):
    watches = [Watch("api", "everything", mark=str(number)) for number in range(600)]
    activations = [Activation("tenant", each.mark, False, each) for each in watches]
    async with bus.join_fleet(node := Node()):
        await until(lambda: node.shards == EVERY_SHARD)
        await bus.activate(0, *activations)
        await until(lambda: node.activations == activations)


async def test_an_activation_sent_as_the_shard_is_assigned_arrives(bus):
    class Eager(Node):
        async def assigned(self, shards):
            for shard in shards:
                await bus.activate(shard, Activation("tenant", str(shard)))

    await bus.activate(0, Activation("tenant", "sent to nobody"))
    async with bus.join_fleet(node := Eager()):
        await until(lambda: set(node.agents) >= {str(shard) for shard in EVERY_SHARD})


async def test_two_members_share_the_shards_and_each_hears_only_of_its_own(bus):
    old, new = Node(), Node()
    async with bus.join_fleet(old):
        await until(lambda: share_the_shards(old))
        async with bus.join_fleet(new):
            await until(lambda: share_the_shards(old, new))
            for shard in EVERY_SHARD:
                await bus.activate(shard, Activation("tenant", str(shard)))
            await until(lambda: len(old.agents + new.agents) == SHARDS)
            for node in (old, new):
                assert {int(agent) for agent in node.agents} == node.shards
        await until(lambda: share_the_shards(old))


@pytest.mark.parametrize("reason", ["another joins", "it leaves"])
async def test_nobody_gets_a_shard_until_its_owner_has_let_go(bus, reason):
    old, new = Node(), Node()
    async with AsyncExitStack() as olds, AsyncExitStack() as news:
        await olds.enter_async_context(bus.join_fleet(old))
        await until(lambda: share_the_shards(old))
        if reason == "it leaves":
            await news.enter_async_context(bus.join_fleet(new))
            await until(lambda: share_the_shards(old, new))
        old.revoking = False
        old.may_let_go.clear()
        change = asyncio.create_task(
            olds.aclose()
            if reason == "it leaves"
            else news.enter_async_context(bus.join_fleet(new))
        )
        await until(lambda: old.revoking)
        await asyncio.sleep(0.5)  # Several heartbeats, in which a wrong hand-over could happen.
        overlap = old.shards & new.shards
        old.may_let_go.set()
        await change
        assert not overlap
        staying = [new] if reason == "it leaves" else [old, new]
        await until(lambda: share_the_shards(*staying))


async def test_a_member_whose_task_is_cancelled_is_still_revoked(bus):
    async def serve():
        async with bus.join_fleet(node):
            await asyncio.Event().wait()

    node = Node()
    task = asyncio.create_task(serve())
    await until(lambda: node.shards)
    task.cancel()
    await asyncio.wait([task])
    assert node.shards == set()


async def test_a_node_gets_its_frames_in_order_from_the_moment_it_listens(bus):
    streamed = Streamed("tenant", "other", 3, Delta("id", "Content", "", "", 0, "🌊" * MIB))
    frames = [*map(committed, range(200)), streamed, committed(200), Marked("tenant", "agent", "m")]
    first, second = [], []
    async with bus.read_frames("api-1", first.append):
        for frame in frames:
            bus.publish_frame("api-1", frame)
        await until(lambda: len(first) == len(frames))
    async with bus.read_frames("api-1", second.append):
        bus.publish_frame("api-1", committed(201))
        await until(lambda: second)
    assert first == frames
    assert second == [committed(201)]


async def test_each_node_gets_its_own_frames_and_an_absent_node_is_no_error(bus):
    one, two = [], []
    async with bus.read_frames("api-1", one.append), bus.read_frames("api-2", two.append):
        bus.publish_frame("nobody", committed(0))
        bus.publish_frame("api-1", committed(1))
        bus.publish_frame("api-2", committed(2))
        await until(lambda: committed(1) in one and committed(2) in two)


async def test_the_inbox_gives_each_key_in_order_from_before_the_first_reader(broker):
    records = [(b"agent-%d" % (n % 5), b"%d" % n) for n in range(1500)]
    broker.produce(*records[:1200])
    async with broker.bus.read_inbox(reader := Reader()):
        broker.produce(*records[1200:])
        await until(lambda: len(reader.records) == len(records))
    read = [(record.key, record.value) for record in reader.records]
    assert sorted(read, key=lambda each: each[0]) == sorted(records, key=lambda each: each[0])
    assert len({record.origin for record in reader.records}) == len(records)


async def test_odd_records_arrive_as_they_were_written(broker):
    records = [
        (None, b"no key", []),
        (b"no value", None, []),
        (b"", b"", []),
        (b"\xff\xfe", b"\xc3\x28", [("binary", b"\xff"), ("null", None), ("null", b"")]),
        (b"reply", b"{", [("content-type", b"application/json"), ("reply_to", b"elsewhere")]),
        (b"too large", random.randbytes(BODY_BYTES + 1), []),
    ]
    broker.produce(*records)
    async with broker.bus.read_inbox(reader := Reader()):
        await until(lambda: len(reader.records) == len(records))
    read = [(each.key, each.value, list(each.headers)) for each in reader.records]
    assert all(record in read for record in records)


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
async def test_a_batch_whose_handler_raises_comes_again_before_any_later_record(broker, error):
    failed = []

    async def handle(batch):
        if not failed:
            failed.extend(batch)
            broker.produce((b"agent", b"second"))
            raise error
        await reader(batch)

    reader = Reader()
    broker.produce((b"agent", b"first"))
    async with broker.bus.read_inbox(handle):
        await until(lambda: len(reader.records) == 2)
    assert reader.values == [b"first", b"second"]
    assert reader.records[:1] == failed


async def test_the_next_reader_starts_at_the_batch_that_was_not_finished(broker):
    finished, unfinished, successor = Reader(), Reader(), Reader()

    async def handle(batch):
        if finished.records:
            await unfinished(batch)
            await asyncio.Event().wait()
        await finished(batch)

    async with broker.bus.read_inbox(handle):
        broker.produce((b"agent", b"finished"))
        await until(lambda: finished.records)
        broker.produce((b"agent", b"unfinished"))
        await until(lambda: unfinished.records)
    async with broker.bus.read_inbox(successor):
        await until(lambda: successor.records)
    assert successor.values == [b"unfinished"]
    assert successor.records == unfinished.records


async def test_readers_that_come_and_go_miss_no_record_and_skip_none(broker):
    seen = {b"agent-%d" % n: [] for n in range(8)}

    async def handle(batch):
        await asyncio.sleep(0.03)  # so that readers come and go in the middle of the backlog
        for record in batch:
            if int(record.value) == len(seen[record.key]):
                seen[record.key].append(record.value)

    broker.produce(*[(key, b"%d" % n) for n in range(2000) for key in seen])
    async with broker.bus.read_inbox(handle):
        await until(lambda: any(seen.values()))
        async with broker.bus.read_inbox(handle):
            await until(lambda: sum(map(len, seen.values())) > 10_000)
        await until(lambda: all(len(values) == 2000 for values in seen.values()))


async def test_a_dead_letter_is_the_whole_record_with_its_reason(broker):
    records = [
        Record("0-1-2", b"\xff", random.randbytes(2 * BODY_BYTES), [("own", b"\xfe"), ("n", None)]),
        Record("0-2-2", None, None, []),
    ]
    for record in records:
        await broker.bus.publish_dead_letter(record, "invalid", "Ünreadable.")
    assert sorted(broker.dead_letters()) == [(each, "invalid", "Ünreadable.") for each in records]


async def test_results_are_published_under_their_agent_in_order(broker):
    values = [b"{}", random.randbytes(5 * MIB), b"last"]
    for value in values:
        await broker.bus.publish_result("agént", value)
    assert broker.results() == [("agént", value) for value in values]
