"""Creating the topics, and refusing ones that would not keep the guarantees."""

import asyncio
import time
from concurrent.futures import Future, wait
from typing import Any, Final

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ResourceType,
)
from confluent_kafka.cimpl import NewPartitions, NewTopic

from wakeline_infra.bus.kafka.causes import Causes
from wakeline_infra.bus.kafka.config import TIMEOUT_S, admin_config, describe, new_client
from wakeline_infra.bus.kafka.topics import Layout, Topics, layouts, min_in_sync
from wakeline_schemas.errors import Misconfigured, Unavailable
from wakeline_schemas.settings import KafkaSettings

_CHANGE_TIMEOUT_S: Final = 30
_OPERATOR_ERRORS: Final = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
}


async def migrate_kafka(settings: KafkaSettings) -> None:
    """Create missing topics, add missing partitions and apply the retention. Safe to repeat."""
    await asyncio.to_thread(lambda: Admin(settings).migrate())


class Admin:
    """Every call blocks."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._topics = Topics.of(settings)
        self._causes = Causes()
        self._client = new_client(AdminClient, admin_config(settings) | {"error_cb": self._causes})

    def migrate(self) -> None:
        brokers = len(self._result(self._client.describe_cluster(request_timeout=TIMEOUT_S)).nodes)
        if brokers < self._settings.replicas:
            raise Misconfigured(
                f"kafka.replicas is {self._settings.replicas}, but the cluster has {brokers} "
                "broker(s). Add brokers, or lower it and accept the risk."
            )
        wanted = layouts(self._settings)
        found = self._partitions()
        self._create({name: layout for name, layout in wanted.items() if name not in found})
        for name, partitions in found.items():
            self._update(name, wanted[name], len(partitions))
        self._wait_for_leaders(wanted)
        self.check(self._settings.partitions)

    def check(self, shards: int) -> None:
        found = self._partitions()
        for name in self._topics:
            if name not in found:
                raise Misconfigured(f"The topic {name} is missing: run wakeline migrate.")
            replicas = min(len(partition.replicas) for partition in found[name])
            if replicas < self._settings.replicas:
                raise Misconfigured(
                    f"kafka.replicas is {self._settings.replicas}, but the topic {name} has "
                    f"{replicas}. Reassign its partitions, or lower the setting."
                )
        for name in (self._topics.activations, self._topics.live):
            if len(found[name]) < shards:
                raise Misconfigured(
                    f"The topic {name} has {len(found[name])} partition(s) for {shards} shards: "
                    f"set kafka.partitions to {shards} and run wakeline migrate."
                )
        self._check_in_sync()

    def _check_in_sync(self) -> None:
        resources = [ConfigResource(ResourceType.TOPIC, name) for name in self._topics]
        needed = min_in_sync(self._settings)
        answers = self._client.describe_configs(resources, request_timeout=TIMEOUT_S)
        for resource, answer in answers.items():
            # An account may be allowed to use a topic, and not to read its settings.
            config = self._result(answer, unless=KafkaError.TOPIC_AUTHORIZATION_FAILED)
            if config and int(value := config["min.insync.replicas"].value) < needed:
                raise Misconfigured(
                    f"The topic {resource.name} has min.insync.replicas={value}, but "
                    f"kafka.replicas = {self._settings.replicas} needs {needed}."
                )

    def _partitions(self) -> dict[str, list[Any]]:
        """Of each topic that exists."""
        names = TopicCollection(list(self._topics))
        return {
            name: topic.partitions
            for name, answer in self._client.describe_topics(
                names, request_timeout=TIMEOUT_S
            ).items()
            if (topic := self._result(answer, unless=KafkaError.UNKNOWN_TOPIC_OR_PART))
        }

    def _create(self, missing: dict[str, Layout]) -> None:
        if not missing:
            return
        topics = [
            NewTopic(name, layout.partitions, self._settings.replicas, config=layout.config)
            for name, layout in missing.items()
        ]
        answers = self._client.create_topics(topics, request_timeout=_CHANGE_TIMEOUT_S)
        for answer in answers.values():
            self._result(answer, unless=KafkaError.TOPIC_ALREADY_EXISTS)

    def _update(self, name: str, layout: Layout, partitions: int) -> None:
        if partitions < layout.partitions:
            more = [NewPartitions(name, layout.partitions)]
            answer = self._client.create_partitions(more, request_timeout=_CHANGE_TIMEOUT_S)[name]
            self._result(answer, unless=KafkaError.INVALID_PARTITIONS)  # Another migration won.
        # The topic's other settings are left as its operator has them.
        retention = [
            ConfigEntry(key, layout.config[key], incremental_operation=AlterConfigOpType.SET)
            for key in ("retention.ms", "segment.ms")
        ]
        resource = ConfigResource(ResourceType.TOPIC, name, incremental_configs=retention)
        answers = self._client.incremental_alter_configs([resource], request_timeout=TIMEOUT_S)
        self._result(answers[resource])

    def _wait_for_leaders(self, wanted: dict[str, Layout]) -> None:
        # The controller acknowledges a change before the brokers have heard of it.
        deadline = time.monotonic() + _CHANGE_TIMEOUT_S
        while time.monotonic() < deadline:
            found = self._partitions()
            if all(
                sum(each.leader is not None for each in found.get(name, ())) >= layout.partitions
                for name, layout in wanted.items()
            ):
                return
            time.sleep(0.05)
        raise Unavailable("Kafka has the topics, but some partitions still have no leader.")

    def _result(self, answer: Future[Any], unless: int | None = None) -> Any:
        """The answer, or None if it is the error `unless`."""
        while not wait([answer], timeout=0.1).done:
            self._client.poll(0)
            if self._causes.refusal:
                raise Misconfigured(self._causes.refusal)
        try:
            return answer.result()
        except KafkaException as error:
            code = error.args[0].code()
            if code == unless:
                return None
            if code in _OPERATOR_ERRORS:
                raise Misconfigured(f"Kafka refused a request: {describe(error)}") from error
            raise Unavailable(
                f"Kafka is out of reach at {self._settings.bootstrap_servers}: "
                + self._causes.explain(error)
            ) from error
