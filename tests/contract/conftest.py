"""Each suite's subjects: every store and every bus, behind the same fixtures."""

import asyncio
from functools import partial
from uuid import uuid4

import pytest

from tests.contract.brokers import SHARDS, KafkaBroker, LocalBroker, delete_topics, kafka_settings
from tests.contract.keyspaces import cassandra_settings, drop_keyspace
from tests.simulation.chance import Chance
from tests.simulation.doubles.bus import FaultyBus
from tests.simulation.doubles.store import FaultyStore
from wakeline_infra.bus.kafka import KafkaBus, migrate_kafka
from wakeline_infra.store.cassandra import CassandraStore, migrate_cassandra
from wakeline_infra.store.sqlite import SqliteStore


@pytest.fixture
def name():
    """For a log, partition or mark that no other test uses."""
    return uuid4().hex


@pytest.fixture(scope="session")
def keyspace(cassandra):
    """The settings of a migrated keyspace that tests share."""
    settings = cassandra_settings(cassandra)
    asyncio.run(migrate_cassandra(settings, {}))
    yield settings
    drop_keyspace(settings)


@pytest.fixture(params=["sqlite", "cassandra", "simulated"])
def open_store(request, tmp_path):
    if request.param == "simulated":
        return partial(asyncio.sleep, 0, FaultyStore(Chance()))
    if request.param == "sqlite":
        return lambda: SqliteStore.open(tmp_path / "store.db")
    settings = request.getfixturevalue("keyspace")
    return lambda: CassandraStore.open(settings, {})


@pytest.fixture
async def store(open_store):
    store = await open_store()
    yield store
    await store.close()


@pytest.fixture
def unmigrated(kafka):
    """Kafka settings with a prefix that has no topics yet."""
    settings = kafka_settings(kafka)
    yield settings
    delete_topics(settings)


@pytest.fixture
async def topics(unmigrated):
    await migrate_kafka(unmigrated)
    return unmigrated


@pytest.fixture
async def kafka_broker(topics):
    broker = KafkaBroker(topics, await KafkaBus.open(topics, SHARDS))
    yield broker
    await broker.bus.close()


@pytest.fixture(params=["local", "kafka", "simulated"])
def broker(request):
    if request.param == "kafka":
        return request.getfixturevalue("kafka_broker")
    broker = LocalBroker()
    if request.param == "simulated":
        broker.bus = FaultyBus(Chance(), SHARDS)
    return broker


@pytest.fixture
def bus(broker):
    return broker.bus
