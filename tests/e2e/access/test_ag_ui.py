"""A chat front end on the AG-UI protocol's own client ends up with the stored conversation."""

import asyncio
import base64
import json

import pytest

from tests.e2e.access.callers import token_for
from tests.e2e.access.front_end import FrontEnd, node_process, user
from tests.rig.mock_model import calls, closes, fails, hangs, says, thinks, waits
from tests.rig.waiting import eventually

SUCCESS = {"type": "success"}
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlE"
    "QVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(scope="module")
async def node():
    async with node_process() as process:
        yield process


@pytest.fixture
def front_end(node, acme):
    def opened(path, secret=acme.secret):
        return FrontEnd(node, str(acme.api.url(f"{path}/ag-ui")), secret)

    return opened


def until_shown(get_page, text):
    return waits(lambda: eventually(lambda: text in "".join(map(json.dumps, get_page().events))))


async def test_a_turn_arrives_as_reasoning_text_calls_and_results(acme, front_end):
    first = [thinks("Hats."), says("Let me "), until_shown(lambda: page, "Let me "), says("look.")]
    agent = await acme.agent(replies=[[*first, calls("search", {"q": "hat"})], [says("A cap.")]])
    acme.tool("search").answers("One cap.")
    page = front_end(agent.path)
    assert (await page.run(user("Find a hat.")))["outcome"] == SUCCESS
    assert page.shows == [
        ("user", "Find a hat."),
        ("reasoning", "Hats."),
        ("assistant", "Let me look."),
        ("tool", "One cap."),
        ("assistant", "A cap."),
    ]
    assert page.deltas("TEXT_MESSAGE_CONTENT")[0] == "Let me "
    assert page.deltas("TOOL_CALL_ARGS") == ['{"q":"hat"}']

    await page.run(user("Thanks.", id="-not an id"))
    assert page.shows[-2:] == [("user", "Thanks."), ("assistant", "OK.")]
    assert "MESSAGES_SNAPSHOT" not in [event["type"] for event in page.events]
    reloaded = front_end(agent.path)
    await reloaded.run()
    assert reloaded.shows == page.shows
    assert await agent.story() == ["user", "search", "answer", "user", "answer"]


async def test_a_thread_becomes_an_agent_whose_front_end_runs_its_tools(acme, front_end):
    script = acme.script([[calls("where", id="c")], [calls("where", id="c")], [says("Oslo.")]])
    page, tools = front_end("/v1/types/anthropic"), [{"name": "where", "description": "Locate."}]
    ending = await page.run(user(script), tools=tools)
    for id, result in [("t1", {"content": "", "error": "No signal."}), ("t2", {"content": "60N"})]:
        (call,) = ending["outcome"]["pendingToolCallIds"]
        ending = await page.run(
            {"id": id, "role": "tool", "toolCallId": call} | result, tools=tools
        )
    assert ending["outcome"] == SUCCESS
    assert [each["id"] for each in page.messages if each["role"] == "tool"] == ["t1", "t2"]
    ends = await acme.existing(page.thread).events("ToolExecutionEnd")
    assert [(e["outcome"], e["content"]) for e in ends] == [("error", "No signal."), ("ok", "60N")]


async def test_approvals_are_interrupts(acme, front_end):
    agent = await acme.agent("clerk", [[calls("refund", id=id) for id in "abc"]])
    page = front_end(agent.path)
    a, b, c = (await page.run(user("Refund them.")))["outcome"]["interrupts"]
    assert a["toolCallId"] == page.messages[-1]["toolCalls"][0]["id"]
    resume = [
        {"interruptId": a["id"], "status": "resolved", "payload": {"approved": True}},
        {"interruptId": b["id"], "status": "resolved", "payload": {"approved": False}},
        {"interruptId": c["id"], "status": "cancelled"},
    ]
    assert (await page.run(resume=resume))["outcome"] == SUCCESS
    outcomes = {call: outcome for call, (outcome, _) in (await agent.ends()).items()}
    assert outcomes == {"a": "ok", "b": "denied", "c": "denied"}
    assert [role for role, _ in page.shows] == ["user", "assistant", *["tool"] * 3, "assistant"]


