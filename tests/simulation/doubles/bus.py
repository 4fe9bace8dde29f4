"""The bus's port, with every way to fail that the port allows. All nodes share one."""

import asyncio
import contextvars
import zlib
from collections import deque
from contextlib import asynccontextmanager
from functools import partial

from tests.simulation.doubles.group import Group
from tests.simulation.loop import OUTSIDE
from wakeline_infra.bus.port import Record
from wakeline_infra.bus.redelivery import deliver_until_handled
from wakeline_schemas.errors import Unavailable


class FaultyBus:
    def __init__(self, chance, shards):
        self.connected = True
        self.fleet = Group(chance, shards)
        self.ingest = Group(chance, shards)
        self.dead_letters = []
        self.results = []
        self.lost_frames = []
        self._chance = chance
        self._listeners = {}
        self._outside = OUTSIDE.context()

    async def activate(self, shard, *activations):
        def arrive():
            for activation in activations:
                take(activation)

        def take(activation):
            chance, about = self._chance, activation.agent
            if chance.strikes("bus: drop an activation", about):
                return
            delay_s = chance.span(0.05, 10) if chance.strikes("bus: delay", about) else 0
            self._later(delay_s, self.fleet.produce, shard, activation)
            if chance.strikes("bus: repeat an activation", about):
                self._later(chance.span(0.001, 10), self.fleet.produce, shard, activation)

        await self._publish(arrive)

    def join_fleet(self, member):
        async def handle(activations):
            for activation in activations:
                member.activated(activation)

        return self.fleet.joined(handle, member)

    def publish_frame(self, node, frame):
        chance = self._chance
        if not self.connected or chance.strikes("bus: drop a frame"):
            self.lost_frames.append(frame)
        elif node in self._listeners:
            frames, receive, context = self._listeners[node]
            frames.append(frame)
            delay_s = chance.span(0.05, 3) if chance.strikes("bus: delay", "a frame") else 0.002
            loop = asyncio.get_running_loop()
            loop.call_later(delay_s, lambda: receive(frames.popleft()), context=context)

    @asynccontextmanager
    async def read_frames(self, node, receive):
        self._listeners[node] = deque(), receive, contextvars.copy_context()
        try:
            yield
        finally:
            del self._listeners[node]

    def produce(self, key, value, headers=()):
        partition = zlib.crc32(key or b"") % len(self.ingest.topic)
        origin = f"{partition}-{len(self.ingest.topic[partition])}-0"
        self.ingest.produce(partition, record := Record(origin, key, value, headers))
        return record

    def read_inbox(self, handle):
        return self.ingest.joined(lambda batch: deliver_until_handled(partial(handle, batch)))

    async def publish_dead_letter(self, record, code, reason):
        await self._publish(partial(self.dead_letters.append, (record, code, reason)))

    async def publish_result(self, agent, value):
        await self._publish(partial(self.results.append, (agent, value)))

    async def close(self):
        pass

    async def _publish(self, arrive):
        chance = self._chance
        if not self.connected or chance.strikes("bus: refuse"):
            if chance.random() < 0.5:
                self._later(chance.span(0.01, 5), arrive)
            await asyncio.sleep(chance.span(0.01, 2))
            raise Unavailable("Kafka did not answer.")
        arrive()
        await asyncio.sleep(0.001 + 0.003 * chance.random())

    def _later(self, delay_s, *call):
        asyncio.get_running_loop().call_later(delay_s, *call, context=self._outside)
