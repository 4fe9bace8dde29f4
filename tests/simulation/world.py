"""One simulated deployment, and all that was seen of it from outside."""

import asyncio
import gc
import logging
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.simulation.archive import Archive
from tests.simulation.cluster import EPOCH_MS, Cluster, SeededSources, configuration
from tests.simulation.doubles.bus import FaultyBus
from tests.simulation.doubles.model import FaultyModel
from tests.simulation.doubles.store import FaultyStore
from tests.simulation.http import Api
from tests.simulation.loop import OUTSIDE, VirtualLoop
from wakeline_infra.patience import Patience
from wakeline_infra.platform import Platform
from wakeline_infra.store.stamp import FORMAT_VERSION, Stamp

SHARDS = 3


@dataclass
class Seen:
    exchanges: list = field(default_factory=list)
    records: list = field(default_factory=list)  # of the inbox topic, each with its step
    listeners: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    tool_runs: list = field(default_factory=list)
    crashes: list = field(default_factory=list)


class World:
    def __init__(self, chance):
        self.chance = chance
        self.seen = Seen()
        self.stamp = Stamp(FORMAT_VERSION, SHARDS, None, EPOCH_MS)
        self.archive = Archive(chance)
        self.store = FaultyStore(chance)
        self.store.taps.append(self.archive.tap)
        self.bus = FaultyBus(chance, SHARDS)
        self.model = FaultyModel(self)
        self.tools = {}
        self.cluster = Cluster(self)
        self.api = Api(self)

    def run(self, coroutine):
        """The collector is off, since when it runs depends on what the process did before."""
        gc.disable()
        try:
            with _product_log(self):
                return VirtualLoop(self.crashed).run(coroutine)
        finally:
            gc.enable()

    def spawn(self, coroutine):
        return asyncio.get_running_loop().create_task(coroutine, context=OUTSIDE.context())

    def platform(self, store):
        """For the judge."""
        sources, settings = SeededSources(self.chance), configuration().settings
        return Platform(settings, store, self.bus, self.stamp, sources, Patience(0))

    def crashed(self, message, error):
        self.chance.note(f"crashes: {message} {type(error).__name__}")
        trace = "".join(traceback.format_exception(error, limit=-4)) if error else ""
        self.seen.crashes.append(f"{message}\n{trace}")


@contextmanager
def _product_log(world):
    class Handler(logging.Handler):
        def emit(self, record):
            if record.levelno >= logging.ERROR:
                world.crashed(record.getMessage(), record.exc_info and record.exc_info[1])

    handlers, logging.root.handlers = logging.root.handlers, [Handler()]
    try:
        yield
    finally:
        logging.root.handlers = handlers
