"""Memory comes back without a full collection, which stalls a node that holds much."""

import asyncio
import gc
import sys
import weakref

from tests.simulation.chance import Chance
from tests.simulation.http import Connection
from tests.simulation.recovery import at_rest
from tests.simulation.test_stories import agent, calling, message
from tests.simulation.world import World
from wakeline.collector import keep_collecting


def test_turns_and_streams_leave_no_cycles():
    async def ignore(body):
        pass

    async def story():
        node = world.cluster.start("serve")
        await agent(world, "busy")
        await at_rest(world)
        gc.collect()
        for turn, open_s in enumerate([0.03, 0.5, 30]):
            stream = Connection(node, "GET", "/agents/busy/stream", on_body=ignore)
            body = message(calling("look"), id=f"turn-{turn}")
            assert (await world.api.ask("POST", "/agents/busy/messages", body)).ok
            await asyncio.sleep(open_s)
            stream.close()
            await at_rest(world)
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        return {type(each) for each in gc.garbage if type(each).__module__.startswith("wakeline")}

    world = World(Chance(0))
    try:
        assert world.run(story()) == set()
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


class Cycle:
    def __init__(self):
        self.itself = self


def test_a_young_cycle_goes_soon_and_an_old_one_when_memory_has_grown(monkeypatch):
    async def story():
        world.spawn(keep_collecting())
        young, old = weakref.ref(Cycle()), weakref.ref(held := Cycle())
        await asyncio.sleep(2)
        assert young() is None
        del held
        await asyncio.sleep(600)
        assert old() is not None
        monkeypatch.setattr(sys, "getallocatedblocks", lambda: 1300)
        await asyncio.sleep(600)
        assert old() is None

    monkeypatch.setattr(sys, "getallocatedblocks", lambda: 1000)
    (world := World(Chance(0))).run(story())
