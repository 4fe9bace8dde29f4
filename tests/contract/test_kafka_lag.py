"""Which records a node counts as its lag."""

import asyncio

import pytest
from confluent_kafka import Consumer
from prometheus_client import REGISTRY

from tests.contract.brokers import SHARDS, Node, Reader
from tests.contract.waiting import until
from wakeline_infra.bus.kafka import group
from wakeline_infra.bus.kafka.config import group_config


@pytest.fixture(autouse=True)
def _measured_often(monkeypatch):
    monkeypatch.setattr(group, "_MEASURE_LAG_EVERY_S", 0.05)


def lag(topic):
    return REGISTRY.get_sample_value("wakeline_consumer_lag_records", {"topic": topic})


def records(count):
    return [(b"agent", b"")] * count


async def test_a_partition_that_has_given_nothing_yet_counts_from_its_commit(kafka_broker):
    inbox, earlier = kafka_broker.topics.inbox, Reader()
    kafka_broker.produce(*records(100), partition=1)
    async with kafka_broker.bus.read_inbox(earlier):
        await until(lambda: len(earlier.records) == 100)

    go_on = asyncio.Event()
    async with kafka_broker.bus.read_inbox(lambda _batch: go_on.wait()):
        kafka_broker.produce(*records(1), partition=0)
        await until(lambda: lag(inbox) == 1)
        kafka_broker.produce(*records(20), partition=1)
        kafka_broker.produce(*records(300), partition=2)
        await until(lambda: lag(inbox) == 321)
        go_on.set()
        await until(lambda: lag(inbox) == 0)


async def test_partitions_that_went_to_another_node_are_not_counted(kafka_broker):
    inbox, go_on = kafka_broker.topics.inbox, asyncio.Event()

    def has_its_half():
        other.poll(0)
        return len(other.assignment()) == SHARDS // 2

    go_on.set()
    async with kafka_broker.bus.read_inbox(lambda _batch: go_on.wait()):
        with Consumer(group_config(kafka_broker.settings, "ingest")) as other:
            other.subscribe([inbox])
            await until(has_its_half)
            go_on.clear()
            for partition in range(SHARDS):
                kafka_broker.produce(*records(10), partition=partition)
            await until(lambda: lag(inbox) == 10 * SHARDS // 2)
    assert lag(inbox) == 0


async def test_the_fleet_tells_its_lag_from_the_start(kafka_broker):
    async with kafka_broker.bus.join_fleet(Node()):
        assert lag(kafka_broker.topics.activations) == 0
