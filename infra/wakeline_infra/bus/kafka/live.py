"""The live topic: workers write frames in batches, and an API node reads one partition, alone."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Final

from confluent_kafka import Consumer, KafkaException, TopicPartition, murmur2

from wakeline_infra.bus.kafka.config import describe, live_config, new_client
from wakeline_infra.bus.kafka.polling import deliver, edge_offsets, finish, take_batch
from wakeline_infra.bus.kafka.publisher import Publisher
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_infra.patience import Patience
from wakeline_schemas.avro.codec import LIVE
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.frames import Committed, Frame, Live, Streamed
from wakeline_schemas.limits import KIB
from wakeline_schemas.settings import KafkaSettings

log = logging.getLogger(__name__)

_ELECTION_S: Final = 20.0
_BATCH_BYTES: Final = 64 * KIB
_FRAME_OVERHEAD_BYTES: Final = 256


def partition_of(node: str, shards: int) -> int:
    # By shards, on which all nodes agree even while partitions are being added.
    return murmur2(node.encode(), shards)


class FrameWriter:
    """The frames of one turn of the loop share a record: each record wakes several threads."""

    def __init__(self, publisher: Publisher, topic: str) -> None:
        self._publisher = publisher
        self._topic = topic
        self._unsent: dict[int, list[Frame]] = {}
        self._unsent_bytes = 0

    def add(self, partition: int, frame: Frame) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        self._unsent.setdefault(partition, []).append(frame)
        self._unsent_bytes += _FRAME_OVERHEAD_BYTES + _content_bytes(frame)
        if self._unsent_bytes >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        unsent, self._unsent, self._unsent_bytes = self._unsent, {}, 0
        for partition, frames in unsent.items():
            self._publisher.publish_and_forget(self._topic, LIVE.encode(Live(frames)), partition)


def _content_bytes(frame: Frame) -> int:
    """Roughly."""
    if isinstance(frame, Streamed):
        return len(frame.delta.text)
    return len(frame.payload or b"") if isinstance(frame, Committed) else 0


@asynccontextmanager
async def read_live(
    settings: KafkaSettings, partition: int, receive: Callable[[Frame], None]
) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    topic = Topics.of(settings).live
    consumer = new_client(Consumer, live_config(settings))
    thread = ThreadPoolExecutor(1, "kafka-live")

    def start() -> None:
        try:
            end = edge_offsets(consumer, topic, [partition])[partition]
        except KafkaException as error:
            raise Unavailable(f"Kafka cannot serve {topic}: {describe(error)}") from error
        consumer.assign([TopicPartition(topic, partition, end)])

    async def read() -> None:
        while True:
            try:
                messages = await loop.run_in_executor(thread, take_batch, consumer)
            except KafkaException as error:
                log.warning("Reading %s failed: %s", topic, describe(error))
                await asyncio.sleep(1)
            else:
                await deliver(messages, LIVE, receive)

    try:
        # A partition has no leader for a moment when it is new, and when a broker restarts.
        await Patience(_ELECTION_S).call(loop.run_in_executor, thread, start)
        reading = asyncio.create_task(read())
        try:
            yield
        finally:
            reading.cancel()
    finally:
        closing = loop.run_in_executor(thread, consumer.close)
        thread.shutdown(wait=False)
        await finish(closing)
