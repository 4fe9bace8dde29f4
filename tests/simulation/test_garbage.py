"""Memory comes back without a full collection, which stalls a node that holds much."""

import asyncio
import weakref

from tests.rig.garbage import cyclic_garbage
from tests.simulation.chance import Chance
from tests.simulation.http import Connection
from tests.simulation.recovery import at_rest
from tests.simulation.test_stories import agent, calling, message
from tests.simulation.world import World
from wakeline import collector


def test_turns_and_streams_leave_no_cycles():
    async def ignore(body):
        pass

    async def story():
        node = world.cluster.start("serve")
        await agent(world, "busy")
        await at_rest(world)
        with cyclic_garbage() as garbage:
            await turns(node)
        return {type(each) for each in garbage if type(each).__module__.startswith("wakeline")}

    async def turns(node):
        for turn, open_s in enumerate([0.03, 0.5, 30]):
            stream = Connection(node, "GET", "/agents/busy/stream", on_body=ignore)
            body = message(calling("look"), id=f"turn-{turn}")
            assert (await world.api.ask("POST", "/agents/busy/messages", body)).ok
            await asyncio.sleep(open_s)
            stream.close()
            await at_rest(world)

    world = World(Chance(0))
    assert world.run(story()) == set()


class Cycle:
    def __init__(self):
        self.itself = self


def test_a_young_cycle_goes_soon_and_an_old_one_when_memory_has_grown(monkeypatch):
    async def story():
        world.spawn(collector.keep_collecting())
        young, old = weakref.ref(Cycle()), weakref.ref(held := Cycle())
        await asyncio.sleep(2)
        assert young() is None
        del held
        await asyncio.sleep(600)
        assert old() is not None
        monkeypatch.setattr(collector, "peak_memory", lambda: 1200)
        await asyncio.sleep(600)
        assert old() is None

    monkeypatch.setattr(collector, "peak_memory", lambda: 1000)
    (world := World(Chance(0))).run(story())
