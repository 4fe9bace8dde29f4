"""The fleet is the consumer group of the activation topic, and a shard is one of its partitions."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine, Iterable, Sequence
from typing import Any, Final

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from wakeline_infra.bus.kafka.config import TIMEOUT_S, describe, group_config
from wakeline_infra.bus.kafka.group import GroupReader
from wakeline_infra.bus.kafka.polling import deliver, edge_offsets
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_infra.bus.port import Member
from wakeline_schemas.avro.codec import ACTIVATION
from wakeline_schemas.settings import KafkaSettings

log = logging.getLogger(__name__)

# Enough for those sent during a hand-over. The reconciler finds older ones in the store.
BACKLOG_ACTIVATIONS: Final = 256


class FleetReader(GroupReader):
    def __init__(self, settings: KafkaSettings, shards: int, member: Member) -> None:
        super().__init__(group_config(settings, "fleet"), Topics.of(settings).activations)
        self._shards = shards
        self._member = member
        self._loop = asyncio.get_running_loop()

    async def handle(self, messages: Sequence[Message]) -> None:
        ours = (message for message in messages if (message.partition() or 0) < self._shards)
        await deliver(ours, ACTIVATION, self._member.activated)

    def assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # The start is fixed before the member hears, so nothing sent from then on is skipped.
        consumer.incremental_assign(self._skip_backlog(consumer, partitions))
        self._tell(self._member.assigned, (each.partition for each in partitions))

    def revoked(self, partitions: set[int]) -> None:
        self._tell(self._member.revoked, partitions)

    def _skip_backlog(
        self, consumer: Consumer, partitions: list[TopicPartition]
    ) -> list[TopicPartition]:
        try:
            ends = edge_offsets(consumer, self.topic, (each.partition for each in partitions))
            committed = consumer.committed(partitions, timeout=TIMEOUT_S)
        except KafkaException as error:
            log.warning("Reading every pending activation: %s", describe(error))
            return partitions
        return [
            TopicPartition(
                self.topic,
                each.partition,
                max(each.offset, ends[each.partition] - BACKLOG_ACTIVATIONS, 0),
            )
            for each in committed
        ]

    def _tell(
        self,
        news: Callable[[Collection[int]], Coroutine[Any, Any, None]],
        partitions: Iterable[int],
    ) -> None:
        """Holds the poll thread, and with it the rebalance, until the member has answered."""
        if shards := sorted(each for each in partitions if each < self._shards):
            try:
                asyncio.run_coroutine_threadsafe(news(shards), self._loop).result()
            except Exception:
                log.exception("The fleet member failed at a change of the shards %s.", shards)
