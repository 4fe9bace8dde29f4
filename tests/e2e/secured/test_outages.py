"""`kill -9` of Kafka or of Cassandra, and a restart. Nodes must shake hands and log in again."""

import asyncio
from functools import partial
from itertools import count

import pytest

from tests.e2e.faults import answered_ids, outcomes, quick
from tests.e2e.topics import Topics, as_json, result_of
from tests.rig.mock_model import calls
from tests.rig.waiting import eventually
from tests.rig.world import open_world

SERVERS = ["kafka", "cassandra"]


@pytest.fixture
async def world(deploy):
    async with open_world(deploy, quick("cluster")) as world:
        yield world
        world.end_test()


async def until_metrics_blame(world, victim):
    async def only_it():
        up = partial(world.deployment.metric, "wakeline_server_up")
        nodes = len(world.deployment.nodes)
        return all([await up(server=each) == nodes * (each != victim) for each in SERVERS])

    await eventually(only_it)


async def until_readiness_is(world, status):
    async def everywhere():
        nodes = world.deployment.nodes
        return all([(await world.api.get("/readyz", node=each)).status == status for each in nodes])

    await eventually(everywhere)


class Backend:
    """Sends to one agent without a pause, until it is refused."""

    def __init__(self, world, agent):
        self._world = world
        self.agent = agent
        self.acknowledged = []
        self.refused = None

    async def send(self, id):
        return await self._world.api.post(f"{self.agent.path}/messages", {"id": id, "content": id})

    async def run(self):
        for id in map("http-{}".format, count()):
            if (answer := await self.send(id)).status != 202:
                assert_unavailable(answer)
                self.refused = id
                return
            self.acknowledged.append(id)


def assert_unavailable(answer):
    assert answer.problem == (503, "unavailable")
    assert int(answer.headers["Retry-After"]) > 0


@pytest.mark.parametrize("victim", SERVERS)
async def test_sends_are_refused_meanwhile_and_all_that_was_accepted_is_answered_once(
    world, servers, victim
):
    topics, records = Topics(world), []
    backends = [Backend(world, await world.agent()) for _ in range(4)]
    payer, listener = await world.agent(replies=[[calls("charge")]]), await world.agent()

    async def produce():
        # They have no id, so only their place on the topic tells a repeat.
        records.extend(texts := [f"record-{len(records) + n}" for n in range(50)])
        await topics.produce(*((listener.id.encode(), as_json(content=each)) for each in texts))

    try:
        async with world.tool("charge").held(), asyncio.TaskGroup() as group:
            payment = await payer.send("Pay.")
            await world.tool("charge").started()
            for backend in backends:
                group.create_task(backend.run())
            await eventually(lambda: all(len(each.acknowledged) > 5 for each in backends))
            await produce()
            servers[victim].kill()
        await until_readiness_is(world, 503)
        await until_metrics_blame(world, victim)
        assert_unavailable(await backends[0].send(backends[0].refused))
        assert (await world.api.get("/healthz")).status == 200
        if victim != "kafka":
            await produce()
    finally:
        await asyncio.to_thread(servers[victim].start)
    await until_readiness_is(world, 200)
    await until_metrics_blame(world, None)

    for backend in backends:
        assert (await backend.agent.result(backend.acknowledged[-1]))["status"] == "completed"

        async def accepted(backend=backend):
            return (await backend.send(backend.refused)).status == 202

        await eventually(accepted)
        await backend.agent.result(backend.refused)
        assert await answered_ids(backend.agent) == [*backend.acknowledged, backend.refused]
    assert (await payer.result(payment))["status"] == "completed"
    assert await outcomes(payer) == [("charge", "ok")]
    await topics.produce((listener.id.encode(), as_json(id="last", content="last")))
    assert (await result_of(world, listener, "last"))["status"] == "completed"
    assert [each["content"] for each in await listener.events("UserMessage")] == [*records, "last"]

    async def every_result_is_out():
        for agent in [payer, listener, *(each.agent for each in backends)]:
            ends = {event["id"] for event in await agent.events("AgentDone")}
            if ends != {result["id"] for result in await topics.results(agent)}:
                return False
        return True

    await eventually(every_result_is_out)
    assert await topics.dead_letters() == []
    assert await payer.still_answers()
