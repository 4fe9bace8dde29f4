"""What a final notice measures, when the work does not go straight from request to reply."""

import asyncio
import re

import pytest

from tests.e2e.chats.places import delete_sandboxes, directs, runs, workspace, writes
from tests.e2e.teams import spawns
from tests.rig.mock_model import hangs, refuses, says, waits
from tests.rig.waiting import eventually


async def directed(world, replies):
    acme = await workspace(world, [[directs("p", "Work.")]])
    return acme, await acme.project(replies, id="p")


async def report(acme, number=1):
    return (await acme.agent.notices("final", number))[number - 1]["report"]


async def test_work_that_a_stop_reported_while_a_subagent_held_it_is_not_reported_again(world):
    task = world.script([[hangs()]])
    replies = [[writes("one", ""), spawns(task, "scout")], [says("Waiting.")], [writes("two", "")]]
    acme, project = await directed(world, replies)
    await acme.agent.ask("Go.")
    await project.agent.until("AgentDone")
    await project.agent.stop()
    first = await report(acme)
    await acme.agent.patch(instructions=world.script([[directs("p", "Go on.")]]))
    await acme.agent.ask("Again.")

    second = await report(acme, 2)
    assert (first["files_changed"], second["files_changed"]) == (["one"], ["two"])
    spent = (await project.agent.read())["usage"]["credits"]
    assert first["credits"] + second["credits"] == pytest.approx(spent, rel=0.2)


async def test_the_files_are_those_of_the_commit_though_the_branch_moves_before_the_build(world):
    go_on = asyncio.Event()
    task = world.script([[runs(f"sleep 0.3; touch {name}") for name in "abcd"]])
    acme, project = await directed(world, [[spawns(task, "scout")], [waits(go_on), refuses()]])
    await acme.agent.ask("Go.")
    (child,) = await project.agent.children(1)
    await child.until("ToolExecutionEnd")
    go_on.set()

    told = await report(acme)
    patch = await project.text("diff", to=told["commit"])
    assert told["files_changed"] == re.findall(r"^diff --git a/(\w+)", patch, re.MULTILINE)


async def test_a_history_that_a_user_rewrote_in_mid_turn_is_still_built(world, tmp_path):
    go_on = asyncio.Event()
    replies = [[writes("own", "")], [says("Done.")], [waits(go_on), says("Done.")]]
    acme, project = await directed(world, replies)
    await project.agent.ask("Begin.")
    await acme.agent.ask("Go.")
    await eventually(lambda: len(project.agent.requests) == 3)
    head = await project.push(tmp_path, "pushed", rewrite=True)
    delete_sandboxes(world)
    go_on.set()

    told = await report(acme)
    assert (told["commit"], told["build"], told["file_count"]) == (head, "passed", None)


async def test_many_changed_files_are_counted_and_fit_a_small_chat_model(world):
    acme, _ = await directed(world, [[runs(f"touch {'long' * 50}{{100..399}}")]])
    await acme.agent.patch(model="small")
    await acme.agent.ask("Go.")

    told = await report(acme)
    assert told["file_count"] == 300 and told["files_changed"][0] == f"{'long' * 50}100"
    assert not await acme.agent.events("PromptCompactionStart")


async def test_credits_that_a_subagent_only_holds_are_not_reported_as_spent(world):
    task = world.script([[hangs()]])
    acme, project = await directed(world, [[spawns(task, "scout")], [hangs()]])
    await project.agent.patch(budget={"credits": 1000})
    await acme.agent.ask("Go.")
    await eventually(lambda: len(project.agent.requests) == 2)
    await project.agent.stop()

    credits = (await report(acme))["credits"]
    assert credits == pytest.approx((await project.agent.read())["usage"]["credits"])


async def test_a_loan_from_earlier_work_that_comes_back_is_no_refund_in_a_report(world):
    sub_goes_on, go_on = asyncio.Event(), asyncio.Event()
    task = world.script([[waits(sub_goes_on), says("Found.")]])
    replies = [[spawns(task, "scout")], [says("Waiting.")], [waits(go_on), says("Done.")]]
    acme, project = await directed(world, replies)
    await project.agent.patch(budget={"credits": 1000})
    await project.agent.ask("Delegate.")
    before = (await project.agent.read())["usage"]["credits"]
    await acme.agent.ask("Go.")
    await eventually(lambda: len(project.agent.requests) == 3)
    sub_goes_on.set()
    go_on.set()

    credits, (child,) = (await report(acme))["credits"], await project.agent.children(1)
    spent = [(await each.read())["usage"]["credits"] for each in (project.agent, child)]
    assert credits == pytest.approx(sum(spent) - before)
