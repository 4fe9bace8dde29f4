"""What the simulation found, each told as the one story that leads to it."""

import asyncio
import json
from functools import partial

import pytest

from tests.rig.mock_model_files import png
from tests.simulation.chance import Chance
from tests.simulation.judge.verdict import verdict
from tests.simulation.recovery import at_rest, recover
from tests.simulation.world import World
from wakeline_consumers.agent.builtin import BuiltIns
from wakeline_consumers.fleet.heartbeats import Heartbeats
from wakeline_infra.control.ties import Ties
from wakeline_infra.trajectory.blobs import Blobs
from wakeline_schemas import events as ev
from wakeline_schemas.values import AgentKey


def simulated(story):
    """Runs it under a few seeds, with no fault but its own, and then asks the judge."""

    async def judged(world):
        async with asyncio.timeout(1000):
            await story(world)
        return await verdict(world, await recover(world))

    @pytest.mark.parametrize("seed", range(4))
    def test(seed):
        world = World(Chance(seed))
        assert world.run(judged(world)) == []

    return test


def calling(name, /, **arguments):
    """A message that makes the model call a tool."""
    return json.dumps([[name, arguments]])


async def until(condition):
    while not (found := condition()):
        await asyncio.sleep(0.001)
    return found


async def agent(world, id, content="Hello.", **fields):
    assert (await world.api.ask("POST", "/agents", {"id": id, "type": "lead", **fields})).ok
    assert (await world.api.ask("POST", f"/agents/{id}/messages", message(content))).ok
    return world.archive.agents[id]


def message(content, **fields):
    return {"id": "m1", "content": content, **fields}


def just_after(world, method, name, action):
    """Once, to the node whose write names a log or a row that ends like this."""
    acted = []

    def tap(applied):
        if not acted and applied.method == method and str(applied.arguments[0]).endswith(name):
            acted.append(action(applied.process))

    world.store.taps.append(tap)
    return acted


@simulated
async def test_a_worker_that_wakes_from_a_pause_leaves_its_successors_tool_alone(world):
    world.cluster.start("api")
    sleeper = world.cluster.start("worker")
    await asyncio.sleep(1)
    world.cluster.pause(sleeper, 20)
    world.cluster.start("worker")
    await asyncio.sleep(10)
    payer = await agent(world, "payer", calling("pay", seconds=14))
    (end,) = await until(lambda: payer.events(ev.ToolExecutionEnd))
    assert end.event.outcome == "ok"


@simulated
async def test_a_request_that_is_sent_again_to_an_erased_agent_gets_no_second_notice(world):
    world.cluster.start("api")
    world.cluster.start("worker")
    asked = await agent(world, "asked")
    await at_rest(world)
    killed = just_after(world, "append", "/asked/inbox", world.cluster.kill)
    asker = await agent(world, "asker", calling("send_message", agent="asked", content="Please."))
    await until(lambda: killed)
    assert (await world.api.ask("DELETE", "/agents/asked")).ok
    assert await at_rest(world) == []
    assert asked.erased
    notices = asker.events(ev.ExternalAgentNotification)
    assert [each.event.status for each in notices] == ["cancelled"]


@simulated
async def test_a_fork_that_is_slower_than_an_erasure_does_not_outlive_its_source(world):
    slow, other = world.cluster.start("api"), world.cluster.start("serve")
    await agent(world, "source")
    await at_rest(world)
    just_after(world, "put", "directory", lambda node: world.cluster.pause(node, 90))
    forking = world.spawn(world.api.once("POST", "/agents/source/forks", {"id": "late"}, slow))
    await asyncio.sleep(70)
    assert (await world.api.once("DELETE", "/agents/source", node=other)).ok
    await forking
    await asyncio.sleep(30)
    assert (await world.api.ask("GET", "/agents/late")).status == 404


@simulated
async def test_an_erasure_that_is_slower_than_a_fork_takes_the_fork_along(world):
    slow, other = world.cluster.start("api"), world.cluster.start("serve")
    await agent(world, "source")
    await at_rest(world)
    just_after(world, "append", "/ties", lambda node: world.cluster.pause(node, 90))
    erasing = world.spawn(world.api.once("DELETE", "/agents/source", node=slow))
    await asyncio.sleep(70)
    assert (await world.api.once("POST", "/agents/source/forks", {"id": "early"}, other)).ok
    await erasing
    await asyncio.sleep(30)
    assert (await world.api.ask("GET", "/agents/early")).status == 404


@simulated
async def test_a_fork_whose_source_is_erased_first_still_answers_and_is_erased(world):
    world.cluster.start("api")
    worker = world.cluster.start("worker")
    await agent(world, "source", tools=[{"name": "ask"}])  # a blob, which the fork inherits
    await at_rest(world)
    await world.api.ask("POST", "/agents/source/forks", {"id": "fork"})
    slow = calling("pay", seconds=14)
    asker = await agent(world, "asker", calling("send_message", agent="fork", content=slow))
    await until(lambda: world.seen.tool_runs)
    world.cluster.kill(worker, noticed_in_s=1)
    # As if a hand-over were under way, so that the next worker comes to the source first.
    await Heartbeats(world.platform(world.store)).beat(AgentKey("default", "fork"))
    assert (await world.api.ask("DELETE", "/agents/source?cascade=true")).ok
    assert await at_rest(world) == []
    notices = asker.events(ev.ExternalAgentNotification)
    assert [each.event.status for each in notices] == ["cancelled"]


