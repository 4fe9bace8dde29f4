"""Kafka 4 in KRaft mode, where each process is both broker and controller."""

from pathlib import Path

from confluent_kafka import Consumer, KafkaException, TopicPartition

from local.jars import jars
from local.jvm import java
from local.ports import free_port
from local.process import Command, run
from local.servers.server import Server

VERSION = "4.4.0"

_CLUSTER_ID = "d2FrZWxpbmUtbG9jYWwtMQ"
_SETTINGS: dict[str, object] = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "log.dirs": "data",
    # The internal topics default to three replicas, and to more partitions than start quickly.
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 4,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    # A topic that `wakeline migrate` forgot must fail here as it would in production.
    "auto.create.topics.enable": "false",
    # Groups form at once, and tests may ask for sessions short enough to fail over quickly.
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 2000,
    # After a crash the broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
}
_REPLICATED: dict[str, object] = {
    "offsets.topic.replication.factor": 3,
    "min.insync.replicas": 2,
    # Members that share a few cores must not take a slow peer for a dead one.
    "broker.session.timeout.ms": 5000,
    "controller.quorum.fetch.timeout.ms": 4000,
    "controller.quorum.election.timeout.ms": 2000,
    "initial.broker.registration.timeout.ms": 300_000,
}


class Kafka(Server):
    name = "Kafka"

    def __init__(self, folder: Path | str, port: int | None = None) -> None:
        super().__init__(folder, port)
        self._controller_port = free_port()

    @staticmethod
    def install() -> Path:
        return jars(
            f"kafka-{VERSION}",
            f"org.apache.kafka:kafka_2.13:{VERSION}",
            f"org.apache.kafka:kafka-tools:{VERSION}",
            # Kafka's jars name no logging backend, and a broker without one fails silently.
            "org.slf4j:slf4j-simple:1.7.36",
        )

    @property
    def bootstrap_servers(self) -> str:
        return f"{self.host}:{self.port}"

    def console_producer(self, topic: str) -> list[str]:
        """The command of Kafka's own producer, which reads `key<TAB>value` lines from stdin."""
        return [
            *_java("org.apache.kafka.tools.ConsoleProducer"),
            *("--bootstrap-server", self.bootstrap_servers),
            *("--topic", topic),
            *("--reader-property", "parse.key=true"),
        ]

    def _prepare(self) -> Command:
        controller = f"{self.host}:{self._controller_port}"
        voters = [
            f"{n}@{each.host}:{each._controller_port}" for n, each in enumerate(self._members, 1)
        ]
        settings = _SETTINGS | {
            "node.id": self._members.index(self) + 1,
            "listeners": f"PLAINTEXT://{self.bootstrap_servers},CONTROLLER://{controller}",
            "controller.quorum.voters": ",".join(voters),
        }
        if len(voters) > 1:
            settings |= _REPLICATED
        file = self.folder / "server.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            storage_tool = _java("kafka.tools.StorageTool")
            arguments: Command = ["format", "--cluster-id", _CLUSTER_ID, "--config", file]
            run("Kafka's storage tool", [*storage_tool, *arguments], cwd=self.folder)
        return [*_java("kafka.Kafka", heap="512m", quick_start=len(voters) > 1), file]

    def _serves(self) -> bool:
        # Group coordination comes up last. Asking for an offset also creates the offsets topic,
        # which the first real consumer would otherwise wait for.
        consumer = Consumer(
            {"bootstrap.servers": self.bootstrap_servers, "group.id": "readiness", "log_level": 0}
        )
        try:
            consumer.committed([TopicPartition("readiness", 0)], timeout=1)
        except KafkaException:
            return False
        finally:
            consumer.close()
        return True


def _java(main_class: str, heap: str = "256m", quick_start: bool = True) -> list[str]:
    return [
        str(java()),
        f"-Xmx{heap}",
        "-XX:+UseSerialGC",
        *(["-XX:TieredStopAtLevel=1"] if quick_start else []),
        "-Dorg.slf4j.simpleLogger.showDateTime=true",
        "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
        *("-cp", f"{Kafka.install()}/*"),
        main_class,
    ]
