"""A browser token shows one agent's conversation, and does only what its scopes say."""

import asyncio
import hashlib
import json

import pytest
from aiohttp import web
from jsonschema_rs import validate

from tests.e2e.access.callers import PAGE, holding, token_for
from tests.e2e.teams import spawns
from tests.rig.config import variant
from tests.rig.mock_model import calls, fails, says, thinks, waits
from wakeline_api.access import shown
from wakeline_infra.keys import tokens

SECRET = "s3cr3t"
EXPORTER = variant("exporter", agent={"tools": ["export"]})


async def test_a_token_shows_the_conversation_and_nothing_meant_for_the_backend(acme, browser):
    go_on, child = asyncio.Event(), acme.script([[says(f"Child {SECRET}")]])
    replies = [
        [thinks("Hmm."), says("Looking"), waits(go_on), says("."), calls("search", {"q": "hat"})],
        [calls("refund", id="r")],
        [says("Found it.")],
        [spawns(child)],
    ]
    agent = await acme.agent(
        "member",
        replies,
        instructions=f"Rule {SECRET} ",
        owner=SECRET,
        metadata={"note": SECRET},
    )
    acme.tool("search").answers(f"Output {SECRET} " * 20_000)
    page = await browser(agent, "read", "send")
    seen = page.existing(agent.id)
    async with seen.stream() as stream:
        message = await seen.send("Find a hat.")
        await stream.until(lambda view: view.text == "Looking")
        go_on.set()
        assert [call["name"] for call in await seen.calls(1)] == ["refund"]
        assert (await seen.decide("r")).problem == (403, "forbidden_token")
        (await agent.decide("r", False, reason=SECRET, by=SECRET)).expect(202)
        assert (await seen.result(message))["text"] == "Found it."
        await agent.patch(instructions=agent.requests[0].instructions, metadata={"new": SECRET})
        (await agent.schedule("tick", SECRET, after=3600)).expect(200)
        await agent.send("Get help.")
        await agent.notices("final", 1)
        (await acme.api.post(f"{agent.path}/compact")).expect(202)
        await agent.until("PromptCompactionStart")
        last = (await agent.events())[-1]["seq"]
        view = await stream.until(lambda view: view.seq >= last)

    transcript = await seen.read("transcript")
    shown_all = [view.frames, transcript, await seen.events(), await seen.read()]
    assert SECRET not in json.dumps(shown_all)
    components = (await acme.api.read("/openapi.json"))["components"]
    answers = {"Transcript": transcript, "Agent": await seen.read()}
    for name, answer in (answers | {"EventPage": await seen.read("events", limit=1000)}).items():
        validate({"$ref": f"#/components/schemas/{name}", "components": components}, answer)
    assert json.dumps(await agent.events()).count(SECRET) > 4
    assert view.events[:last] == (await seen.events())[:last] and view.count("Hidden")
    user, reply = transcript["items"][:2]
    assert (user["content"], reply["thinking"], reply["content"]) == (
        "Find a hat.",
        "Hmm.",
        "Looking.",
    )
    shown_call = {"name": "search", "arguments": {"q": "hat"}, "outcome": "ok", "blob": None}
    assert shown_call.items() <= reply["calls"][0].items()
    for head in ["inbox", f"compaction-{last}"]:
        answer = await page.api.get(f"{agent.path}/events", head=head)
        assert answer.problem == (403, "forbidden_token")


async def test_a_token_gets_an_errors_code_and_not_its_text(acme, browser):
    agent = await acme.agent(replies=[[fails(400, body={"error": {"message": SECRET}})]])
    seen = (await browser(agent, "read", "send")).existing(agent.id)
    result = await seen.ask("Hello.")
    error = (await agent.read())["last_error"]
    assert result["error"]["code"] == error["code"] and SECRET in error["message"]
    everything = [result, await seen.read(), await seen.events(), await seen.read("transcript")]
    assert SECRET not in json.dumps(everything)


def test_a_type_or_a_field_that_is_added_later_is_hidden():
    place = {"seq": 3, "id": "e"}
    assert shown.event({"type": "New", "text": SECRET} | place) == {"type": "Hidden"} | place
    assert shown.event({"type": "Content", "new": SECRET} | place) == {"type": "Content"} | place
    assert shown.transcript({"items": [{"role": "new", "content": SECRET}]}) == {"items": []}


async def test_a_token_reads_only_the_blobs_of_a_users_message(acme, browser):
    agent = await acme.agent(replies=[[calls("search")]])
    acme.tool("search").answers("x" * 200_000)
    page = await browser(agent, "read", "send")
    await page.existing(agent.id).ask(text := "long " * 60_000)
    await agent.patch(instructions=SECRET)
    message, output = await agent.events("UserMessage", "ToolExecutionEnd")

    async def read(blob, at):
        return await page.api.get(f"{agent.path}/blobs/{blob}", at=at)

    assert (await read(message["blob"], message["seq"])).body == text.encode()
    for blob in [output["blob"], hashlib.sha256(SECRET.encode()).hexdigest()]:
        assert (await acme.api.get(f"{agent.path}/blobs/{blob}")).status == 200
        for at in [None, 0, message["seq"], output["seq"], 10**9]:
            assert (await read(blob, at)).problem == (403, "forbidden_token")


async def test_replacing_takes_the_stop_scope_and_a_users_message(acme, browser):
    agent = await acme.agent()
    await agent.ask("Hello.", id="mine")
    (await agent.schedule("tick", SECRET, after=0)).expect(200)
    (notice,) = await agent.notices("schedule", 1)
    sender, editor = await browser(agent, "send"), await browser(agent, "send", "stop")

    async def replace(page, id):
        return await page.api.post(f"{agent.path}/messages", {"replaces": id})

    assert (await replace(sender, "mine")).problem == (403, "forbidden_scope")
    assert (await replace(editor, notice["message_id"])).status == 403
    assert (await replace(editor, "mine")).status == 202


