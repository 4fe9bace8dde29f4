"""What only Cassandra has: migration, refusals at start-up, buckets and outages."""

import asyncio
import struct
from contextlib import suppress
from itertools import count, islice

import pytest
from msgspec.structs import replace

from local.ports import HOST, free_port
from tests.contract.keyspaces import cassandra_settings, drop_keyspace, run_cql
from tests.contract.proxy import Proxy
from tests.contract.waiting import settled
from wakeline_infra.store.cassandra import BUCKET_EVENTS, CassandraStore, cql, migrate_cassandra
from wakeline_infra.store.cassandra.statements import Statements
from wakeline_infra.store.port import LogEntry, Table
from wakeline_schemas.errors import Misconfigured, Unavailable
from wakeline_schemas.limits import COMMIT_EVENTS


@pytest.fixture
def fresh(cassandra):
    settings = cassandra_settings(cassandra)
    yield settings
    drop_keyspace(settings)


@pytest.fixture
def open_store(keyspace):
    return lambda: CassandraStore.open(keyspace, {})


@pytest.fixture
def spy(monkeypatch):
    """`spy.sent` lists the statements, and `spy.before` is awaited ahead of each."""
    execute = Statements._execute

    class Spy:
        def __init__(self):
            self.sent = []

        async def before(self, statement, values):
            pass

    async def watched(self, prepared, *values):
        spy.sent.append(prepared.query_string)
        await spy.before(prepared.query_string, values)
        return await execute(self, prepared, *values)

    spy = Spy()
    monkeypatch.setattr(Statements, "_execute", watched)
    return spy


async def refusal(settings, environ=None):
    with pytest.raises(Misconfigured) as refused:
        await CassandraStore.open(settings, environ or {})
    assert "\n" not in str(refused.value)
    return str(refused.value)


def entry(seq, size=1):
    return LogEntry(seq, size, f"write-{seq}", b"")


def test_no_entry_can_pass_over_a_bucket():
    assert COMMIT_EVENTS <= BUCKET_EVENTS


async def test_migrations_may_race_and_repeat_and_supply_only_what_is_missing(fresh):
    assert "run wakeline migrate" in await refusal(fresh)
    await asyncio.gather(migrate_cassandra(fresh, {}), migrate_cassandra(fresh, {}))
    store = await CassandraStore.open(fresh, {})
    await store.put(Table.META, "partition", "key", b"kept")
    run_cql(fresh, f"DROP TABLE {fresh.keyspace}.calls")
    assert "calls is missing: run wakeline migrate" in await refusal(fresh)
    await migrate_cassandra(fresh, {})
    assert await store.get(Table.META, "partition", "key") == b"kept"
    assert await store.get(Table.CALLS, "partition", "key") is None
    await store.close()
    ((replication,),) = run_cql(fresh, cql.REPLICATION % f"'{fresh.keyspace}'")
    assert replication["class"].endswith("NetworkTopologyStrategy")


def test_only_the_calls_table_forgets_its_tombstones_soon(keyspace):
    graces = run_cql(
        keyspace,
        "SELECT table_name, gc_grace_seconds FROM system_schema.tables"
        f" WHERE keyspace_name = '{keyspace.keyspace}'",
    )
    assert [table for table, grace_s in graces if grace_s < 86400] == ["calls"]
    assert dict(graces)["calls"] <= 60


async def test_erasing_works_from_a_client_whose_clock_is_behind(store, name, monkeypatch):
    await store.append(name, LogEntry(1, 1, "write-1", b"secret" * 10_000))
    await store.claim(Table.AGENTS, name, "key", b"secret")
    monkeypatch.setattr(store._statements._session.cluster, "timestamp_generator", lambda: 1)
    await store.blank(name, 1)
    await store.replace(Table.AGENTS, name, "key", b"")
    assert await store.read(name, 1, 1) == [entry(1)]
    assert await store.get(Table.AGENTS, name, "key") == b""


async def test_blanking_empties_both_payload_columns_and_leaves_no_null(keyspace, store, name):
    for seq, payload in [(1, b"short"), (2, b"long" * 10_000)]:
        await store.append(name, LogEntry(seq, 1, "write", payload))
        await store.blank(name, seq)
    cells = f"SELECT payload, bulk, bulk_bytes FROM {keyspace.keyspace}.logs"
    assert run_cql(keyspace, f"{cells} WHERE log = '{name}' AND bucket = 0") == [(b"", b"", 0)] * 2


async def test_migrating_with_too_few_nodes_names_the_setting_and_creates_nothing(fresh):
    with pytest.raises(Misconfigured, match=r"cassandra\.replicas is 3"):
        await migrate_cassandra(replace(fresh, replicas=3), {})
    assert "keyspace" in await refusal(fresh)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"replicas": 3}, "cassandra.replicas"),
        ({"local_dc": "elsewhere"}, "cassandra.local_dc"),
        ({"username": "wakeline"}, "cassandra.password_env"),
        ({"username": "wakeline", "password_env": "UNSET_PASSWORD"}, "UNSET_PASSWORD"),
        ({"tls_ca_file": "ca.pem"}, "cassandra.tls"),
        ({"tls": True, "tls_ca_file": "missing.pem"}, "cassandra.tls_ca_file"),
        ({"tls": True}, "cassandra.tls"),
    ],
)
async def test_a_wrong_setting_is_named(keyspace, changes, named):
    assert named in await refusal(replace(keyspace, **changes))


