"""Spawning, reading and listing agents."""

import asyncio
from uuid import uuid4

import msgspec
import pytest

from tests.rig.config import variant
from tests.rig.mock_model import calls, says
from wakeline_schemas.values import DEFAULT_BUDGET


def ids(agents):
    return [agent["id"] for agent in agents]


async def test_a_new_agent_is_idle_and_readable_from_every_node(world):
    body = {"type": "openai", "owner": "ada", "metadata": {"tags": ["a", 1, None]}}
    agent = (await world.api.post("/v1/agents", body)).expect(201)
    assert agent == body | {
        "id": agent["id"],
        "model": "openai",
        "budget": msgspec.to_builtins(DEFAULT_BUDGET),
        "status": "idle",
        "waiting_for": None,
        "last_error": None,
        "seq": 0,
        "parent": None,
        "forked_from": None,
        "workspace": None,
        "project": None,
        "usage": {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0, "credits": 0},
        "created_at": agent["created_at"],
        "updated_at": agent["created_at"],
    }
    for node in world.deployment.apis:
        assert await world.api.read(f"/v1/agents/{agent['id']}", node=node) == agent


async def test_an_agent_with_no_instructions_of_its_own_gets_its_types(world):
    marker = world.script([[says("Hello.")]])
    spawned = (await world.api.post("/v1/agents", {"type": "anthropic"})).expect(201)
    agent = world.existing(spawned["id"], marker)
    assert (await agent.ask(f"Hi. {marker}"))["text"] == "Hello."
    assert agent.requests[0].instructions == "You help with tests."


async def test_repeating_a_spawn_gives_the_same_agent(world):
    body = {"type": "openai", "id": uuid4().hex, "owner": uuid4().hex, "instructions": "Be kind."}
    answers = await asyncio.gather(*(world.api.post("/v1/agents", body) for _ in range(10)))
    first, *repeats = [answer.expect(201) for answer in answers]
    assert repeats == [first] * 9
    assert await world.api.items("/v1/agents", owner=body["owner"]) == [first]


@pytest.mark.parametrize(
    "change",
    [{"type": "anthropic"}, {"owner": "bo"}, {"metadata": {"a": 2}}, {"instructions": "x"}],
)
async def test_a_taken_id_with_another_body_is_a_conflict(world, change):
    body = {"type": "openai", "id": uuid4().hex, "metadata": {"a": 1}}
    first = (await world.api.post("/v1/agents", body)).expect(201)
    assert (await world.api.post("/v1/agents", body | change)).problem == (409, "id_conflict")
    assert await world.existing(body["id"]).read() == first


async def test_agents_are_listed_newest_first_in_pages_that_new_ones_do_not_shift(world):
    owner = uuid4().hex
    spawned = [(await world.agent(owner=owner, id=f"{owner}+{n}")).id for n in range(7)][::-1]
    assert ids((await world.api.read("/v1/agents", limit=7))["items"]) == spawned
    pages = await world.api.pages("/v1/agents", owner=owner, limit=3)
    assert list(map(ids, pages)) == [spawned[:3], spawned[3:6], spawned[6:]]
    assert len(await world.api.pages("/v1/agents", owner=owner, limit=7)) == 1

    cursor = (await world.api.read("/v1/agents", owner=owner, limit=3))["next"]
    await world.agent(owner=owner)
    rest = await world.api.read(f"/v1/agents?cursor={cursor}", owner=owner)
    assert (ids(rest["items"]), rest["next"]) == (spawned[3:], None)


async def test_filters_of_the_list_combine(world):
    async def listed(**filters):
        return ids(await world.api.items("/v1/agents", owner=owner, limit=1, **filters))

    owner = uuid4().hex
    busy = await world.agent("openai", [[calls("search")]], owner=owner)
    idle = await world.agent("openai", owner=owner)
    other = await world.agent("anthropic", owner=owner)
    async with world.tool("search").held():
        message = await busy.send("Go.")
        await world.tool("search").started()
        assert await listed(type="openai") == [idle.id, busy.id]
        assert await listed(status="idle") == [other.id, idle.id]
        assert await listed(type="openai", status="running") == [busy.id]
        assert await listed(parent=busy.id) == await listed(type="unheard-of") == []
    await busy.result(message)
    newest = await world.api.read("/v1/agents", type="openai", limit=2)
    assert ids(newest["items"]) == [idle.id, busy.id]


async def test_types_are_listed_by_name_with_a_revision(world):
    types = await world.api.items("/v1/types", limit=4)
    assert [each["name"] for each in types] == sorted(world.deployment.config["agents"])
    assert len({each["revision"] for each in types}) == len(types)
    assert (types[0]["model"], types[0]["tools"]) == ("anthropic", ["search", "charge", "add"])
    assert types == (await world.api.read("/v1/types"))["items"]


async def test_agents_outlive_the_removal_of_their_type(private_world, kind):
    world = await private_world(kind, variant("retired"), apis=1, workers=1)
    used, unused = await world.agent("retired"), await world.agent("retired")
    await used.ask("Before.")
    world.configure({"agents": {"retired": None}, "models": {"retired": None}})
    await world.deployment.restart()

    for agent in (used, unused):
        assert (await agent.ask("After."))["error"]["code"] == "unknown_type"
    assert await used.story() == ["user", "answer", "user", "failed"]
    assert (await used.read("prompt"))["request"] == used.requests[0].json
    assert ids(await world.api.items("/v1/agents", type="retired")) == [unused.id, used.id]
