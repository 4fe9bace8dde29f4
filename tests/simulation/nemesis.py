"""The faults that befall nodes and servers: by the clock, and just after a write."""

import asyncio

from tests.simulation.doubles.store import READS
from wakeline_consumers.agent.effects import has_effects
from wakeline_schemas.events import MessageSent, ToolExecutionStart


class Nemesis:
    def __init__(self, world):
        self._world = world
        self._chance = world.chance
        self._cluster = world.cluster

    async def torment(self):
        world = self._world
        world.store.taps.append(self._after_write)
        world.archive.watchers.append(self._after_commit)
        while self._chance.rates:
            await asyncio.sleep(self._chance.span(0.3, 2))
            self._strike()

    def heal(self):
        """What is paused or down comes back in its own time."""
        self._chance.note("the faults stop")
        self._chance.rates.clear()
        for node in self._cluster.nodes:
            node.sources.skew_s = 0

    def _strike(self):
        chance, cluster, bus = self._chance, self._cluster, self._world.bus
        later = asyncio.get_running_loop().call_later
        if chance.strikes("store: down"):
            self._world.store.down = True
            later(chance.span(0.5, 20), setattr, self._world.store, "down", False)
        if chance.strikes("bus: down"):
            bus.connected = False
            later(chance.span(0.5, 20), setattr, bus, "connected", True)
        if chance.strikes("bus: rewind offsets"):
            bus.fleet.rewind()
            bus.ingest.rewind()
        if chance.strikes("bus: rebalance"):
            chance.choice((bus.fleet, bus.fleet, bus.ingest)).rebalance()
        if not cluster.nodes:
            return
        node = chance.choice(cluster.nodes)
        if chance.strikes("bus: evict a member"):
            cluster.evict(node)
        if chance.strikes("node: skew the clock", node.name):
            node.sources.skew_s = chance.choice((-1, 1)) * chance.span(0.1, 90)
        if chance.strikes("node: drain"):
            cluster.drain(node)
        if chance.strikes("node: pause"):
            cluster.pause(node, chance.span(2, 25))
        if chance.strikes("node: die"):
            cluster.kill(node)

    def _after_commit(self, committed):
        chance, node, stored = self._chance, committed.process, committed.stored
        if not node.awake:
            return
        starts = isinstance(stored.commit.events[-1], ToolExecutionStart)
        asks = any(type(e) is MessageSent and e.kind == "request" for e in stored.commit.events)
        if starts and chance.strikes("node: pause before a tool starts"):
            self._cluster.pause(node, chance.uniform(2, 12))
        elif (asks and chance.strikes("node: die as it sends a request")) or (
            has_effects(stored) and chance.strikes("node: die before a commit's effects")
        ):
            delay_s = chance.choice((0, chance.uniform(0, 0.05)))  # so that some may be sent
            asyncio.get_running_loop().call_later(delay_s, self._cluster.kill, node)

    def _after_write(self, applied):
        chance, cluster, (node, method, arguments, _) = self._chance, self._cluster, applied
        if method in READS or not node.awake:
            return
        log, entry = arguments if method == "append" else ("", None)
        erasing = method in ("blank", "replace") or (entry is not None and not entry.payload)
        if erasing and chance.strikes("node: die in an erasure"):
            cluster.kill(node)
        elif log.endswith("/ties") and chance.strikes("node: pause in a fork or an erasure"):
            seconds = chance.choice((chance.span(0.05, 10), chance.uniform(60, 80)))
            asyncio.get_running_loop().call_later(
                chance.uniform(0, 0.006), cluster.pause, node, seconds
            )
        elif chance.strikes("node: die after a write"):
            cluster.kill(node)
        elif chance.strikes("node: pause after a write"):
            cluster.pause(node, chance.span(0.05, 30))