async def test_a_periodic_commitlog_is_refused_unless_accepted(keyspace, monkeypatch):
    # The shared server syncs every batch, so its answer is replaced.
    periodic = cql.COMMITLOG_SYNC.replace("SELECT value", "SELECT (text) 'periodic'")
    assert run_cql(keyspace, cql.COMMITLOG_SYNC) == [("batch",)]
    monkeypatch.setattr(cql, "COMMITLOG_SYNC", periodic)
    assert "cassandra.accept_periodic_commitlog" in await refusal(keyspace)
    store = await CassandraStore.open(replace(keyspace, accept_periodic_commitlog=True), {})
    await store.close()


async def test_a_refused_password_is_named(keyspace):
    def text(value):
        return struct.pack(">H", len(value)) + value

    options, startup, login = 0x05, 0x01, 0x0F
    one = struct.pack(">H", 1)
    supported = text(b"CQL_VERSION") + one + text(b"3.4.7") + text(b"COMPRESSION") + bytes(2)
    answers = {
        options: (0x06, struct.pack(">H", 2) + supported),
        startup: (0x03, text(b"org.apache.cassandra.auth.PasswordAuthenticator")),
        login: (0x00, struct.pack(">I", 0x100) + text(b"The password is incorrect")),
    }
    requests = {}

    async def refuse_every_login(reader, writer):
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                stream, opcode, length = struct.unpack(">xxhBI", await reader.readexactly(9))
                requests[opcode] = await reader.readexactly(length)
                opcode, body = answers[opcode]
                writer.write(struct.pack(">BxhBI", 0x84, stream, opcode, len(body)) + body)
        writer.close()

    settings = replace(keyspace, port=free_port())
    async with await asyncio.start_server(refuse_every_login, HOST, settings.port):
        assert "cassandra.username" in await refusal(settings)
        settings = replace(settings, username="wakeline", password_env="PASSWORD")
        message = await refusal(settings, {"PASSWORD": "secret"})
    assert "cassandra.password_env" in message
    assert "secret" not in message
    assert requests[login].endswith(b"\x00wakeline\x00secret")


async def test_a_cluster_out_of_reach_is_unavailable(keyspace):
    for call in (CassandraStore.open, migrate_cassandra):
        with pytest.raises(Unavailable, match="out of reach"):
            await call(replace(keyspace, port=free_port()), {})


async def test_finding_the_end_takes_a_few_reads_and_then_one(spy, store, open_store, name):
    async def reads_by(reader):
        spy.sent.clear()
        assert await reader.read_back(name, None, 1) == [last]
        return len(spy.sent)

    other = await open_store()
    positions = count(1, size := BUCKET_EVENTS // 8)
    for _ in range(2):  # the second time, what `other` knows is stale
        for seq in islice(positions, 81):
            await store.append(name, last := entry(seq, size))
        assert [await reads_by(each) for each in (store, other, other)] == [1, 3, 1]
    await other.close()


async def test_no_read_walks_the_buckets_below_a_log_that_starts_late(spy, store, name):
    start = 1_000_000

    async def read_back(seq):
        spy.sent.clear()
        entries = await store.read_back(name, seq, 5)
        assert len(spy.sent) <= 4
        return entries

    async def look_before_the_append_lands(statement, _values):
        if cql.is_conditional(statement):
            assert await read_back(None) == []

    spy.before = look_before_the_append_lands
    await store.append(name, entry(start))
    assert await read_back(None) == await read_back(start) == [entry(start)]
    assert await read_back(start - 1) == []


@pytest.mark.parametrize("edge", [BUCKET_EVENTS, 5 * BUCKET_EVENTS])
async def test_the_end_is_found_after_the_first_append_to_a_bucket_failed(spy, store, name, edge):
    async def fail_appends(statement, _values):
        if cql.is_conditional(statement):
            raise Unavailable

    await store.append(name, entry(edge - 1))
    spy.before = fail_appends
    for log in (name, f"{name}-empty"):
        with pytest.raises(Unavailable):
            await store.append(log, entry(edge))
    assert await store.read_back(name, None, 5) == [entry(edge - 1)]
    assert await store.read_back(f"{name}-empty", None, 5) == []


async def test_a_look_at_the_end_of_a_log_is_one_request_with_news_or_without(spy, store, name):
    await store.append(name, entry(1))
    spy.sent.clear()
    assert await store.read(name, 1, 16) == [entry(1)]
    assert await store.read(name, 2, 16) == []
    assert len(spy.sent) == 2


async def test_calls_fail_during_an_outage_and_work_after_it(keyspace, name):
    async with Proxy(keyspace.port) as proxy:
        store = await CassandraStore.open(replace(keyspace, port=proxy.port), {})
        proxy.cut()
        with pytest.raises(Unavailable):
            await store.append(name, entry(1))
        await proxy.restore()
        assert await settled(store.append, name, entry(1)) == "write-1"
        proxy.freeze()
        with pytest.raises(Unavailable):
            await store.append(name, entry(2))
        proxy.thaw()
        assert await settled(store.append, name, entry(2)) == "write-2"
        await store.close()
    with pytest.raises(Unavailable):
        await store.mark(name)
