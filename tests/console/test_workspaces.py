"""Workspaces and projects, with a real sandbox."""

from functools import partial

import pytest
from playwright.async_api import expect

from local.bubblewrap import path_with_bubblewrap
from local.process import run
from tests.console.hostile import HOSTILE, assert_only_text
from tests.e2e.chats.conftest import CONFIG
from tests.e2e.chats.places import directs, runs, workspace, writes
from tests.rig.deployment import Embedded
from tests.rig.mock_model import says
from tests.rig.world import open_world


@pytest.fixture(scope="module")
async def console_world(tmp_path_factory):
    env = {"PATH": path_with_bubblewrap()}
    deploy = partial(Embedded, tmp_path_factory.mktemp("chats"), env=env)
    async with open_world(deploy, CONFIG) as world:
        yield world


def address_of(place):
    return place.path.removeprefix("/v1/")


async def test_a_workspace_and_a_project_are_made_and_deleted(console, world):
    await console.open("workspaces")
    await console.button("New workspace").first.click()
    await console.submit("Create", name="Bakery", id="bakery")
    await console.button("New project").click()
    await console.submit("Create", name="Menu", id="menu", template="shell")
    await console.page.locator(".project", has_text="Menu").click()
    assert (await world.api.read("/v1/workspaces/bakery/projects/menu"))["template"] == "shell"
    await console.button("Delete Menu").click()
    await console.submit("Delete")
    await expect(console.page.get_by_text("No projects yet")).to_be_visible()
    await console.button("Delete Bakery").click()
    await console.submit("Delete")
    assert (await world.api.get("/v1/workspaces/bakery")).status == 404


async def test_work_that_is_asked_for_in_the_chat_ends_as_files_to_take_away(
    console, world, tmp_path
):
    home = await workspace(world, [[directs("shop", "Say goodbye.")], [says("Asked.")]])
    await home.project([[writes("app.sh", "echo goodbye\n")]], id="shop", name="Shop")
    await console.open(address_of(home))
    await console.say("The shop should say goodbye.")
    await expect(console.items("notification").last).to_contain_text("1 file changed build passed")
    await console.page.locator(".project", has_text="build passed").click()
    await expect(console.items("notification")).to_contain_text("Say goodbye.")
    await console.link("Changes").click()
    await expect(console.page.locator(".patch [data-change=removed]")).to_have_text("-echo hello")
    await expect(console.page.locator(".patch [data-change=added]")).to_have_text("+echo goodbye")
    await console.link("Files").click()
    await console.page.get_by_title("app.sh").click()
    await expect(console.page.locator("pre")).to_have_text("echo goodbye")
    (tmp_path / "shop.bundle").write_bytes(await console.downloaded(console.button("Download")))
    run("git", ["git", "clone", "--quiet", "shop.bundle"], cwd=tmp_path)
    assert (tmp_path / "shop" / "app.sh").read_text() == "echo goodbye\n"


async def test_hostile_names_files_and_build_output_stay_text(console, world):
    odd = "a dir/50% #1?.html"
    failing = writes("app.sh", f"echo '{HOSTILE}' >&2; exit 1\n")
    home = await workspace(world, name=HOSTILE)
    work = [writes(odd, HOSTILE), failing, runs("printf 'a\\0b' > blob.bin")]
    project = await home.project([work], name=HOSTILE)
    await project.agent.ask("Go.")
    address = address_of(project)
    for each in ("workspaces", address_of(home), f"{address}/diff", f"{address}/build"):
        await console.open(each)
        await assert_only_text(console)
    await expect(console.page.locator(".standing")).to_contain_text("build failed")
    await expect(console.page.locator("pre")).to_contain_text(HOSTILE)
    await console.link("Files").click()
    await console.page.get_by_title(odd).click()
    await expect(console.page.locator("pre")).to_have_text(HOSTILE)
    await assert_only_text(console)
    await console.page.get_by_title("blob.bin").click()
    await expect(console.page.get_by_text("Not shown")).to_be_visible()
    assert await console.downloaded(console.button("Download the file")) == b"a\0b"


async def test_knowledge_is_written_changed_and_removed(console, world):
    home, name = await workspace(world), "style & tone?.md"
    for place in (home, await home.project()):
        await console.open(f"{address_of(place)}/knowledge")
        await console.button("New document").click()
        await console.submit("Save", name=name, text="Be brief.")
        await console.button("Edit").click()
        await console.submit("Save", text="Be brief,\nand naïve.")
        assert await place.text("knowledge/style%20%26%20tone%3F.md") == "Be brief,\nand naïve."
        await expect(console.page.locator(".opened")).to_contain_text("and naïve.")
        await console.button(f"Delete {name}").click()
        await console.submit("Delete")
        await expect(console.page.get_by_text("No knowledge yet")).to_be_visible()
