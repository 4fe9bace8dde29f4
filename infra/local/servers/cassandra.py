"""Cassandra 5 as a ring of one node or several, in the data centre `datacenter1`."""

import json
from collections.abc import Mapping
from pathlib import Path

from cassandra import DriverException
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import WhiteListRoundRobinPolicy
from cassandra.protocol import ErrorMessage

from local.jars import jars
from local.jvm import java
from local.ports import free_port
from local.process import Command
from local.servers.server import Server

VERSION = "5.0.9"

_SETTINGS: dict[str, object] = {
    "cluster_name": "wakeline-local",
    "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
    "endpoint_snitch": "SimpleSnitch",
    "num_tokens": 1,
    "auto_bootstrap": False,
    # Tests drop many keyspaces, and each drop would leave a snapshot on the disk.
    "auto_snapshot": False,
    "storage_compatibility_mode": "NONE",
    # The default acknowledges a write before it is on disk, so a killed lone node would lose it.
    "commitlog_sync": "batch",
    # Fewer round trips for each conditional write, and every commit is one.
    "paxos_variant": "v2",
}

# Cassandra reaches into these JDK internals. Its launch scripts, which open them, are not in a jar.
_OPENED_PACKAGES = {
    "java.base": (
        "java.io java.lang java.lang.module java.lang.reflect java.math java.net java.nio "
        "java.util java.util.concurrent java.util.concurrent.atomic sun.nio.ch "
        "jdk.internal.loader jdk.internal.math jdk.internal.misc jdk.internal.module "
        "jdk.internal.ref jdk.internal.reflect"
    ),
    "java.management": "com.sun.jmx.remote.security",
    "java.management.rmi": "com.sun.jmx.remote.internal.rmi",
    "java.rmi": "sun.rmi.registry sun.rmi.server",
    "jdk.management": "com.sun.management.internal",
}

_LOWEST_TOKEN = 1 - 2**63

# The optimising compiler repays its work only after tens of thousands of commits.
_QUICK_START_JVM = ("-Xmx512m", "-XX:TieredStopAtLevel=1")
_TUNED_JVM = ("-Xms2g", "-Xmx2g")

_LOGBACK = """\
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%date{HH:mm:ss.SSS} %level %logger{0} %message%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
"""

_READINESS_CHECK = (
    "CREATE KEYSPACE IF NOT EXISTS readiness"
    " WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {replicas}}}",
    # With a fixed id, two nodes that create it at once create the same table.
    "CREATE TABLE IF NOT EXISTS readiness.probe (id int PRIMARY KEY)"
    " WITH ID = '00000000-0000-4000-8000-000000000001'",
    "INSERT INTO readiness.probe (id) VALUES (1) IF NOT EXISTS",
)


class Cassandra(Server):
    """`tuned` trades a quick start for throughput. `overrides` are keys of cassandra.yaml."""

    name = "Cassandra"

    def __init__(
        self,
        folder: Path | str,
        port: int | None = None,
        tuned: bool = False,
        overrides: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(folder, port)
        self._tuned = tuned
        self._overrides = dict(overrides or {})
        self._storage_port = free_port()

    @staticmethod
    def install() -> Path:
        return jars(f"cassandra-{VERSION}", f"org.apache.cassandra:cassandra-all:{VERSION}")

    def _prepare(self) -> Command:
        lib = self.install()
        yaml = self.folder / "cassandra.yaml"
        yaml.write_text(json.dumps(self._settings(), indent=2))  # JSON is YAML.
        logback = self.folder / "logback.xml"
        logback.write_text(_LOGBACK)
        triggers = self.folder / "triggers"
        triggers.mkdir(exist_ok=True)
        properties = {
            "cassandra-foreground": "yes",
            "cassandra.config": yaml.as_uri(),
            "cassandra.storagedir": self.folder / "data",
            "cassandra.triggers_dir": triggers,
            "logback.configurationFile": logback,
            "io.netty.tryReflectionSetAccessible": "true",
            # Peers are on this machine, so there is little to wait for, on the way up or down.
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.ring_delay_ms": 1000,
            "cassandra.shutdown_announce_in_ms": 0,
        }
        return [
            java(),
            *(_TUNED_JVM if self._tuned else _QUICK_START_JVM),
            "-XX:+UseSerialGC",
            f"-javaagent:{next(lib.glob('jamm-*.jar'))}",
            *(f"-D{key}={value}" for key, value in properties.items()),
            *(
                f"--add-opens={module}/{package}=ALL-UNNAMED"
                for module, packages in _OPENED_PACKAGES.items()
                for package in packages.split()
            ),
            *("-cp", f"{lib}/*"),
            "org.apache.cassandra.service.CassandraDaemon",
        ]

    def _settings(self) -> dict[str, object]:
        storage_port = self._members[0]._storage_port
        seeds = ",".join(f"{each.host}:{storage_port}" for each in self._members)
        seed_provider = {
            "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
            "parameters": [{"seeds": seeds}],
        }
        addresses = {
            "listen_address": self.host,
            "rpc_address": self.host,
            "native_transport_port": self.port,
            "storage_port": storage_port,
            # Evenly spaced, so that all the nodes can start at once.
            "initial_token": str(
                self._members.index(self) * 2**64 // len(self._members) + _LOWEST_TOKEN
            ),
            "seed_provider": [seed_provider],
        }
        return {**_SETTINGS, **addresses, **self._overrides}

    def _serves(self) -> bool:
        profile = ExecutionProfile(load_balancing_policy=WhiteListRoundRobinPolicy([self.host]))
        try:
            with Cluster(
                [self.host],
                port=self.port,
                protocol_version=4,
                execution_profiles={EXEC_PROFILE_DEFAULT: profile},
                schema_metadata_enabled=False,
            ) as cluster:
                session = cluster.connect()
                replicas = len(self._members)
                # Until it has heard of every peer, it would take a part of the ring for the whole.
                if len(cluster.metadata.all_hosts()) < replicas:
                    return False
                for statement in _READINESS_CHECK:
                    session.execute(statement.format(replicas=replicas))
        except (DriverException, NoHostAvailable, ConnectionException, ErrorMessage):
            return False
        return True
