"""The nodes: each is the production `Node`, in a process that can die, pause or drain."""

import asyncio
from functools import cache
from pathlib import Path

from tests.simulation.doubles.tools import FaultyTool
from tests.simulation.loop import OUTSIDE, Process
from wakeline.node import Node
from wakeline_consumers.agent.catalog import Catalog
from wakeline_infra.config import load_config
from wakeline_infra.models.catalog import NATIVE
from wakeline_infra.models.configured import ConfiguredModel
from wakeline_infra.sources import Sources

EPOCH_MS = 1_900_000_180_000  # 20 s before the end of a bucket of alarms
_REDEPLOYED = {
    "WAKELINE_AGENTS__LEAD__MODE": "queue",
    "WAKELINE_AGENTS__LEAD__INSTRUCTIONS": "Be brief.",
}


@cache
def configuration(redeployed=False, max_runs=64):
    environ = {"WAKELINE_FLEET__MAX_RUNS": str(max_runs)} | (_REDEPLOYED if redeployed else {})
    return load_config(Path(__file__).with_name("wakeline.toml"), environ)


class SeededSources(Sources):
    def __init__(self, chance):
        self._chance = chance
        self.skew_s = 0.0

    def now_us(self):
        return EPOCH_MS * 1000 + round((asyncio.get_running_loop().time() + self.skew_s) * 1e6)

    def token(self):
        return f"{self._chance.getrandbits(40):010x}"

    def fraction(self):
        return self._chance.random()


class NodeProcess(Process):
    def __init__(self, world, name, role, config):
        super().__init__(name)
        self.role = role
        self.sources = SeededSources(world.chance)
        self.stopping = asyncio.Event()
        self.serving = False
        self.connections = {}  # each is told if the process dies
        catalog = None if role == "api" else _catalog(world, config, self.sources)
        ports = world.store, world.stamp, world.bus
        self.node = Node(config.settings, ports, catalog, role != "worker", self.sources)


class Cluster:
    """A node that ends is replaced a little later."""

    def __init__(self, world):
        self._world = world
        self._chance = world.chance
        self._started = 0
        self.max_runs = 64
        self.nodes = []

    def start(self, role, redeployed=False):
        self._started += 1
        config = configuration(redeployed, self.max_runs)
        self.nodes.append(node := NodeProcess(self._world, f"{role}-{self._started}", role, config))
        asyncio.get_running_loop().create_task(self._serve(node), context=node.context())
        return node

    def kill(self, node, noticed_in_s=None):
        if node.dead:
            return
        self._chance.note(f"{node.name} ends")
        node.dead = True
        self.nodes.remove(node)
        self._later(0, self._close_connections, node)
        self._later(noticed_in_s or self._chance.span(0.1, 5), self.evict, node)
        self._later(noticed_in_s or self._chance.span(0.1, 4), self._replace, node)

    def pause(self, node, seconds):
        if node.awake:
            self._chance.note(f"{node.name} pauses for {seconds:.1f} s")
            node.pause()
            self._later(seconds, node.resume)
            if (session_s := self._chance.uniform(2, 5)) < seconds:
                self._later(session_s, self.evict, node)

    def drain(self, node):
        self._chance.note(f"{node.name} drains")
        node.stopping.set()

    def evict(self, node):
        self._chance.note(f"{node.name} is evicted")
        for group in (self._world.bus.fleet, self._world.bus.ingest):
            group.evict(node)

    async def _serve(self, node):
        async with node.node.running():
            node.serving = node.role != "worker"
            await node.stopping.wait()
        self.kill(node)

    def _replace(self, node):
        self.start(node.role, self._chance.strikes("node: come back with another configuration"))

    def _close_connections(self, node):
        for close in list(node.connections):
            close()

    def _later(self, delay_s, *call):
        asyncio.get_running_loop().call_later(delay_s, *call, context=OUTSIDE.context())


def _catalog(world, config, sources):
    settings = config.settings
    models = {
        name: ConfiguredModel(name, each, NATIVE, world.model)
        for name, each in settings.models.items()
    }
    for name, each in settings.tools.items():
        if name not in world.tools:
            world.tools[name] = FaultyTool(world, name, each)
    return Catalog(config, models, world.tools, {}, sources.now_ms())
