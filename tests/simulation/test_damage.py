"""What `wakeline check` makes of a store that has lost data."""

import pytest

from tests.simulation.chance import Chance
from tests.simulation.judge import logs
from tests.simulation.recovery import at_rest
from tests.simulation.test_stories import agent, message
from tests.simulation.world import World


@pytest.mark.parametrize("head", ["main", "inbox"])
def test_a_log_whose_reading_ends_at_a_hole_does_not_pass(head):
    """In Cassandra, a read does not get past a hole at the edge of a bucket."""
    world, name = World(Chance()), f"default/a/{head}"

    async def story():
        world.cluster.start("serve")
        await agent(world, "a")
        await at_rest(world)
        disk, read = world.store.disk, world.store.disk.read
        hole = disk.logs[name][-1].last_seq + 1
        await world.api.ask("POST", "/agents/a/messages", message("More.", id="m2"))
        await at_rest(world)
        disk.read = lambda log, *page: [e for e in read(log, *page) if log != name or e.seq < hole]
        return await logs.judge(world)

    assert f"{head} cannot be read past" in str(world.run(story()))
