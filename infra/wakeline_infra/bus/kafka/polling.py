"""What every reader asks of its consumer. These calls block, so each reader has a thread."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Final

from confluent_kafka import (
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from wakeline_infra.bus.kafka.config import TIMEOUT_S
from wakeline_schemas.avro.codec import Codec
from wakeline_schemas.frames import Activations, Live

log = logging.getLogger(__name__)

_BATCH_RECORDS: Final = 500
_POLL_S: Final = 0.25  # A record ends a poll at once. Only closing waits for this.


def take_batch(consumer: Consumer) -> list[Message]:
    """Wait for one record, and add those that are already here.

    `consume` alone would hold a lone record back until its batch filled or its time ran out.
    """
    messages: list[Message] = []
    try:
        if (first := consumer.poll(_POLL_S)) is not None:
            messages.append(first)
            messages += consumer.consume(_BATCH_RECORDS - 1, 0)
    except KafkaException as error:
        # Records in hand are not fetched again. A lasting error is raised by the next call.
        if not messages:
            raise
        log.warning("Reading from Kafka failed: %s", error)
    for message in messages:
        if (problem := message.error()) is not None:
            log.warning("Reading from Kafka failed: %s", problem.str())
    return [message for message in messages if message.error() is None]


def edge_offsets(
    consumer: Consumer, topic: str, partitions: Iterable[int], edge: int = OFFSET_END
) -> dict[int, int]:
    """By default, where the next records will go. A plain "from the end" is resolved later."""
    asked = [TopicPartition(topic, partition, edge) for partition in partitions]
    ends = consumer.offsets_for_times(asked, timeout=TIMEOUT_S)
    if any(end.error or end.offset < 0 for end in ends):
        raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
    return {end.partition: end.offset for end in ends}


async def deliver(
    messages: Iterable[Message],
    codec: Codec[Activations] | Codec[Live],
    receive: Callable[[Any], None],
) -> None:
    """For topics whose records may be lost: one that fails costs only itself."""
    delivered = 0
    for message in messages:
        try:
            items = codec.decode(message.value() or b"").items
        except Exception as error:  # Avro's reader has no one error for bad bytes.
            log.warning("Dropped an unreadable record of %s: %r", message.topic(), error)
            continue
        for item in items:
            try:
                receive(item)
            except Exception:
                log.exception("A record of %s could not be delivered.", message.topic())
        if (delivered := delivered + len(items)) > _BATCH_RECORDS:
            delivered = 0
            await asyncio.sleep(0)  # a backlog must not stall the loop


async def finish(closing: Awaitable[None]) -> None:
    """See a consumer's closing through, even if cancelled: its thread may need the event loop."""
    task = asyncio.ensure_future(closing)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
