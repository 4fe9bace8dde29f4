"""What tools are sent, and what becomes of their answers."""

import hashlib

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from tests.rig.config import TOOL_SECRET, variant
from tests.rig.mock_model import calls


def statuses(*remaining):
    remaining = iter(remaining)

    async def answer(request):
        status = next(remaining)
        return web.Response(status=status, text=f"It was a {status}.")

    return answer


async def end_of(agent):
    assert (await agent.ask("Go."))["status"] == "completed"
    (end,) = await agent.events("ToolExecutionEnd")
    assert end["content"] in agent.requests[-1].last.text
    return end


async def test_an_http_tool_gets_a_signed_request_that_says_who_calls(world):
    replies = [[calls("charge", {"amount": 5}, id="c1")]]
    agent = await world.agent(replies=replies, owner="ada", metadata={"plan": "pro"})
    await agent.ask("Pay.")
    (request,) = world.tool("charge").requests
    assert Webhook(TOOL_SECRET).verify(request.body, dict(request.headers)) == {
        "call": "c1",
        "name": "charge",
        "arguments": {"amount": 5},
        "agent": agent.id,
        "tenant": "default",
        "owner": "ada",
        "metadata": {"plan": "pro"},
    }
    assert request.headers["webhook-id"] == request.headers["Idempotency-Key"]


@pytest.mark.parametrize(("status", "outcome"), [(201, "ok"), (402, "error"), (500, "unknown")])
async def test_the_status_of_an_unrepeatable_tool_decides_its_outcome(world, status, outcome):
    world.tool("charge").answers(statuses(status))
    end = await end_of(await world.agent(replies=[[calls("charge")]]))
    assert end["outcome"] == outcome and str(status) in end["content"]
    assert len(world.tool("charge").requests) == 1


async def test_a_broken_connection_leaves_an_unrepeatable_call_unknown(world):
    async def reset(request):
        request.http.transport.abort()
        return "too late"

    world.tool("charge").answers(reset)
    end = await end_of(await world.agent(replies=[[calls("charge")]]))
    assert end["outcome"] == "unknown" and len(world.tool("charge").requests) == 1


async def test_a_call_that_outlasts_its_timeout_is_unknown(world):
    async with world.tool("brief").held():
        end = await end_of(await world.agent("hurried", [[calls("brief")]]))
    assert end["outcome"] == "unknown"


async def test_a_repeatable_tool_is_tried_again_with_the_same_key(world):
    world.tool("search").answers(statuses(503, 200))
    end = await end_of(await world.agent(replies=[[calls("search")]]))
    first, second = world.tool("search").requests
    assert (end["outcome"], end["content"]) == ("ok", "It was a 200.")
    assert first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"]


async def test_an_answer_that_is_not_text_still_makes_a_valid_prompt(world):
    async def binary(request):
        return web.Response(body=b"a\0b \xff \xed\xa0\x80 end")

    world.tool("search").answers(binary)
    end = await end_of(await world.agent(replies=[[calls("search")]]))
    assert end["content"].startswith("a\0b \ufffd") and end["content"].endswith(" end")


async def test_an_exception_in_a_python_tool_is_an_error_for_the_model(world):
    world.expect_traceback("Raised: ValueError")
    end = await end_of(await world.agent(replies=[[calls("add", {"a": 13, "b": 1})]]))
    assert end["outcome"] == "error" and "13 is unlucky" in end["content"]


async def test_a_long_result_is_excerpted_for_the_model_and_served_whole(world):
    whole = "".join(f"línea {n}\n" for n in range(300_000))
    world.tool("search").answers(whole)
    agent = await world.agent(replies=[[calls("search")]])
    end = await end_of(agent)

    assert end["blob"] == hashlib.sha256(whole.encode()).hexdigest()
    excerpt = end["content"]
    assert len(excerpt) < 20_000 and end["blob"] in excerpt
    assert excerpt.startswith(whole[:100]) and excerpt.endswith(whole[-100:])
    blob = await world.api.get(f"{agent.path}/blobs/{end['blob']}")
    assert (blob.status, blob.body) == (200, whole.encode())

    other = await world.agent()
    refused = await world.api.get(f"{other.path}/blobs/{end['blob']}")
    assert refused.problem == (404, "blob_not_found")


async def test_more_results_than_one_commit_holds_are_all_stored_and_streamed(private_world, kind):
    vast = variant("vast", context_window=2_000_000)
    world = await private_world(kind, vast, apis=1, workers=1)
    world.tool("search").answers("é" * 49_000)
    agent = await world.agent("vast", [[calls("search")] * 15])
    async with agent.stream() as stream:
        await agent.send("Fetch it all.")
        view = await stream.until("AgentDone")
    assert view.events == await agent.events()
    assert agent.requests[1].texts("result") == ["é" * 49_000] * 15


async def test_results_that_fit_the_window_alone_but_not_together_become_excerpts(world):
    world.tool("search").answers(whole := "x" * 50_000)
    agent = await world.agent(replies=[[calls("search")], [calls("search")] * 10])
    assert (await agent.ask("Fetch it all."))["status"] == "completed"
    alone, *together = agent.requests[2].texts("result")
    assert alone == whole and len(together) == 10
    assert all(hashlib.sha256(whole.encode()).hexdigest() in each for each in together)
