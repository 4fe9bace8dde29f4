"""Creating, listing and erasing workspaces, projects and knowledge."""

import asyncio
from uuid import uuid4

from tests.e2e.chats.places import on_disk, workspace, writes
from tests.e2e.trajectories.stored import cells_with
from tests.rig.waiting import eventually


def repositories(world):
    return on_disk(world, "project_*.git")


async def test_a_repeat_gives_the_same_workspace_and_project_and_one_repository(world):
    body = {"id": uuid4().hex, "name": "Acme", "owner": "ada", "metadata": {"plan": "pro"}}
    made = (await world.api.post("/v1/workspaces", body)).expect(201)
    assert body.items() <= made.items()
    assert (await world.api.post("/v1/workspaces", body)).expect(201) == made
    other = await world.api.post("/v1/workspaces", body | {"name": "Other"})
    assert other.problem == (409, "id_conflict")

    path, before = f"/v1/workspaces/{made['id']}/projects", repositories(world)
    posts = [world.api.post(path, {"id": "site", "name": "Site"}) for _ in range(4)]
    first, *rest = [each.expect(201) for each in await asyncio.gather(*posts)]
    assert rest == [first] * 3 and first["template"] == "default"
    assert len(repositories(world) - before) == 1
    changed = await world.api.post(path, {"id": "site", "name": "Site", "template": "shell"})
    assert changed.problem == (409, "id_conflict")
    builder = await world.existing(first["agent"]).read()
    inherited = {"owner": "ada", "metadata": {"plan": "pro"}, "type": "builder"}
    assert (inherited | {"workspace": made["id"], "project": "site"}).items() <= builder.items()


async def test_lists_are_paged_and_newest_first(world):
    acme = await workspace(world)
    ids = [(await acme.project()).id for _ in range(3)]
    pages = await world.api.pages(f"{acme.path}/projects", limit=2)
    assert [[each["id"] for each in page] for page in pages] == [ids[:0:-1], ids[:1]]
    assert (await world.api.read("/v1/workspaces", limit=1))["items"] == [await acme.read()]
    assert [each["name"] for each in await world.api.items("/v1/templates")] == ["default", "shell"]


async def test_what_cannot_be_made_or_found_is_refused_with_its_cause(world):
    acme, api = await workspace(world), world.api
    project = await acme.project()
    refusals = [
        (api.post(f"{acme.path}/projects", {"name": "A", "template": "x"}), "unknown_template"),
        (api.post("/v1/workspaces/none/projects", {"name": "A"}), "workspace_not_found"),
        (api.get(f"{acme.path}/projects/none"), "project_not_found"),
        (api.post("/v1/workspaces", {}), "invalid_request"),
        (api.post("/v1/agents", {"type": "builder"}), "needs_workspace"),
        (api.request("DELETE", project.agent.path), "has_project"),
        (api.request("DELETE", acme.agent.path), "has_workspace"),
        (api.get(f"{project.path}/diff", to="--output=x"), "invalid_request"),
        (api.get(f"{project.path}/files", cursor="?"), "invalid_cursor"),
        (api.get(f"{project.path}/knowledge/none"), "knowledge_not_found"),
        (project.teach("a", "text".encode("utf-16")), "not_text"),
        (project.teach("a%0Ab", "text"), "invalid_request"),
        (project.teach("a", "x" * 200_000), "too_large"),
    ]
    assert [(await answer).problem[1] for answer, _ in refusals] == [code for _, code in refusals]
    assert (await api.get(f"{project.path}/files/none")).status == 404


async def test_knowledge_is_listed_replaced_removed_and_bounded_as_a_whole(world):
    acme = await workspace(world)
    (await acme.teach("Brand%20guide.md", "å" * 50_000)).expect(200)
    assert (await acme.teach("more", "x" * 50_000)).problem == (413, "too_large")
    put = (await acme.teach("Brand%20guide.md", "ö" * 60_000)).expect(200)
    assert (await acme.read("knowledge"))["items"] == [put]
    assert (put["name"], put["size"]) == ("Brand guide.md", 120_000)
    assert await acme.text("knowledge/Brand%20guide.md") == "ö" * 60_000
    (await world.api.request("DELETE", f"{acme.path}/knowledge/Brand%20guide.md")).expect(200)
    assert (await acme.read("knowledge"))["items"] == []


async def test_erasing_a_workspace_leaves_no_name_no_knowledge_and_no_file(world):
    marker, kept = uuid4().hex, await (await workspace(world)).project()
    before = repositories(world)
    acme = await workspace(world, name=marker)
    project = await acme.project([[writes(marker, marker)]], name=marker)
    for place in (acme, project):
        (await place.teach(marker, marker)).expect(200)
    await project.agent.ask("Work.")
    fork = (await world.api.post(f"{project.agent.path}/forks", {"content": "Go."})).expect(201)
    await world.existing(fork["id"]).result("first")
    await acme.erase()

    for path in (acme.path, project.path, project.agent.path, f"/v1/agents/{fork['id']}"):
        assert (await world.api.get(path)).status == 404

    async def nothing_left():
        files = repositories(world) - before or on_disk(world, marker)
        return not files and not await cells_with(world, marker)

    await eventually(nothing_left)
    again = await world.api.post("/v1/workspaces", {"id": acme.id, "name": marker})
    assert again.problem == (409, "id_conflict")
    assert "app.sh" in await kept.paths()
