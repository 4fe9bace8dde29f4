"""A chat agent directs builders, and hears what really came of their work."""

import asyncio
import json

import pytest

from tests.e2e.chats.places import delete_sandboxes, directs, runs, workspace, writes
from tests.e2e.faults import outcomes
from tests.rig.mock_model import calls, hangs, says, waits
from tests.rig.waiting import eventually


async def retells(request):
    """A chat agent that passes on what was measured, and nothing else."""
    lines = [line for text in request.texts("user") for line in text.splitlines()]
    prefix = "[Measured by the service: "
    reports = [json.loads(line[len(prefix) : -1]) for line in lines if line.startswith(prefix)]
    return [says(", ".join(sorted(f"{r['project']} {r['build']}" for r in reports)) or "Working.")]


async def test_two_builders_work_through_a_crash_and_a_lost_sandbox_and_the_truth_is_told(
    world, tmp_path
):
    proposal = [says("I will change the greeting in both. Go ahead?")]
    sends = [directs("shop", "Greet with hej."), directs("blog", "Greet with hei.")]
    acme = await workspace(world, [proposal, sends], retells)
    recovered = asyncio.Event()

    def builder(new_text):
        async def respond(request):
            edit = {"path": "app.sh", "old_text": "echo hello", "new_text": new_text}
            done = len(request.texts("result"))
            if done == 0:
                return [calls("edit_file", edit), calls("report_progress", {"content": "Edited."})]
            if done == 2:
                return [waits(recovered), runs("cp app.sh copy.sh")]
            return [says("All done, and the build passes.")]

        return respond

    shop = await acme.project(respond=builder("echo hej"), id="shop")
    blog = await acme.project(respond=builder("no-such-program hei"), id="blog")
    await acme.agent.ask("Change the greetings.")
    assert not shop.agent.requests and not blog.agent.requests
    await acme.agent.ask("Yes.")

    await eventually(lambda: len(shop.agent.requests) == len(blog.agent.requests) == 2)
    assert len(await acme.agent.notices("progress", 2)) == 2
    runs_of = {each: await each.metric("wakeline_runs") for each in world.deployment.workers}
    await max(runs_of, key=runs_of.get).kill()
    delete_sandboxes(world)
    if len(world.deployment.workers) == 1:
        await world.deployment.start()
    await eventually(lambda: len(shop.agent.requests) + len(blog.agent.requests) > 4)
    recovered.set()

    finals = {each["report"]["project"]: each for each in await acme.agent.notices("final", 2)}
    assert (await acme.agent.events("AgentDone"))[-1]["text"] == "blog failed, shop passed"
    assert "no-such-program" in finals["blog"]["report"]["build_output"]
    for project, text in ((shop, "echo hej"), (blog, "no-such-program hei")):
        report, git = finals[project.id]["report"], await project.clone(tmp_path)
        assert report["files_changed"] == ["app.sh", "copy.sh"]
        assert (
            report["commit"] == await git("rev-parse", "HEAD") == (await project.read())["commit"]
        )
        assert await git("show", "HEAD:copy.sh") == text
        spent = (await project.agent.read())["usage"]["credits"]
        assert report["credits"] == pytest.approx(spent) and spent > 0
        assert (await project.read())["build"]["status"] == report["build"]
        assert "Change the greetings" not in project.agent.requests[-1].body.decode()
    await world.deployment.start()


async def test_a_report_covers_only_the_work_since_the_last(world):
    acme = await workspace(world)
    project = await acme.project(
        [[writes("one", "1")], [says("Done.")], [writes("two", "2")], [says("I changed 9 files.")]]
    )
    await project.agent.ask("A user's own change.")
    before = (await project.agent.read())["usage"]["credits"]
    await acme.agent.patch(instructions=world.script([[directs(project.id, "Write two.")]]))
    await acme.agent.ask("Go.")

    (final,) = await acme.agent.notices("final", 1)
    assert (final["report"]["files_changed"], final["report"]["file_count"]) == (["two"], 1)
    spent = (await project.agent.read())["usage"]["credits"] - before
    assert final["report"]["credits"] == pytest.approx(spent)
    assert (await acme.agent.read("transcript"))["items"][-2]["report"] == final["report"]


