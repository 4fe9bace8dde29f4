"""A builder's files: its tools, what it is shown, and what a crash, a revert and a fork leave."""

import pytest

from tests.e2e.chats.places import on_disk, runs, workspace, writes
from tests.e2e.faults import crash, outcomes
from tests.e2e.teams import spawns
from tests.rig.mock_model import calls, says
from tests.rig.waiting import eventually

DONE = [says("Done.")]


async def project_of(world, replies=()):
    return await (await workspace(world)).project(replies)


async def test_the_calls_of_one_reply_run_in_order_and_each_change_names_its_commit(world):
    reply = [
        writes("src/a.txt", "one\n"),
        calls("edit_file", {"path": "src/a.txt", "old_text": "one", "new_text": "two"}),
        runs("cat src/a.txt src/a.txt > b.txt"),
        calls("read_file", {"path": "b.txt", "start_line": 2.0}, id="read"),
        calls("search_files", {"pattern": "tw."}, id="search"),
        calls("list_files", {"path": "src"}, id="list"),
        calls("read_file", {"path": "../outside"}, id="outside"),
    ]
    project = await project_of(world, [reply])
    await project.agent.ask("Work.")

    ends = await project.agent.ends()
    assert [outcome for outcome, _ in ends.values()] == [*["ok"] * 6, "error"]
    assert "two" in ends["read"][1] and "b.txt" in ends["search"][1] and "a.txt" in ends["list"][1]
    _, *commits = [each["commit"] for each in await project.agent.events("FilesCommitted")]
    assert len(set(commits)) == 3
    assert all(
        commit[:7] in told for commit, (_, told) in zip(commits, ends.values(), strict=False)
    )
    assert await project.text("files/src/a.txt", commit=commits[0]) == "one\n"
    assert "+two" in await project.text("diff")
    assert "b.txt" not in await project.text("diff", **{"from": commits[0], "to": commits[1]})
    assert await project.paths(limit=2) == {
        *(".gitignore", "AGENTS.md", "app.sh", "build.sh", "b.txt", "src/a.txt")
    }


async def test_a_builder_is_shown_knowledge_and_its_codebase_and_old_prompts_still_replay(world):
    acme = await workspace(world)
    project = await acme.project([[writes("new.txt", "")]])
    (await acme.teach("brand.md", "\ufeffWe like teal.\r\n".encode())).expect(200)
    (await project.teach("stack.md", "Plain shell.")).expect(200)
    await project.agent.ask("Work.")
    first = await project.agent.until("IterationStart")
    (await project.teach("stack.md", "Only POSIX.")).expect(200)
    await project.agent.ask("More.")
    await project.agent.ask("And more.")
    await acme.agent.ask("Hello.")

    old, _, new, same = (each.instructions for each in project.agent.requests)
    for shown in ("We like teal.", "Plain shell.", "Keep `app.sh` valid.", "sh build.sh", "app.sh"):
        assert shown in old
    assert "new.txt" not in old and "\ufeff" not in old
    assert "new.txt" in new and "Only POSIX." in new and "Plain shell." not in new and same == new
    assert "We like teal." in (chat := acme.agent.requests[0].instructions) and "POSIX" not in chat
    replay = await project.agent.read("prompt", at=first["seq"])
    assert replay["verified"] and "Plain shell." in str(replay["request"])

    body = {"preset": "bare", "content": "Hello."}
    fork = (await world.api.post(f"{project.agent.path}/forks", body)).expect(201)
    await world.existing(fork["id"]).result("first")
    assert "teal" not in project.agent.requests[-1].instructions


async def test_a_command_that_a_crash_cut_short_leaves_one_change_and_not_two(world):
    # What .gitignore covers is the one trace that an attempt leaves in its sandbox.
    command = "echo line >> log; mkdir -p out; [ -e out/again ] || { touch out/again; sleep 600; }"
    project = await project_of(world, [[runs(command)]])
    message = await project.agent.send("Work.")
    await eventually(lambda: on_disk(world, "again"))
    await crash(world)

    assert (await project.agent.result(message))["status"] == "completed"
    assert await outcomes(project.agent) == [("run_command", "ok")]
    assert await project.text("files/log") == "line\n"
    await world.deployment.start()


async def test_a_stop_ends_a_build(world):
    project = await project_of(world, [[writes("app.sh", "sleep 600")], DONE])
    message = await project.agent.send("Work.")
    await project.agent.until("IterationEnd", 2)
    await project.agent.stop()
    assert (await project.agent.result(message))["status"] == "cancelled"
    assert (await project.read())["build"] is None


async def test_a_revert_restores_the_files_as_a_new_commit_and_can_be_undone(world, tmp_path):
    project = await project_of(
        world, [[writes("a", "1")], DONE, [writes("a", "2"), writes("b", "2")], DONE]
    )
    await project.agent.ask("One.")
    await project.agent.ask("Two.")
    first, second = await project.agent.events("AgentDone")
    before = (await project.read())["commit"]

    async def revert(to, times):
        (await world.api.post(f"{project.agent.path}/revert", {"to": to})).expect(202)
        await project.agent.until("Revert", times)

    await revert(first["seq"], 1)
    assert await project.text("files/a") == "1" and "b" not in await project.paths()
    git = await project.clone(tmp_path)
    assert (
        await git("rev-parse", "HEAD", "HEAD^") == f"{(await project.read())['commit']}\n{before}"
    )
    await revert(second["seq"], 2)
    assert await project.text("files/b") == "2"
    await revert(0, 3)
    assert await project.text("diff") == ""


