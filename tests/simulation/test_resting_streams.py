"""A stream on an agent at rest costs almost nothing, and still misses nothing."""

import asyncio

from tests.simulation.listener import Listener
from tests.simulation.recovery import at_rest
from tests.simulation.test_stories import agent, message, simulated, until
from wakeline_schemas.events import AgentDone

RENEWAL_S = 5


async def listened(world):
    """An agent that has answered, and a listener that has heard so."""
    world.cluster.start("api")
    worker = world.cluster.start("worker")
    life = await agent(world, "quiet")
    world.spawn((listener := Listener(world, "quiet")).listen())
    await at_rest(world)
    await asyncio.sleep(2 * RENEWAL_S)
    assert listener.seq == len(life.main) > 0
    return worker, life, listener


async def second_turn(world, life):
    assert (await world.api.ask("POST", "/agents/quiet/messages", message("Hi.", id="m2"))).ok
    await until(lambda: len(life.events(AgentDone)) == 2)


@simulated
async def test_it_reads_the_store_once_a_minute(world):
    await listened(world)
    reads, read = [], world.store.read

    async def counted(log, *arguments):
        reads.append(log)
        return await read(log, *arguments)

    world.store.read = counted
    await asyncio.sleep(600)
    assert 9 <= reads.count("default/quiet/main") <= 11


@simulated
async def test_a_turn_whose_frames_were_all_lost_comes_with_the_next_renewal(world):
    _, life, listener = await listened(world)
    world.bus.publish_frame = lambda node, frame: None
    await second_turn(world, life)
    del world.bus.publish_frame
    await asyncio.sleep(RENEWAL_S + 0.5)
    assert listener.seq == len(life.main)


@simulated
async def test_a_turn_on_a_new_worker_comes_with_the_next_renewal(world):
    worker, life, listener = await listened(world)
    world.cluster.kill(worker, noticed_in_s=0.1)
    await asyncio.sleep(0.5)
    await second_turn(world, life)
    await asyncio.sleep(RENEWAL_S + 0.5)
    assert listener.seq == len(life.main)


@simulated
async def test_a_turn_comes_within_a_minute_though_no_frame_ever_arrives(world):
    _, life, listener = await listened(world)
    world.bus.publish_frame = lambda node, frame: None
    await second_turn(world, life)
    await asyncio.sleep(61)
    assert listener.seq == len(life.main)


@simulated
async def test_an_erasure_ends_it_at_once(world):
    _, life, listener = await listened(world)
    assert (await world.api.ask("DELETE", "/agents/quiet")).ok
    await until(lambda: life.erased)
    await asyncio.sleep(3)  # the listener takes up to two seconds to reconnect, and is refused
    assert listener.gone


@simulated
async def test_a_turn_on_a_worker_that_had_the_shard_for_a_moment_comes_too(world):
    def swap_workers():
        fleet.readers.reverse()
        fleet.changed()

    _, life, listener = await listened(world)
    world.cluster.start("worker")
    await asyncio.sleep(62)  # the agent's alarms have passed
    fleet = world.bus.fleet
    sent = sum(map(len, fleet.topic))
    await until(lambda: sum(map(len, fleet.topic)) > sent)  # a renewal
    await asyncio.sleep(0.1)
    swap_workers()
    await asyncio.gather(second_turn(world, life), asyncio.sleep(RENEWAL_S - 0.5))
    swap_workers()
    await asyncio.sleep(RENEWAL_S + 0.5)
    assert listener.seq == len(life.main)


@simulated
async def test_renewals_go_on_after_one_has_raised(world):
    async def broken(shard, *activations):
        del world.bus.activate
        raise RuntimeError

    _, life, listener = await listened(world)
    world.bus.activate = broken
    await until(lambda: world.seen.crashes)
    assert world.seen.crashes.pop().startswith("Watches could not be renewed.")
    await asyncio.sleep(60)
    await second_turn(world, life)
    await asyncio.sleep(0.5)
    assert listener.seq == len(life.main)
