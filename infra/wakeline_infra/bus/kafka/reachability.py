"""Whether any broker answers."""

import asyncio
import logging
from contextlib import suppress
from threading import Event, Thread
from typing import Final

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from wakeline_infra.bus.kafka.causes import Causes
from wakeline_infra.bus.kafka.config import TIMEOUT_S, admin_config, new_client
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_schemas.errors import Misconfigured
from wakeline_schemas.settings import KafkaSettings

log = logging.getLogger(__name__)

_PROBE_EVERY_S: Final = 1.0
_PROBE_TIMEOUT_S: Final = 1.5


class Reachability:
    """Keeps asking, since an idle client notices neither a frozen broker nor one that is back.

    It has a client of its own, because a request that times out takes its connection with it.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self.connected = True
        self._topic = Topics.of(settings).dead_letters  # the one with the least metadata
        self._closing = Event()
        self._causes = Causes()
        self._config = admin_config(settings) | {"error_cb": self._causes}
        client = new_client(AdminClient, self._config)
        self._thread = Thread(target=self._watch, args=(client,), name="kafka-probe", daemon=True)
        self._thread.start()

    async def close(self) -> None:
        self._closing.set()
        await asyncio.to_thread(self._thread.join)

    def _watch(self, client: AdminClient) -> None:
        failures = 0
        while not self._closing.wait(0.05 if failures else _PROBE_EVERY_S):
            try:
                client.poll(0)  # Error events pile up unless they are served.
                # A new client must log in first. If that never fitted, an outage would never end.
                timeout_s = _PROBE_TIMEOUT_S if self.connected else TIMEOUT_S
                client.list_topics(self._topic, timeout=timeout_s)
            except KafkaException as error:
                failures += 1
                # It may be one broker's failure. A client stays with a broker that is frozen,
                # while a new one takes whichever answers.
                client.poll(0)
                with suppress(Misconfigured):  # as while a certificate's file is being replaced
                    client = new_client(AdminClient, self._config)
                if failures == 2:
                    self.connected = False
                    log.warning("Kafka is out of reach: %s", self._causes.explain(error))
            else:
                if not self.connected:
                    log.info("Kafka is back.")
                self.connected, failures = True, 0
                self._causes.clear()