async def test_replacing_a_message_undoes_the_files_of_its_turn(world):
    project = await project_of(world, [[writes("wrong", "")], DONE, [writes("right", "")], DONE])
    await project.agent.ask("Wrong.", id="m")
    await project.agent.ask("Right.", replaces="m")
    assert await project.paths() & {"wrong", "right"} == {"right"}


async def test_a_fork_has_a_branch_of_its_own_from_the_files_at_its_fork_point(world, tmp_path):
    replies = [[writes("early", "")], DONE, [writes("late", "")], DONE, [writes("forked", "")]]
    project = await project_of(world, replies)
    await project.agent.ask("One.")
    await project.agent.ask("Two.")
    body = {"at": (await project.agent.until("AgentDone"))["seq"], "id": f"{project.id}~B..lock"}
    view = (await world.api.post(f"{project.agent.path}/forks", body)).expect(201)
    assert view["project"] == project.id
    assert await world.api.items("/v1/agents", forked_from=project.agent.id) == [view]
    await (fork := world.existing(view["id"])).ask("Three.")

    new = {"early", "late", "forked"}
    assert await project.paths() & new == {"early", "late"}
    assert await project.paths(agent=fork.id) & new == {"early", "forked"}
    stranger = await world.api.get(f"{project.path}/files", agent=(await world.agent()).id)
    assert stranger.problem == (404, "agent_not_found")

    async def branches():
        git = await project.clone(tmp_path_of())
        return await git("branch", "--remotes")

    def tmp_path_of():
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        return folder

    async def gone():
        return "forks/" not in await branches()

    assert not await gone()
    (await world.api.request("DELETE", fork.path)).expect(202)
    await eventually(gone)
    assert await project.paths() & new == {"early", "late"}


async def test_a_builders_subagent_works_on_its_branch_and_directs_no_project(world):
    task = world.script([[writes("found", "it"), calls("list_projects")]])
    project = await project_of(world, [[spawns(task, "scout")]])
    await project.agent.ask("Delegate.")
    await project.agent.notices("final", 1)
    (child,) = await project.agent.children(1)
    assert dict(await outcomes(child)) == {"write_file": "ok", "list_projects": "error"}
    assert await project.text("files/found") == "it"


async def test_an_agent_with_no_project_has_no_files(world):
    agent = await world.agent("scout", [[writes("a", ""), calls("list_projects")]])
    await agent.ask("Try.")
    assert [outcome for _, outcome in await outcomes(agent)] == ["error", "error"]


@pytest.mark.parametrize("folder_world", ["cluster"], indirect=True)
async def test_a_builder_waits_out_the_sandbox_service(world):
    project = await project_of(world, [[writes("a", "1")]])
    await world.deployment.sandbox.kill()
    message = await project.agent.send("Work.")
    assert (await project.agent.until("ModelCallFailed"))["error"]["code"] == "tools_unavailable"
    assert (await world.api.get(f"{project.path}/files")).problem == (503, "unavailable")
    await world.deployment.start()
    assert (await project.agent.result(message))["status"] == "completed"
    assert await project.text("files/a") == "1"


async def test_replacing_a_message_keeps_what_a_user_pushed_before_it(world, tmp_path):
    replies = [[writes("own", "")], DONE, [writes("wrong", "")], DONE]
    project = await project_of(world, replies)
    await project.agent.ask("Begin.")
    await project.push(tmp_path, "pushed")
    await project.agent.ask("Wrong.", id="m")
    await project.agent.ask("Right.", replaces="m")
    assert await project.paths() & {"own", "pushed", "wrong"} == {"own", "pushed"}

    first = await project.agent.until("AgentDone")
    (await world.api.post(f"{project.agent.path}/revert", {"to": first["seq"]})).expect(202)
    await project.agent.until("Revert", 2)
    fork = (await world.api.post(f"{project.agent.path}/forks", {})).expect(201)
    assert "pushed" in await project.paths(agent=fork["id"]) & await project.paths()


async def test_a_briefing_is_cut_to_fit_a_small_model_and_its_short_files_stay_whole(world):
    acme = await workspace(world)
    project = await acme.project()
    (await acme.teach("long.md", "It begins. " + "å" * 60_000)).expect(200)
    (await project.teach("short.md", "Only POSIX.")).expect(200)
    for place in (acme, project):
        await place.agent.patch(model="small")
        assert (await place.agent.ask("Hello."))["status"] == "completed"
        assert "It begins. å" in (shown := place.agent.requests[0].instructions)
        assert "[The rest is left out" in shown
    for whole in ("Only POSIX.", "Keep `app.sh` valid.", "sh build.sh"):
        assert whole in shown


async def test_calls_keep_their_order_when_patched_metadata_has_yet_to_be_read(world):
    project = await project_of(world, [[writes("last", str(number)) for number in range(20)]])
    await project.agent.patch(metadata={"plan": "pro"})
    await project.agent.ask("Work.")
    ends = await project.agent.events("ToolExecutionEnd")
    made = [each["call"] for each in await project.agent.events("ToolCall")]
    assert [each["call"] for each in ends] == made and await project.text("files/last") == "19"
