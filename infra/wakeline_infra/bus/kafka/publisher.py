"""One producer, whose acknowledgements the event loop can await."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Thread
from typing import Final

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from wakeline_infra.bus.kafka.config import TIMEOUT_S, describe, new_client, producer_config
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_infra.handoff import Handoff
from wakeline_schemas.errors import TooLarge, Unavailable
from wakeline_schemas.settings import KafkaSettings

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes | None]]

_BY_KEY: Final = -1
_POLL_S: Final = 0.2  # An acknowledgement ends a poll at once. Only closing waits for this.
_FLUSH_S: Final = 1.0


class Publisher:
    def __init__(self, settings: KafkaSettings, handoff: Handoff) -> None:
        """Blocks while it connects, so that the first record does not wait for that."""
        self._config = producer_config(settings)
        self._handoff = handoff
        self._closed = False
        self._producer = new_client(Producer, self._config)
        with suppress(KafkaException):
            for topic in Topics.of(settings):
                self._producer.list_topics(topic, timeout=TIMEOUT_S)
        self._thread = Thread(target=self._serve_reports, name="kafka-producer", daemon=True)
        self._thread.start()

    async def publish(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        partition: int = _BY_KEY,
        headers: Headers = (),
    ) -> None:
        """Returns once acknowledged. Raises `TooLarge` if it never can be, else `Unavailable`."""
        report = self._handoff.future()

        def on_delivery(error: KafkaError | None, _message: Message) -> None:
            self._handoff.settle(report, error)

        self._enqueue(topic, key, value, partition, headers, on_delivery)
        if (error := await report) is not None:
            raise _failure(topic, KafkaException(error))

    def publish_and_forget(self, topic: str, value: bytes, partition: int) -> None:
        with suppress(Unavailable, TooLarge):
            self._enqueue(topic, None, value, partition, (), None)

    async def close(self) -> None:
        self._closed = True
        await asyncio.to_thread(self._thread.join)

    def _enqueue(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        partition: int,
        headers: Headers,
        on_delivery: Callable[[KafkaError | None, Message], None] | None,
    ) -> None:
        if self._closed:
            raise Unavailable("The connection to Kafka is closed.")
        try:
            self._producer.produce(
                topic, value, key, partition, on_delivery=on_delivery, headers=list(headers) or None
            )
        except BufferError as error:
            raise Unavailable("Too many records are waiting for Kafka.") from error
        except KafkaException as error:
            raise _failure(topic, error) from error

    def _serve_reports(self) -> None:
        while not self._closed:
            try:
                self._producer.poll(_POLL_S)
            except KafkaException as error:
                # An idempotent producer that has lost track of its sequence never sends again.
                log.error("Replacing the Kafka producer, which failed: %s", describe(error))
                failed, self._producer = self._producer, new_client(Producer, self._config)
                _retire(failed)
        _retire(self._producer)


def _retire(producer: Producer) -> None:
    """Every record gets its report, so that nobody waits for ever."""
    with suppress(KafkaException):
        producer.flush(_FLUSH_S)
    with suppress(KafkaException):
        producer.purge()
        producer.flush(_FLUSH_S)


def _failure(topic: str, error: KafkaException) -> Exception:
    if error.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
        return TooLarge("record_too_large", f"The record is larger than {topic} takes.")
    return Unavailable(f"Kafka did not acknowledge a record for {topic}: {describe(error)}")
