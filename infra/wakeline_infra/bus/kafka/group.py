"""What the fleet and ingest share: a place in a consumer group, offsets and lag.

Rebalance callbacks run inside a poll, on its thread, and the handler runs between polls, on the
event loop. So the two never overlap, and need no lock.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition

from wakeline_infra import metrics
from wakeline_infra.bus.kafka.config import TIMEOUT_S, Config
from wakeline_infra.bus.kafka.polling import edge_offsets, finish
from wakeline_infra.bus.kafka.subscriber import Subscriber

_MEASURE_LAG_EVERY_S: Final = 2.0


class GroupReader(ABC):
    def __init__(self, config: Config, topic: str) -> None:
        self.topic = topic
        self._owned: set[int] = set()
        self._in_hand = 0
        self._starts: dict[int, int] = {}  # of the partitions that have given no record yet
        self._lag = metrics.CONSUMER_LAG.labels(topic)
        self._subscriber = Subscriber(
            config, topic, self._on_batch, self._on_assign, self._on_revoke
        )

    async def __aenter__(self) -> None:
        await self._subscriber.start()
        self._measuring = asyncio.create_task(self._report_lag())

    async def __aexit__(self, *_: object) -> None:
        self._measuring.cancel()
        self._lag.set(0)
        await finish(self._subscriber.stop())

    @abstractmethod
    async def handle(self, messages: Sequence[Message]) -> None:
        """Must not raise: FastStream would go on to the next batch."""

    @abstractmethod
    def assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None: ...

    @abstractmethod
    def revoked(self, partitions: set[int]) -> None: ...

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        if partitions:
            self._owned.update(each.partition for each in partitions)
            self.assigned(consumer, partitions)

    def _on_revoke(self, _consumer: Consumer, partitions: list[TopicPartition]) -> None:
        gone = self._owned.intersection(each.partition for each in partitions)
        self._owned -= gone
        for partition in gone:
            self._starts.pop(partition, None)
        self.revoked(gone)

    async def _on_batch(self, batch: Sequence[Message]) -> None:
        # A partition can be revoked while its records are being gathered. Its new owner gets them.
        messages = [message for message in batch if message.partition() in self._owned]
        if not messages:
            return
        self._in_hand = len(messages)
        await self.handle(messages)
        self._in_hand = 0
        last = {message.partition() or 0: message.offset() or 0 for message in messages}
        # Refused if the group gave up on this member meanwhile. The batch is then read again.
        with suppress(KafkaException):
            self._subscriber.store_offsets(
                [TopicPartition(self.topic, each, offset + 1) for each, offset in last.items()]
            )

    async def _report_lag(self) -> None:
        while True:
            await asyncio.sleep(_MEASURE_LAG_EVERY_S)
            with suppress(KafkaException):
                self._lag.set(await self._subscriber.between_polls(self._measure_lag))

    def _measure_lag(self, consumer: Consumer) -> int:
        """From what the client knows already, which costs the broker nothing."""
        positions = consumer.position(consumer.assignment())
        # The client has a position only once it has given a record, and a handler that is stuck
        # on one partition's records keeps it from giving another's.
        untouched = [each for each in positions if each.offset < 0]
        if self._in_hand and (new := [p for p in untouched if p.partition not in self._starts]):
            self._starts |= self._find_starts(consumer, new)
        lag = self._in_hand
        for each in positions:
            _, end = consumer.get_watermark_offsets(each, cached=True)
            read_to = each.offset if each.offset >= 0 else self._starts.get(each.partition, end)
            lag += max(0, end - read_to)
        return lag

    def _find_starts(self, consumer: Consumer, partitions: list[TopicPartition]) -> dict[int, int]:
        numbers = (each.partition for each in partitions)
        oldest = edge_offsets(consumer, self.topic, numbers, OFFSET_BEGINNING)
        committed = consumer.committed(partitions, timeout=TIMEOUT_S)
        return {each.partition: max(each.offset, oldest[each.partition]) for each in committed}
