"""`GET /usage` gives totals to bill from."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest

from tests.e2e.teams import spawns
from tests.rig.mock_model import calls, says
from tests.rig.waiting import eventually

TOKENS = ("input", "output", "cache_read", "cache_write")


async def billed(world, owner, *by, **query):
    totals = await world.api.items("/v1/usage", group_by=",".join(["owner", *by]), **query)
    return [each for each in totals if each["owner"] == owner]


async def settled(world, owner, *agents):
    """Wait until the owner's total is what the agents' own logs say."""
    usages = [(await agent.read())["usage"] for agent in agents]
    expected = {kind: sum(each[kind] for each in usages) for kind in (*TOKENS, "credits")}

    async def equal():
        return await billed(world, owner) == [pytest.approx(expected | {"owner": owner})]

    await eventually(equal)
    return expected


async def test_usage_is_grouped_by_the_model_that_was_called_and_outlives_erasure(world):
    agent = await world.agent("priced", [[calls("search")]], owner=(owner := uuid4().hex))
    first = (await agent.ask("One."))["usage"]
    await agent.patch(model="openai")
    second = (await agent.ask("Two."))["usage"]
    total = await settled(world, owner, agent)
    assert first["credits"] > 0
    (await world.api.request("DELETE", agent.path)).expect(202)

    about = {"owner": owner, "type": "priced", "agent": agent.id}
    assert await billed(world, owner, "model", "type", "agent", limit=7) == [
        pytest.approx(second | about | {"model": "openai"}),
        pytest.approx(first | about | {"model": "priced"}),
    ]
    assert await billed(world, owner) == [pytest.approx(total | {"owner": owner})]
    cursor = (await world.api.read("/v1/usage", group_by="model", limit=1))["next"]
    refusal = await world.api.get("/v1/usage", group_by="owner", cursor=cursor)
    assert refusal.problem == (422, "invalid_cursor")


async def test_subagents_forks_and_summaries_are_each_billed_once(world):
    agent = await world.agent("member", [[spawns("Help.")]], owner=(owner := uuid4().hex))
    await agent.ask("Delegate.")
    await agent.notices("final", 1)
    (await world.api.post(f"{agent.path}/compact")).expect(202)
    await agent.until("PromptCompactionEnd")
    fork = world.existing((await world.api.post(f"{agent.path}/forks")).expect(201)["id"])
    await fork.ask("Go on.")
    agents = [agent, fork, *await agent.children(1)]
    await settled(world, owner, *agents)
    assert {each["agent"] for each in await billed(world, owner, "agent")} == {a.id for a in agents}


async def test_a_turn_that_waits_is_billed_for_what_it_has_done(world):
    replies = [[calls("search")]] * 3 + [[says("Done.")]]
    agent = await world.agent("limited", replies, owner=(owner := uuid4().hex))
    await agent.send("Search.")
    await agent.waits_for("budget")
    assert (await settled(world, owner, agent))["input"] > 0


async def test_periods_that_meet_share_no_charge_and_miss_none(world):
    agent = await world.agent("priced", owner=(owner := uuid4().hex))
    first, second = [(await agent.ask(text))["usage"] | {"owner": owner} for text in "12"]
    await settled(world, owner, agent)
    edge = (await agent.until("AgentDone", 2))["at"]
    assert await billed(world, owner, to=edge) == [pytest.approx(first)]
    assert await billed(world, owner, **{"from": edge}) == [pytest.approx(second)]

    pasted = f"/v1/usage?from={datetime.now(UTC).year + 1}-01-01T00:00:00+02:00"
    assert (await world.api.read(pasted))["items"] == [dict.fromkeys([*TOKENS, "credits"], 0)]
    for query in ({"to": "soon"}, {"group_by": "day"}, {"from": "2030-01-02", "to": "2030-01-01"}):
        assert (await world.api.get("/v1/usage", **query)).problem == (422, "invalid_request")
