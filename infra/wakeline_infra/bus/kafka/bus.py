"""The `Bus` port on Kafka."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from importlib import import_module
from typing import Final

from confluent_kafka import Consumer

from wakeline_infra import metrics
from wakeline_infra.bus.kafka.admin import Admin
from wakeline_infra.bus.kafka.config import live_config, new_client
from wakeline_infra.bus.kafka.live import FrameWriter, partition_of, read_live
from wakeline_infra.bus.kafka.publisher import Publisher
from wakeline_infra.bus.kafka.reachability import Reachability
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_infra.bus.port import Member, Record
from wakeline_infra.handoff import Handoff
from wakeline_schemas.avro.codec import ACTIVATION
from wakeline_schemas.errors import TooLarge
from wakeline_schemas.frames import Activation, Activations, Frame
from wakeline_schemas.limits import KIB
from wakeline_schemas.settings import KafkaSettings

_REASON_CHARACTERS: Final = 4096
_TRUNCATED_BYTES: Final = 64 * KIB


class KafkaBus:
    @classmethod
    async def open(cls, settings: KafkaSettings, shards: int) -> "KafkaBus":
        """Raises `Misconfigured` for topics that are missing or unsafe, or `Unavailable`."""
        handoff = Handoff()

        def connect() -> "KafkaBus":
            # Options that only a consumer would refuse are named now, and not at a subscription.
            new_client(Consumer, live_config(settings)).close()
            Admin(settings).check(shards)
            return cls(settings, shards, Publisher(settings, handoff))

        return await asyncio.to_thread(connect)

    def __init__(self, settings: KafkaSettings, shards: int, publisher: Publisher) -> None:
        self._settings = settings
        self._shards = shards
        self._topics = Topics.of(settings)
        self._publisher = publisher
        self._frames = FrameWriter(publisher, self._topics.live)
        self._reachability = Reachability(settings)
        metrics.SERVER_UP.labels("kafka").set_function(lambda: self.connected)
        # API nodes tell it too, so that it is still known when no worker is left.
        metrics.CLUSTER_SHARDS.set(shards)

    @property
    def connected(self) -> bool:
        return self._reachability.connected

    async def activate(self, shard: int, *activations: Activation) -> None:
        value = ACTIVATION.encode(Activations(list(activations)))
        await self._publisher.publish(self._topics.activations, None, value, shard)

    @asynccontextmanager
    async def join_fleet(self, member: Member) -> AsyncIterator[None]:
        await _load_faststream()
        from wakeline_infra.bus.kafka.fleet import FleetReader

        async with FleetReader(self._settings, self._shards, member):
            yield

    def publish_frame(self, node: str, frame: Frame) -> None:
        self._frames.add(partition_of(node, self._shards), frame)

    def read_frames(
        self, node: str, receive: Callable[[Frame], None]
    ) -> AbstractAsyncContextManager[None]:
        return read_live(self._settings, partition_of(node, self._shards), receive)

    @asynccontextmanager
    async def read_inbox(
        self, handle: Callable[[Sequence[Record]], Awaitable[None]]
    ) -> AsyncIterator[None]:
        await _load_faststream()
        from wakeline_infra.bus.kafka.inbox import InboxReader

        async with InboxReader(self._settings, handle):
            yield

    async def publish_dead_letter(self, record: Record, code: str, reason: str) -> None:
        topic = self._topics.dead_letters
        why = [
            ("wakeline-code", code.encode()),
            ("wakeline-reason", reason[:_REASON_CHARACTERS].encode(errors="replace")),
            ("wakeline-origin", record.origin.encode()),
        ]
        try:
            headers = [*record.headers, *why]
            await self._publisher.publish(topic, record.key, record.value, headers=headers)
        except TooLarge:
            # The inbox limits a record's compressed size, so one can unpack to any size.
            # It must not block its partition, and its origin says where the rest is.
            key, value = (part and part[:_TRUNCATED_BYTES] for part in (record.key, record.value))
            headers = [*why, ("wakeline-truncated", b"true")]
            await self._publisher.publish(topic, key, value, headers=headers)

    async def publish_result(self, agent: str, value: bytes) -> None:
        await self._publisher.publish(self._topics.results, agent.encode(), value)

    async def close(self) -> None:
        self._frames.flush()
        await asyncio.gather(self._publisher.close(), self._reachability.close())


async def _load_faststream() -> None:
    # The import is slow: API nodes skip it, and workers keep it off the event loop.
    await asyncio.to_thread(import_module, "wakeline_infra.bus.kafka.subscriber")
