"""What only Kafka has: migration, refusals at start-up, outside producers and outages."""

import asyncio
import subprocess
import sys

import pytest
from confluent_kafka import KafkaError, KafkaException, murmur2
from confluent_kafka.admin import AdminClient, ConfigResource
from msgspec.structs import replace
from prometheus_client import REGISTRY

from local.ports import HOST, free_port
from local.servers import kcat
from tests.contract.brokers import SHARDS, Node, Reader, client_config
from tests.contract.proxy import Proxy
from tests.contract.waiting import settled, until
from wakeline_infra.bus.kafka import KafkaBus, admin, group, live, migrate_kafka
from wakeline_infra.bus.kafka.fleet import BACKLOG_ACTIVATIONS
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_infra.bus.port import Record
from wakeline_schemas.errors import Misconfigured, TooLarge, Unavailable
from wakeline_schemas.frames import Activation
from wakeline_schemas.limits import MIB


async def refusal(settings, shards=SHARDS):
    with pytest.raises(Misconfigured) as refused:
        await KafkaBus.open(settings, shards)
    assert "\n" not in str(refused.value)
    return str(refused.value)


def with_options(settings, options):
    return replace(settings, options=settings.options | options)


def topic_config(settings, topic, key):
    client = AdminClient(client_config(settings))
    (answer,) = client.describe_configs([ConfigResource("topic", topic)]).values()
    return answer.result()[key].value


def wake(agent):
    return Activation("tenant", agent)


async def test_migrations_may_race_and_a_later_one_applies_new_settings(unmigrated):
    assert "run wakeline migrate" in await refusal(unmigrated)
    await asyncio.gather(migrate_kafka(unmigrated), migrate_kafka(unmigrated))
    assert "kafka.partitions" in await refusal(unmigrated, SHARDS + 1)
    await migrate_kafka(replace(unmigrated, partitions=SHARDS + 1, retention=3600))
    await (await KafkaBus.open(unmigrated, SHARDS + 1)).close()
    topics = Topics.of(unmigrated)
    await until(lambda: topic_config(unmigrated, topics.inbox, "retention.ms") == "3600000")
    assert topic_config(unmigrated, topics.live, "retention.ms") == "60000"


async def test_migrating_with_too_few_brokers_names_the_setting_and_creates_nothing(unmigrated):
    with pytest.raises(Misconfigured, match=r"kafka\.replicas is 3"):
        await migrate_kafka(replace(unmigrated, replicas=3))
    assert "is missing" in await refusal(unmigrated)


async def test_unsafe_topics_are_refused(topics, monkeypatch):
    assert "kafka.replicas is 3" in await refusal(replace(topics, replicas=3))
    # One broker cannot hold the two replicas at which two would be required.
    monkeypatch.setattr(admin, "min_in_sync", lambda _settings: 2)
    assert "min.insync.replicas=1" in await refusal(topics)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"lingre.ms": 1}, "lingre.ms"),
        ({"linger.ms": "soon"}, "queue.buffering.max.ms"),
        ({"max.poll.interval.ms": 1}, "max.poll.interval.ms"),
        ({"acks": 0}, "acks"),
        ({"enable.auto.offset.store": True}, "enable.auto.offset.store"),
    ],
)
async def test_an_unknown_or_unsafe_option_is_named(unmigrated, options, named):
    assert named in await refusal(with_options(unmigrated, options))


async def test_a_failed_login_is_not_mistaken_for_an_outage(unmigrated):
    login = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "wakeline",
        "sasl.password": "secret",
    }
    message = await refusal(with_options(unmigrated, login))
    assert "Authentication" in message
    assert "secret" not in message


async def test_a_cluster_out_of_reach_is_unavailable(unmigrated, monkeypatch):
    monkeypatch.setattr(admin, "TIMEOUT_S", 0.2)
    settings = replace(unmigrated, bootstrap_servers=f"{HOST}:{free_port()}")
    with pytest.raises(Unavailable, match="out of reach"):
        await KafkaBus.open(settings, SHARDS)
    with pytest.raises(Unavailable, match="out of reach"):
        await migrate_kafka(settings)


def test_importing_the_bus_does_not_import_faststream():
    check = "import sys, wakeline_infra.bus.kafka; assert 'faststream' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


async def test_the_fleet_skips_an_old_backlog_garbage_and_spare_partitions(kafka_broker):
    broker, topic = kafka_broker, kafka_broker.topics.activations
    await asyncio.gather(*(broker.bus.activate(0, wake("old")) for _ in range(1000)))
    await broker.bus.activate(SHARDS - 1, wake("spare"))
    settings = with_options(broker.settings, {"security.protocol": "PLAINTEXT"})
    bus = await KafkaBus.open(settings, SHARDS - 1)
    async with bus.join_fleet(node := Node()):
        await until(lambda: node.shards)
        broker.produce((None, b"garbage"), (None, None), topic=topic, partition=0)
        await bus.activate(0, wake("new"))
        await until(lambda: "new" in node.agents)
        assert node.shards == set(range(SHARDS - 1))
    await bus.close()
    assert node.agents == ["old"] * BACKLOG_ACTIVATIONS + ["new"]