@simulated
async def test_a_send_that_is_slower_than_an_erasure_leaves_no_id_behind(world):
    slow, other = world.cluster.start("api"), world.cluster.start("serve")
    await agent(world, "a")
    await at_rest(world)
    paused = just_after(world, "append", "/a/inbox", lambda node: world.cluster.pause(node, 5))
    world.spawn(world.api.once("POST", "/agents/a/messages", message("Hi.", id="private"), slow))
    await until(lambda: paused)
    assert (await world.api.once("DELETE", "/agents/a", node=other)).ok
    await asyncio.sleep(15)
    left = [
        at for (table, at), rows in world.store.disk.rows.items() if table == "messages" and rows
    ]
    assert len(left) == 1 and "private" not in left[0]


@simulated
async def test_a_stale_copy_is_loaded_again_for_a_revert_to_what_it_lacks(world):
    world.cluster.start("api")
    sleeper = world.cluster.start("worker")
    await asyncio.sleep(30)  # into a bucket of alarms that outlasts the pause
    life = await agent(world, "a")
    await at_rest(world)
    world.cluster.pause(sleeper, 20)
    world.cluster.start("worker")
    await world.api.ask("POST", "/agents/a/messages?wait=15", message("Again.", id="m2"))
    await world.api.ask("POST", "/agents/a/revert", {"to": life.events(ev.AgentDone)[1].seq})
    await until(lambda: sleeper.awake)
    await asyncio.sleep(5)
    assert len(life.events(ev.Revert)) == 1


@simulated
async def test_a_late_approval_of_a_reverted_call_does_not_decide_the_next(world):
    world.cluster.start("serve")
    life = await agent(world, "a", calling("wire"))
    (old,) = await until(lambda: life.events(ev.ToolApprovalRequired))
    await world.api.ask("POST", "/agents/a/revert", {"to": 0})
    await world.api.ask("POST", "/agents/a/messages?wait=15", message(calling("wire"), id="m2"))
    assert len(life.events(ev.ToolApprovalRequired)) == 2
    path = f"/agents/a/calls/{old.event.call}/approval"
    assert (await world.api.ask("POST", path, {"approved": True})).code == "call_closed"


async def result_for_a_reverted_call(world, posted_before):
    world.cluster.start("serve")
    life = await agent(world, "a", calling("later", seconds=3))
    (old,) = await until(lambda: life.events(ev.ToolExecutionStart))
    post = partial(world.api.ask, "POST", f"/agents/a/calls/{old.event.call}/result")
    if posted_before:
        assert (await post({"content": "Old."})).ok
        await until(lambda: life.events(ev.AgentDone))
    await world.api.ask("POST", "/agents/a/revert", {"to": 0})
    await world.api.ask("POST", "/agents/a/messages", message(calling("pay", seconds=3), id="m2"))
    await until(lambda: len(life.events(ev.ToolExecutionStart)) == 2)
    assert (await post({"content": "Old."})).code == (None if posted_before else "call_closed")
    await at_rest(world)
    assert not life.events(ev.ToolResultAwaited)[posted_before:]
    assert life.events(ev.ToolExecutionEnd)[1].event.content.startswith("Result")


@simulated
async def test_the_late_result_of_a_call_reverted_before_its_202_does_not_end_the_next(world):
    await result_for_a_reverted_call(world, posted_before=False)


@simulated
async def test_an_early_result_that_is_repeated_after_a_revert_does_not_end_the_next(world):
    await result_for_a_reverted_call(world, posted_before=True)


@simulated
async def test_a_writer_that_dies_as_it_stores_a_blob_for_an_erased_agent_leaves_none(world):
    slow, other = world.cluster.start("api"), world.cluster.start("serve")
    await agent(world, "a")
    await at_rest(world)
    paused = just_after(world, "put", "blobs", lambda node: world.cluster.pause(node, 5))
    world.spawn(world.api.once("PATCH", "/agents/a", {"instructions": "Private."}, slow))
    await until(lambda: paused)
    assert (await world.api.once("DELETE", "/agents/a", node=other)).ok
    just_after(world, "put", "blobs", world.cluster.kill)
    assert await at_rest(world) == []


@simulated
async def test_a_chunk_that_reaches_the_store_after_an_erasure_is_refused(world):
    world.cluster.start("serve")
    await agent(world, "a")
    chunks = []
    world.store.taps.append(
        lambda call: "/blob-" in str(call.arguments[:1]) and chunks.append(call)
    )
    await Blobs(world.store).put(AgentKey("default", "a"), b"A secret." * 100_000)
    sent = [call.arguments for call in chunks if call.method == "append"]
    assert (await world.api.ask("DELETE", "/agents/a")).ok
    assert await at_rest(world) == []
    for log, entry in sent:
        await world.store.append(log, entry)
    assert len(sent) == 2 and await at_rest(world) == []


