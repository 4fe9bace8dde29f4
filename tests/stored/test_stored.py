"""Every fixture is opened by this version, on a clock that is five years ahead."""

import asyncio
import os
from pathlib import Path
from typing import get_args

import pytest

from local.bubblewrap import path_with_bubblewrap
from tests.e2e.chats.places import writes
from tests.e2e.faults import quick
from tests.e2e.trajectories.stories import fork
from tests.rig.deployment import Cluster, Embedded
from tests.rig.world import open_world
from tests.stored import answers, dumps
from tests.stored.fixture import committed, load
from wakeline_schemas.commits import AnyEvent

_IMPORTED = [str(Path(__file__).with_name("later")), os.environ.get("PYTHONPATH")]
YEARS_LATER = {"PYTHONPATH": os.pathsep.join(filter(None, _IMPORTED))}


@pytest.mark.parametrize("kind", ["embedded", "cluster"])
def test_every_type_of_event_is_in_a_fixture(kind):
    fixtures = [each for each in map(load, committed()) if each.kind == kind]
    stored = {name for each in fixtures for name in each.event_types}
    missing = {each.__name__ for each in get_args(AnyEvent)} - stored
    assert not missing, "Add them to story.py, and write a fixture: see docs/testing.md."


def test_a_new_field_is_no_difference_and_any_other_change_is():
    old = {"items": [{"seq": 1, "text": "Hi."}]}
    assert not list(answers.differences(old, {"items": [{"seq": 1, "text": "Hi.", "new": 2}]}, ""))
    for items in ([], [{"seq": 1}], [{"seq": 2, "text": "Hi."}]):
        assert list(answers.differences(old, {"items": items}, ""))


@pytest.mark.parametrize("path", committed(), ids=lambda path: path.name.removesuffix(".json.xz"))
async def test_old_data_gives_the_same_answers_and_every_agent_goes_on(path, tmp_path, request):
    fixture, env = load(path), YEARS_LATER | {"PATH": path_with_bubblewrap()}

    def deploy(config):
        if fixture.kind == "embedded":
            deployment = Embedded(tmp_path, config, env)
        else:
            servers = map(request.getfixturevalue, ["kafka", "cassandra"])
            deployment = Cluster(tmp_path, config, *servers, env, apis=1, workers=1)
        dumps.restore(deployment, fixture.statements)
        dumps.restore_repositories(deployment, fixture.files)
        return deployment

    async with open_world(deploy, fixture.config, quick(fixture.kind)) as world:
        world.model.script()  # the markers in old instructions name no script of this world
        await asks_for_its_key(world, fixture.key)
        await gives_the_same_answers(world, fixture.answers)
        await resumes_by_itself(world)
        await takes_what_it_waited_for(world)
        await keeps_its_ids(world)
        await builds_on_its_repository(world)
        await answers_anew(world)
        world.end_test()


async def asks_for_its_key(world, key):
    assert (await world.api.get("/v1/agents")).status == 401
    world.api.http.headers["Authorization"] = f"Bearer {key}"


async def gives_the_same_answers(world, old):
    assert all(each["body"]["verified"] for path, each in old.items() if "/prompt?" in path)
    new = {path: await answers.ask(world.api, path) for path in old}
    found = [each for path in old for each in answers.differences(old[path], new[path], path)]
    assert not found, "\n".join(found[:20])


async def resumes_by_itself(world):
    for id, message in (("mid-reply", "m1"), ("mid-reply", "m2"), ("mid-tool", "m1")):
        assert (await world.existing(id).result(message))["status"] == "completed"
    assert (await world.existing("mid-tool").ends())["c1"][0] == "unknown"
    assert not world.tool("charge").requests
    notices = await world.existing("scheduled").notices("schedule", 2)
    assert sorted(each["sender"] for each in notices) == ["once", "yearly"]


async def takes_what_it_waited_for(world):
    waiting = world.existing("awaits-approval"), world.existing("awaits-result")
    (await waiting[0].decide("c1")).expect(202)
    (await waiting[1].post_result("c1", "Oslo")).expect(202)
    assert [(await each.result("m1"))["status"] for each in waiting] == ["completed"] * 2
    assert len(world.tool("refund").requests) == 1


async def keeps_its_ids(world):
    assert (await world.existing("anthropic").ask("Find it.", id="m1"))["text"] == "Voilà."
    again = await world.api.post("/v1/agents", {"id": "erased", "type": "anthropic"})
    assert again.status == 409
    refused = await world.api.request("DELETE", world.existing("history").path)
    assert refused.problem == (409, "has_forks")


async def answers_anew(world):
    await fork(world, world.existing("history"), id="new-fork")
    agents = [world.existing(each["id"]) for each in await world.api.items("/v1/agents")]
    assert all(await asyncio.gather(*(each.still_answers() for each in agents)))


async def builds_on_its_repository(world):
    path = "/v1/workspaces/acme/projects/shop"
    world.model.script([writes("later.txt", "Years later.")])
    await world.existing((await world.api.read(path))["agent"]).ask("Add a file.")
    assert "Be kind in shop." in world.model.requests[-1].body.decode()
    files = {each["path"] for each in await world.api.items(f"{path}/files")}
    assert {"note.txt", "later.txt"} <= files and "other.txt" not in files
    assert (await world.api.read(path))["build"]["status"] == "passed"
