"""The public Kafka paths, each from producing a record to reading what it led to.

The two internal topics are on the path of every turn, and of every stream.
"""

import asyncio
from collections.abc import Callable

from confluent_kafka import Consumer, Message, TopicPartition

from tests.bench.scale.width.inputs import Size, text
from tests.bench.scale.width.timer import Timer
from tests.contract.brokers import KafkaBroker, client_config
from tests.e2e.topics import as_avro, as_json
from wakeline_infra.bus.kafka.topics import layouts


async def time_topics(timer: Timer, size: Size) -> None:
    settings = timer.driver.deployment.kafka
    broker = KafkaBroker(settings, None)
    producer, topics = broker.producer(**{"linger.ms": 0}), broker.topics
    options = {"group.id": "bench", "enable.auto.commit": False, "fetch.wait.max.ms": 10}

    with Consumer(client_config(settings) | options) as consumer:
        places = [
            TopicPartition(topic, number)
            for topic in (topics.results, topics.dead_letters)
            for number in range(layouts(settings)[topic].partitions)
        ]
        for place in places:
            place.offset = consumer.get_watermark_offsets(place)[1]
        consumer.assign(places)

        async def read_until(wanted: Callable[[Message], bool]) -> Message:
            while True:
                message = await asyncio.to_thread(consumer.poll, 0.2)
                if message is not None and message.error() is None and wanted(message):
                    return message

        async def path(what: str, on: str, agent: str | None, encode: Callable, **fields) -> None:
            values = {}

            async def prepare(id: str) -> None:
                values[id] = encode(id=id, **fields)

            async def send(id: str) -> None:
                producer.produce(topics.inbox, values.pop(id), key := (agent or id).encode())
                found = await read_until(
                    lambda message: message.key() == key and id.encode() in message.value()
                )
                dead = found.topic() == topics.dead_letters
                assert dead == what.endswith("dead letter"), found.headers()
                assert dead or b'"completed"' in found.value(), found.value()

            await timer.time(what, on, send, prepare)

        new, large = {"agent_type": "plain"}, text(size["bytes"])
        for name, encode in {"JSON": as_json, "Avro": as_avro}.items():
            what = f"Kafka: {name} to a result"
            await path(what, "agents, a new one", None, encode, content="Hello.", **new)
            await path(what, "bytes", None, encode, content=large, **new)
            for on, agent in {"events": "long", "forks": "deep", "tools": "tooled"}.items():
                await path(what, on, agent, encode, content="Hello.")
            await path(f"Kafka: {name} to a dead letter", "bytes", None, encode, content=large)