@simulated
async def test_credits_that_a_stopped_child_had_lent_on_come_back_to_the_root(world):
    world.cluster.start("serve")
    middle = calling("spawn_agent", type="helper", content=calling("pay", seconds=14))
    root = await agent(
        world, "root", calling("spawn_agent", type="helper", content=middle), budget={"credits": 99}
    )
    await until(lambda: world.seen.tool_runs)
    _, child, grandchild = world.archive.agents.values()
    await world.api.ask("POST", f"/agents/{child.id}/stop")
    assert await at_rest(world) == []
    assert child.control.stopped_at is not None
    spent = child.control.usage.credits + grandchild.control.usage.credits
    assert root.control.ledger.lent == pytest.approx(spent)


@simulated
async def test_a_send_can_be_repeated_after_the_default_mode_has_changed(world):
    before = world.cluster.start("serve")
    await agent(world, "a", "Hello.")
    world.cluster.drain(before)
    after = world.cluster.start("serve", redeployed=True)
    await until(lambda: after.serving)
    path = "/agents/a/messages"
    assert (await world.api.once("POST", path, message("Hello."), after)).ok
    assert (await world.api.once("POST", path, message("Hello.", mode="interject"), after)).ok
    other = await world.api.once("POST", path, message("Hello.", mode="queue"), after)
    assert other.code == "id_conflict"


@simulated
async def test_a_long_message_can_be_repeated_after_the_model_has_changed(world):
    world.cluster.start("serve")
    await agent(world, "a", long := "Long. " * 1100)  # an excerpt for one model, and not the other
    await world.api.ask("PATCH", "/agents/a", {"model": "spare"})
    assert (await world.api.ask("POST", "/agents/a/messages", message(long))).ok
    other = await world.api.ask("POST", "/agents/a/messages", message(long + "More."))
    assert other.code == "id_conflict"


@simulated
async def test_a_file_can_be_repeated_after_a_change_to_a_model_that_cannot_read_it(world):
    world.cluster.start("serve")
    await agent(world, "a")
    blob = await world.platform(world.store).blobs.put(AgentKey("default", "a"), png())
    image = message(
        [{"type": "file", "blob": blob, "media_type": "image/png", "name": None}], id="m2"
    )
    path = "/agents/a/messages"
    assert (await world.api.ask("POST", f"{path}?wait=15", image)).ok
    await world.api.ask("PATCH", "/agents/a", {"model": "spare"})
    assert (await world.api.ask("POST", path, image)).ok
    assert (await world.api.ask("POST", path, image | {"id": "m3"})).code == "unreadable_part"


@simulated
async def test_an_error_in_a_built_in_tool_fails_the_call_and_not_the_turn(world):
    world.cluster.start("serve")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BuiltIns, "_schedule", lambda *_, **__: 1 / 0)
        life = await agent(world, "a", calling("schedule", name="x"))
        (done,) = await until(lambda: life.events(ev.AgentDone))
    assert done.event.status == "completed"
    assert [each.event.outcome for each in life.events(ev.ToolExecutionEnd)] == ["error"]
    assert "ZeroDivisionError" in world.seen.crashes.pop()


@simulated
async def test_another_erasures_close_does_not_make_one_start_again_but_a_fork_does(world):
    world.cluster.start("serve")
    await agent(world, "a")
    platform, key = world.platform(world.store), AgentKey("default", "a")
    first, second, third = (Ties(platform, key) for _ in range(3))
    for each in (first, second, third):
        await each.read()
    assert await first.close() and await second.close()
    await asyncio.sleep(61)
    await Ties(platform, key).tie("fork")
    assert not await third.close()


@simulated
async def test_a_wait_for_a_long_turn_reads_only_the_end_of_the_log(world):
    api = world.cluster.start("api")
    world.cluster.start("worker")
    await agent(world, "payer")
    await at_rest(world)
    reads = []
    world.store.taps.append(
        lambda call: call.process is api and call.method == "read_back" and reads.append(call)
    )
    body = message(calling("pay", seconds=12), id="m2")
    answer = await world.api.once("POST", "/agents/payer/messages?wait=19", body, api)
    assert answer.body["result"]["status"] == "completed"
    looks = [call.arguments[1:] for call in reads if call.arguments[0].endswith("/main")]
    assert looks and set(looks) == {(None, 1)}


@simulated
async def test_an_idle_worker_looks_at_all_of_its_shards_at_once(world):
    async def noted(*arguments):
        seconds.add(round(asyncio.get_running_loop().time()))
        return await scan(*arguments)

    world.cluster.start("serve")
    await asyncio.sleep(40.5)
    seconds, scan, world.store.scan = set(), world.store.scan, noted
    await asyncio.sleep(30)
    assert sorted(seconds) == list(range(42, 70, 3))
