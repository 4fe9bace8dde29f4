"""One Kafka and one Cassandra for all of the cluster's timed runs, so that they are warmed once."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import psutil
from msgspec.structs import replace

from tests.bench.scale.meters import listener
from tests.bench.scale.stage import Servers, already_running
from tests.contract.brokers import delete_topics, kafka_settings
from tests.contract.keyspaces import cassandra_settings, drop_keyspace

# After a pause the broker's session has run out. It registers again at its next heartbeat.
_RECOVERY_S = 3


class Lender:
    """Between loans the JVMs are paused: even idle, they would slow the other peers down."""

    def __init__(self, pair: Servers) -> None:
        self._pair = pair
        self._ports = {server.name.lower(): server.port for server in pair}
        self._pids = {name: listener(port) for name, port in self._ports.items()}
        # Servers that somebody else started are not ours to pause.
        self._own = [] if already_running() else list(map(psutil.Process, self._pids.values()))
        self._warm = False

    def __enter__(self) -> "Lender":
        self._pause()
        return self

    def __exit__(self, *_: object) -> None:
        self._resume()

    @contextmanager
    def loan(self) -> Iterator[dict[str, str]]:
        """Gives the driver's environment for one run, and removes what that run stored."""
        self._resume()
        name = f"bench_{uuid4().hex[:12]}"
        lent = json.dumps({"name": name, "ports": self._ports, "pids": self._pids})
        warm_up_s = "0" if self._warm else os.environ.get("BENCH_WARM_UP_S", "60")
        yield {"BENCH_SERVERS": lent, "BENCH_WARM_UP_S": warm_up_s}
        kafka, cassandra = self._pair
        for each in [name] if self._warm else [name, f"{name}_warm"]:
            delete_topics(replace(kafka_settings(kafka), topic_prefix=each))
            drop_keyspace(replace(cassandra_settings(cassandra), keyspace=each))
        self._warm = True
        self._pause()

    def _pause(self) -> None:
        for process in self._own:
            process.suspend()

    def _resume(self) -> None:
        for process in self._own:
            process.resume()
        time.sleep(_RECOVERY_S)
