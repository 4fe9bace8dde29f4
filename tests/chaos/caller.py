"""A backend that does what the docs ask: it chooses ids, and repeats what got no answer."""

import asyncio
from collections import Counter
from random import Random
from typing import Any

import aiohttp
from confluent_kafka import Producer

from tests.contract.brokers import client_config
from tests.e2e.topics import as_json
from tests.rig.api import Answer
from tests.rig.deployment import Cluster
from tests.rig.stream import View
from tests.rig.world import World
from wakeline_infra.bus.kafka.topics import Topics

_TIMEOUT_S = 8
_PAUSE_S = 0.3


class Caller:
    """It picks nodes blindly, dead and frozen ones too."""

    def __init__(self, world: World, random: Random, counts: Counter[str]) -> None:
        self._world = world
        self._random = random
        self._counts = counts
        self._producer = None
        if isinstance(deployment := world.deployment, Cluster):
            self._inbox = Topics.of(deployment.kafka).inbox
            durable = {"enable.idempotence": True, "message.timeout.ms": 20_000}
            self._producer = Producer(client_config(deployment.kafka) | durable)

    @property
    def channels(self) -> list[str]:
        return ["http"] if self._producer is None else ["http", "kafka"]

    async def request(self, method: str, path: str, body: Any = None, **query: Any) -> Answer:
        while True:
            try:
                async with asyncio.timeout(_TIMEOUT_S):
                    answer = await self._world.api.request(
                        method, path, body, node=self._node(), **query
                    )
                if answer.status != 503:
                    return answer
            except (aiohttp.ClientError, TimeoutError):
                pass
            self._counts["requests repeated"] += 1
            await asyncio.sleep(_PAUSE_S)

    async def produce(self, agent: str, **fields: Any) -> None:
        """Returns once the brokers have acknowledged it."""
        outcomes = []
        while not any(outcomes):
            attempts = len(outcomes)
            self._producer.produce(
                self._inbox,
                as_json(**fields),
                agent,
                on_delivery=lambda error, _: outcomes.append(error is None),
            )
            while len(outcomes) == attempts:
                await asyncio.sleep(0.05)
                self._producer.poll(0)

    async def follow(self, agent: str, view: View) -> None:
        """Until it is cancelled. The view refuses a gap, a repeat and a stray partial."""
        while True:
            try:
                async with self._world.existing(agent).stream(view, self._node()) as stream:
                    while await stream.next() is not None:
                        pass
            except (aiohttp.ClientError, TimeoutError):
                pass
            except AssertionError as error:
                if '"unavailable"' not in str(error):
                    raise
            self._counts["streams reconnected"] += 1
            await asyncio.sleep(_PAUSE_S)

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge()

    def _node(self):
        return self._random.choice(self._world.deployment.apis)