async def test_a_token_sees_no_output_and_leaves_decisions_to_the_backend(acme, front_end):
    replies = [[calls("refund", id="c")], [fails(400, body={"error": {"message": "s3cr3t"}})]]
    agent = await acme.agent("clerk", replies)
    acme.tool("refund").answers("s3cr3t")
    reader = front_end(agent.path, await token_for(acme, agent))
    await reader.run(user("Hello."))
    assert "forbidden_scope" in reader.error

    page = front_end(agent.path, await token_for(acme, agent, "read", "send"))
    (asked,) = (await page.run(user("Refund it.")))["outcome"]["interrupts"]
    resume = [{"interruptId": asked["id"], "status": "resolved", "payload": {"approved": True}}]
    await page.run(resume=resume)
    assert "forbidden_token" in page.error and len(await agent.calls()) == 1

    async with acme.tool("refund").held():
        (await agent.decide(asked["metadata"]["call"])).expect(202)
        running = asyncio.create_task(page.run(resume=resume))
        await eventually(lambda: page.events)
    assert (await running)["type"] == "RUN_ERROR" and page.shows[-1] == ("tool", "ok")
    reloaded = front_end(agent.path, page.secret)
    await reloaded.run()
    assert reloaded.shows == page.shows
    assert "s3cr3t" not in json.dumps([page.events, reloaded.events])


@pytest.mark.parametrize("leave_at", ["Hm", "Half"])
async def test_running_again_after_a_lost_connection_doubles_nothing(acme, front_end, leave_at):
    back = asyncio.Event()
    reply = [thinks("Hm"), thinks("m."), says("Half"), says(" and half.")]
    reply.insert(1 if leave_at == "Hm" else 3, waits(back))
    if leave_at == "Half":
        del reply[1]
    agent = await acme.agent(replies=[reply])
    page = front_end(agent.path)
    await page.run(user("Go."), leave_at=leave_at)
    running = asyncio.create_task(page.run())
    await eventually(lambda: any(event.get("delta") == leave_at for event in page.events[2:]))
    back.set()
    assert (await running)["outcome"] == SUCCESS
    thought = "Hmm." if leave_at == "Hm" else "Hm"
    assert page.shows == [("user", "Go."), ("reasoning", thought), ("assistant", "Half and half.")]
    assert await agent.story() == ["user", "answer"]


async def test_a_repeated_message_is_answered_once_and_another_under_its_id_is_refused(
    acme, front_end
):
    agent = await acme.agent(replies=[[says("Once.")]])
    for _ in range(2):
        page = front_end(agent.path)
        assert (await page.run(user("Go.", id="m")))["outcome"] == SUCCESS
        assert page.shows == [("user", "Go."), ("assistant", "Once.")]
    await (other := front_end(agent.path)).run(user("Stop.", id="m"))
    assert "id_conflict" in other.error and await agent.story() == ["user", "answer"]


async def test_text_that_the_model_lost_is_taken_back(acme, front_end):
    lost = [says("Wrong"), until_shown(lambda: page, "Wrong"), closes(abruptly=True)]
    page = front_end((await acme.agent(replies=[lost, [says("Right.")]])).path)
    await page.run(user("Go."))
    assert page.shows == [("user", "Go."), ("assistant", "Right.")]


async def test_turns_that_the_front_end_missed_come_before_its_new_message(acme, front_end):
    agent = await acme.agent(replies=[[says("1")], [says("2")], [says("3")]])
    page = front_end(agent.path)
    await page.run(user("One."))
    await agent.ask("Two.")
    await page.run(user("Three."))
    assert [text for _, text in page.shows] == ["One.", "1", "Two.", "2", "Three.", "3"]


async def test_a_failure_a_spent_budget_and_a_stop_each_end_the_run(acme, front_end):
    replies = [[fails(400)], [calls("search")], [says("Slowly"), hangs()]]
    agent = await acme.agent(replies=replies, budget={"iterations_per_turn": 1})
    page = front_end(agent.path)
    failed = await page.run(user("Fail."))
    assert (failed["type"], failed["code"]) == (
        "RUN_ERROR",
        (await agent.read())["last_error"]["code"],
    )
    assert (await page.run(user("Overspend.")))["code"] == "iteration_limit"
    running = asyncio.create_task(page.run(user("Hang.")))
    await eventually(lambda: page.deltas("TEXT_MESSAGE_CONTENT"))
    await agent.stop()
    assert (await running)["outcome"] == {"type": "cancelled"}


async def test_a_file_comes_as_data_and_is_never_fetched(acme, front_end):
    agent = await acme.agent()

    def picture(**source):
        return user([{"type": "text", "text": "See."}, {"type": "image", "source": source}])

    await (page := front_end(agent.path)).run(picture(type="url", value="https://x.invalid/a.png"))
    assert "unreadable_part" in page.error
    await front_end(agent.path).run(picture(type="data", value=PNG, mimeType="image/png"))
    (sent,) = [item for item in agent.requests[0].conversation if item.kind == "file"]
    assert sent.data == base64.b64decode(PNG)