async def test_a_busy_builder_takes_a_second_message_into_its_turn(world):
    acme = await workspace(
        world, [[directs("p", "Paint it.")], [says("Sent.")], [directs("p", "In blue.")]]
    )
    go_on = asyncio.Event()
    project = await acme.project([[waits(go_on), writes("paint", "red")]], id="p")
    await acme.agent.ask("Go.")
    await eventually(lambda: project.agent.requests)
    await acme.agent.ask("Blue, please.")
    await project.agent.inbox_holds(3)
    go_on.set()

    (final,) = await acme.agent.notices("final", 1)
    assert final["answers"] == 2
    assert await project.agent.story() == ["notice", "write_file", "notice", "answer"]


async def test_a_stopped_builder_reports_what_it_had_done_and_the_chat_agent_can_wake_it(world):
    acme = await workspace(world, [[directs("p", "Work.")]])
    project = await acme.project([[writes("half", "done")], [hangs()]], id="p")
    await acme.agent.ask("Go.")
    await eventually(lambda: len(project.agent.requests) == 2)
    await project.agent.stop()

    (final,) = await acme.agent.notices("final", 1)
    report = final["report"]
    assert (final["status"], report["build"], report["files_changed"]) == (
        "cancelled",
        "not_run",
        ["half"],
    )
    await acme.agent.patch(instructions=world.script([[directs("p", "Go on.")]]))
    await acme.agent.ask("Again.")
    assert (await acme.agent.notices("final", 2))[1]["report"]["build"] == "passed"


async def test_the_chat_agent_reads_its_own_projects_and_no_others(world):
    other = await workspace(world)
    await other.project(id="secret")
    looks = [
        calls("list_projects", id="list"),
        calls("read_project", {"project": "p"}, id="own"),
        calls("read_project", {"project": "secret"}, id="other"),
        directs("secret", "Do it."),
    ]
    acme = await workspace(world, [looks])
    project = await acme.project([[writes("app.sh", "exit 3")], [says("Broken.")]], id="p")
    await project.agent.ask("Break it.")
    await acme.agent.ask("How are things?")

    ends = await acme.agent.ends()
    (listed,) = json.loads(ends["list"][1])["projects"]
    assert (listed["id"], listed["status"], listed["build"]) == ("p", "idle", "failed")
    state = json.loads(ends["own"][1])
    assert state["commit"] == (await project.read())["commit"]
    assert [each["text"] for each in state["conversation"]] == ["Break it.", "", "Broken."]
    assert [outcome for _, outcome in await outcomes(acme.agent)] == ["ok", "ok", "error", "error"]


async def test_erasing_a_project_at_work_tells_the_chat_agent(world):
    acme = await workspace(world, [[directs("p", "Work.")]])
    project = await acme.project([[runs("sleep 600")]], id="p")
    await acme.agent.ask("Go.")
    await project.agent.until("ToolExecutionStart")
    await project.erase()
    assert [each["status"] for each in await acme.agent.notices("final", 1)] == ["cancelled"]


async def test_with_approval_nothing_reaches_a_builder_until_a_person_says_so(private_world):
    world = await private_world(
        "embedded", {"chats": {"builder_model": "openai", "approval": True}}
    )
    acme = await workspace(world, [[directs("p", "Work.")]])
    project = await acme.project(id="p", template="default")
    await acme.agent.send("Go.")
    (call,) = await acme.agent.calls(1)
    assert await project.agent.story() == []
    (await acme.agent.decide(call["id"])).expect(202)
    assert (await acme.agent.notices("final", 1))[0]["status"] == "completed"