async def test_a_handler_that_outstays_the_group_loses_nothing(topics, kafka_broker):
    impatient = {"session.timeout.ms": 2000, "max.poll.interval.ms": 2000}
    bus = await KafkaBus.open(with_options(topics, impatient), SHARDS)
    slow, other, go_on = Reader(), Reader(), asyncio.Event()

    async def handle(batch):
        await slow(batch)
        await go_on.wait()

    kafka_broker.produce((b"agent", b"held"))
    async with bus.read_inbox(handle):
        await until(lambda: slow.records)
        async with bus.read_inbox(other):
            # The slow reader cannot let go of a partition, so only its expulsion moves this.
            await until(lambda: other.values == [b"held"])
        go_on.set()
        kafka_broker.produce((b"agent", b"later"))
        await until(lambda: b"later" in slow.values)
    await bus.close()


async def test_a_record_of_an_aborted_transaction_is_not_delivered(kafka_broker, name):
    producer = kafka_broker.producer(**{"transactional.id": name})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(kafka_broker.topics.inbox, b"aborted", b"agent")
    producer.flush(30)
    producer.abort_transaction(30)
    kafka_broker.produce((b"agent", b"sent"))
    async with kafka_broker.bus.read_inbox(reader := Reader()):
        await until(lambda: reader.records)
    assert reader.values == [b"sent"]


async def test_a_header_whose_name_is_not_text_blocks_nothing(kafka_broker):
    # Python's own producer cannot write such a name.
    target = ["-b", kafka_broker.settings.bootstrap_servers, "-t", kafka_broker.topics.inbox]
    command = [kcat(), "-P", *target, "-p", "0", "-H", b"\xff\xfe=value", "-H", "own=value"]
    # Many, because the interpreter checks a C call less once it has specialised it.
    subprocess.run(command, input=b"odd\n" * 200, check=True)
    kafka_broker.produce((None, b"plain"), partition=0)
    async with kafka_broker.bus.read_inbox(reader := Reader()):
        await until(lambda: reader.values == [b"odd"] * 200 + [b"plain"])


async def test_a_record_that_unpacks_past_every_limit_gets_a_truncated_dead_letter(kafka_broker):
    kafka_broker.produce((b"agent", bytes(20 * MIB)), **{"compression.type": "zstd"})
    async with kafka_broker.bus.read_inbox(reader := Reader()):
        await until(lambda: reader.records)
    await kafka_broker.bus.publish_dead_letter(reader.records[0], "too_large", "Too large.")
    (letter,) = kafka_broker.read(kafka_broker.topics.dead_letters)
    assert letter.key() == b"agent"
    assert dict(letter.headers())["wakeline-truncated"] == b"true"


async def test_records_go_where_java_would_put_them_or_are_refused_as_too_large(kafka_broker):
    bus = kafka_broker.bus
    await asyncio.gather(*(bus.publish_result(f"agent-{n}", b"") for n in range(20)))
    for result in kafka_broker.read(kafka_broker.topics.results):
        assert result.partition() == murmur2(result.key(), SHARDS)
    with pytest.raises(TooLarge):
        await bus.publish_result("agent", bytes(9 * MIB))


async def test_a_cancelled_publish_harms_no_other(kafka_broker):
    cancelled = asyncio.create_task(kafka_broker.bus.publish_result("agent", b"cancelled"))
    await asyncio.sleep(0)
    cancelled.cancel()
    await kafka_broker.bus.publish_result("agent", b"next")
    assert kafka_broker.results()[-1] == ("agent", b"next")


async def test_lag_counts_what_a_waiting_handler_holds_up(kafka_broker, monkeypatch):
    def lag():
        labels = {"topic": kafka_broker.topics.inbox}
        return REGISTRY.get_sample_value("wakeline_consumer_lag_records", labels)

    async def handle(_batch):
        await go_on.wait()

    go_on = asyncio.Event()
    monkeypatch.setattr(group, "_MEASURE_LAG_EVERY_S", 0.05)
    kafka_broker.produce(*[(b"agent", b"")] * 1200)
    async with kafka_broker.bus.read_inbox(handle):
        await until(lambda: lag() == 1200)
        go_on.set()
        await until(lambda: lag() == 0)


async def test_an_outage_is_noticed_and_its_end_too(kafka, topics):
    options = {"message.timeout.ms": 500, "queue.buffering.max.messages": 1}
    async with Proxy(kafka.port) as proxy:
        settings = replace(with_options(topics, options), bootstrap_servers=f"{HOST}:{proxy.port}")
        bus = await KafkaBus.open(settings, SHARDS)
        async with bus.join_fleet(node := Node()):
            await until(lambda: node.shards)
            proxy.cut()
            timed_out, queue_full = await asyncio.gather(
                bus.activate(0, wake("lost")),
                bus.publish_dead_letter(Record("0-0-0", None, None, ()), "code", "reason"),
                return_exceptions=True,
            )
            assert isinstance(timed_out, Unavailable)
            assert isinstance(queue_full, Unavailable)
            await until(lambda: not bus.connected)
            await proxy.restore()
            await until(lambda: bus.connected)
            await settled(bus.activate, 0, wake("after"))
            await until(lambda: "after" in node.agents)
        await bus.close()
    with pytest.raises(Unavailable):
        await bus.publish_result("agent", b"")


async def test_a_node_that_starts_during_an_election_waits_for_the_leader(
    kafka_broker, monkeypatch
):
    refusals, real = [KafkaError.NOT_LEADER_FOR_PARTITION] * 2, live.edge_offsets

    def leaderless_at_first(*arguments):
        if refusals:
            raise KafkaException(KafkaError(refusals.pop()))
        return real(*arguments)

    monkeypatch.setattr(live, "edge_offsets", leaderless_at_first)
    async with kafka_broker.bus.read_frames("api-1", print):
        assert not refusals