async def test_a_token_posts_results_only_for_client_tools(acme, browser):
    agent = await acme.agent("clerk", [[calls("locate", id="l"), calls("charge", id="c")]])
    acme.tool("charge").answers(_accepted)
    seen = (await browser(agent, "read", "tools")).existing(agent.id)
    await agent.send("Go.")
    await agent.calls(2)
    assert (await seen.post_result("c", "Paid.")).problem == (403, "forbidden_token")
    assert (await seen.post_result("l", "Oslo")).status == 202
    assert [call["id"] for call in await agent.calls()] == ["c"]


async def test_a_tool_that_a_node_does_not_know_is_not_taken_for_a_client_tool(private_world):
    """As in a deploy, while an API node has another configuration than the workers."""
    world = await private_world("embedded", {"tools": {"export": {"kind": "http"}}}, EXPORTER)
    world.tool("export").answers(_accepted)
    reply = [calls("export", id="e"), calls("paint", id="p")]
    agent = await world.agent("exporter", [reply], tools=[{"name": "paint"}])
    await agent.send("Go.")
    await agent.calls(2)
    world.configure({"tools": {"export": None}, "agents": {"exporter": {"tools": []}}})
    await world.deployment.restart()

    seen = holding(world, await token_for(world, agent, "tools")).existing(agent.id)
    assert (await seen.post_result("e", "Done.")).problem == (403, "forbidden_token")
    assert (await seen.post_result("p", "Done.")).status == 202


async def test_a_pages_tool_may_have_the_name_of_another_types_http_tool(acme, browser):
    agent = await acme.agent("peer", [[calls("search", id="s")]], tools=[{"name": "search"}])
    page = await browser(agent, "read", "send", "tools")
    run = {
        "threadId": "t",
        "runId": "r",
        "messages": [{"id": "m", "role": "user", "content": "Go"}],
    }
    assert b"pendingToolCallIds" in (await page.api.post(f"{agent.path}/ag-ui", run)).body
    assert (await page.existing(agent.id).post_result("s", "Found.")).status == 202


async def test_a_token_cannot_take_the_id_of_a_stop_or_a_notice_that_is_to_come(acme, browser):
    agent = await acme.agent()
    page, id = await browser(agent, "read", "send"), "from:abcdefghijklmnop.4.0"
    message = {"id": id, "role": "user", "content": "Mine."}
    for route, body in {
        "messages": {"id": id, "content": "Mine."},
        "ag-ui": {"threadId": "t", "runId": "r", "messages": [message]},
    }.items():
        assert (await page.api.post(f"{agent.path}/{route}", body)).problem[1] == "forbidden_token"
    assert await agent.events(head="inbox") == []


async def _accepted(request):
    return web.Response(status=202)


async def test_a_token_ends_after_its_ttl_and_so_does_its_stream(acme, browser):
    agent = await acme.agent()
    page = await browser(agent, ttl=2)
    async with page.existing(agent.id).stream() as stream:
        assert await stream.next() is None
    assert (await page.api.get(agent.path)).problem == (401, "unauthenticated")


async def test_a_token_that_was_changed_or_signed_for_another_tenant_is_refused(
    nobody, acme, rival
):
    agent = await acme.agent()
    token = await token_for(acme, agent)
    claims = tokens.parse(token).claims
    wider = tokens.Claims(claims.id, claims.key, "acme", agent.id, frozenset(["send"]), 2**60)
    rivals = tokens.Claims("x", rival.secret.split("_")[1], "acme", agent.id, claims.scopes, 2**60)
    keyless = tokens.Claims("x", None, "acme", agent.id, claims.scopes, 2**60)
    spliced = f"{tokens.sign('x', wider).split('.')[0]}.{token.split('.')[1]}"
    signed = [tokens.sign(rival.secret, each) for each in (claims, rivals, keyless)]
    for each in [spliced, *signed, token[:-1], token + "A", "wt_", "wt_A." + "A" * 86]:
        assert (await holding(nobody, each).api.get(agent.path)).status == 401


async def test_a_token_works_in_the_query_from_the_listed_origins(nobody, acme):
    agent = await acme.agent()
    token = (await acme.api.post(f"{agent.path}/tokens")).expect(201)["token"]

    async def read(origin, token=token):
        return await nobody.api.get(agent.path, headers={"Origin": origin}, token=token)

    for origin in [PAGE, "http://localhost"]:
        answer = await read(origin)
        assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (200, origin)
    assert (await read(nobody.deployment.apis[0].url)).status == 200
    other = await read("https://other.example")
    assert other.problem == (403, "forbidden_origin")
    assert "Access-Control-Allow-Origin" not in other.headers
    refused = await read(PAGE, "wt_junk")
    assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (401, PAGE)

    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for origin, status in [(PAGE, 200), ("https://other.example", 400)]:
        answer = await nobody.api.request("OPTIONS", agent.path, headers=asks | {"Origin": origin})
        assert answer.status == status


@pytest.mark.parametrize(
    "body", [{"ttl": 0}, {"ttl": 10**9}, {"scopes": []}, {"scopes": ["approve"]}, {"agent": "x"}]
)
async def test_a_bad_request_for_a_token_is_refused(acme, body):
    agent = await acme.agent()
    assert (await acme.api.post(f"{agent.path}/tokens", body)).problem == (422, "invalid_request")
