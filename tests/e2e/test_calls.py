"""How the calls in a model's reply are read, vetted and run."""

import pytest

from tests.e2e.trajectories.stories import revert
from tests.rig.mock_model import PROVIDERS, calls, cut_off, says


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_calls_run_side_by_side_and_the_model_sees_results_in_its_own_order(world, provider):
    search, charge = world.tool("search"), world.tool("charge")
    search.answers("slow")
    charge.answers("fast")
    agent = await world.agent(provider, [[calls("search"), calls("charge")]])
    async with search.held():
        message = await agent.send("Do both.")
        await search.started()
        assert (await agent.until("ToolExecutionEnd"))["content"] == "fast"
    await agent.result(message)
    assert agent.requests[1].texts("result") == ["slow", "fast"]


async def test_the_start_of_a_call_is_stored_before_the_tool_is_called(world):
    agent = await world.agent(replies=[[calls("charge")]])
    async with world.tool("charge").held():
        message = await agent.send("Pay.")
        request = await world.tool("charge").started()
        last = (await agent.events())[-1]
    assert (last["type"], last["key"]) == ("ToolExecutionStart", request.headers["Idempotency-Key"])
    await agent.result(message)


@pytest.mark.parametrize(
    ("provider", "indexes"),
    [
        *(("openai-chat", indexes) for indexes in ["zero", "none"]),
        *((provider, "interleaved") for provider in PROVIDERS),
    ],
)
async def test_streamed_calls_keep_their_arguments_however_numbered(world, provider, indexes):
    world.model.indexes = indexes
    wanted = {f"c{n}": {"q": f"the query with number {n}"} for n in range(3)}
    agent = await world.agent(provider, [[calls("search", wanted[id], id) for id in wanted]])
    await agent.ask("Three at once.")
    received = [(each.json["call"], each.json["arguments"]) for each in world.tools.requests]
    assert sorted(received) == list(wanted.items())
    assert await agent.still_answers()


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_bad_call_never_runs_and_the_model_is_told_why(world, provider):
    reasons = {
        "string": calls("search", {"q": 7}),
        "no such tool": calls("serach"),
        "not valid JSON": calls("search", "{q: 1}"),
        "not an object": calls("search", "[1]"),
        "nested": calls("search", '{"q":' * 100 + "1" + "}" * 100),
        "required": calls("add", {"a": 1}),
    }.items()
    agent = await world.agent(provider, [[*dict(reasons).values(), calls("charge")]])
    assert (await agent.ask("Try."))["status"] == "completed"

    *told, good = agent.requests[1].texts("result")
    for (reason, _), text in zip(reasons, told, strict=True):
        assert text.startswith("[outcome: invalid]") and reason in text
    assert good == "ok"
    assert [request.name for request in world.tools.requests] == ["charge"]
    assert len(await agent.events("ToolExecutionStart")) == 1


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("arguments", ['{"amount": 1', ""])
async def test_a_call_that_was_cut_off_never_runs(world, provider, arguments):
    agent = await world.agent(provider, [[calls("charge", arguments), cut_off()]])
    assert (await agent.ask("Pay."))["status"] == "completed"
    call, end = await agent.events("ToolCall", "ToolExecutionEnd")
    assert (call["arguments"], call["unparsed"]) == ({}, arguments)
    assert end["outcome"] == "invalid" and "cut off" in agent.requests[1].last.text
    assert not world.tools.requests


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_call_id_that_the_model_repeats_is_replaced(world, provider):
    same = calls("search", id="same")
    agent = await world.agent(provider, [[same, same], [same]])
    assert (await agent.ask("Again and again."))["status"] == "completed"
    assert len({request.json["call"] for request in world.tools.requests}) == 3


async def test_a_server_that_takes_only_ids_of_nine_letters_gets_one_in_place_of_a_repeat(world):
    replies = [[calls("search", id="aB3dE6gH9")], [says("Found.")]]
    agent = await world.agent("openai-chat", replies * 2)
    await agent.ask("Find it.")
    await agent.ask("Find it again.")
    first, second = (request.json["call"] for request in world.tools.requests)
    assert first != second and second.isalnum() and len(second) == 9


async def test_a_short_id_that_no_call_has_had_is_kept_after_a_revert(world):
    replies = [[calls("search", id="one")], [says("Found.")], [calls("search", id="two")]]
    agent = await world.agent(replies=replies)
    await agent.ask("Find it.")
    await revert(world, agent, 0)
    await agent.ask("Find it again.")
    assert [request.json["call"] for request in world.tools.requests] == ["one", "two"]


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_odd_values_in_a_call_are_stored_and_sent_back_without_harm(world, provider):
    odd = [
        calls("charge", {"note": "a\0b \U0001f30a", "amount": 2**70}),
        calls("charge", '{"note": "\\ud83d"}'),
        calls("charge", '{"amount": 1e999}'),
        calls("no such\0 tool \ud83d"),
    ]
    agent = await world.agent(provider, [odd])
    assert (await agent.ask("Pay."))["status"] == "completed"
    ends = await agent.events("ToolExecutionEnd")
    assert sorted(end["outcome"] for end in ends) == ["invalid"] * 3 + ["ok"]
    assert world.tools.requests[0].json["arguments"] == odd[0].arguments
    assert (await agent.read("prompt"))["request"] == agent.requests[-1].json
