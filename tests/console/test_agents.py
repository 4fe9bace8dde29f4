"""Finding agents, and getting about."""

import re

from playwright.async_api import expect

from tests.e2e.teams import spawns
from tests.rig.mock_model import calls, fails, hangs
from tests.rig.waiting import eventually


async def test_the_overview_follows_what_runs_waits_and_fails(private):
    world, console = private
    await console.open()
    await expect(console.page.get_by_text("No agents yet")).to_be_visible()
    replies = {"Running": [hangs()], "Waiting": [calls("refund")], "Failing": [fails(401)]}
    for group, reply in replies.items():
        await (await world.agent("clerk", [reply], id=group.lower())).send("Go.")
    for group in replies:
        listed = console.page.get_by_role("region", name=group).locator("a.id")
        await expect(listed).to_have_text([group.lower()])
    await console.button("Approve").click()
    await world.tool("refund").started()
    await console.link("Failing 1").click()
    await expect(console.page.locator("a.id")).to_have_text(["failing"])


async def test_agents_are_filtered_and_paged_and_the_back_button_retraces_it(console, world):
    for number in range(51):
        await world.agent(id=f"paged-{number}", owner="a&b=c #1")
    listed = console.page.locator("a.id")
    await console.open("agents")
    await console.page.get_by_label("Owner").fill("a&b=c #1")
    await console.button("Filter").click()
    await expect(console.page).to_have_url(re.compile("owner="))
    await console.drawn()
    await console.link("Next page").click()
    await expect(listed).to_have_text(["paged-0"])
    await listed.click()
    await expect(console.page).to_have_title("paged-0 · Wakeline")
    await console.page.go_back()
    await expect(listed).to_have_text(["paged-0"])
    await console.page.go_back()
    await expect(listed).to_have_count(50)


async def test_a_refusal_is_shown_in_the_form_that_caused_it(console, world):
    await console.open()
    await console.button("New agent").first.click()
    await console.attempt("Create", id="no spaces")
    await expect(console.page.get_by_role("alert")).to_contain_text("$.id")
    await console.submit("Create", id="a.b:c@d=e+f~", type="anthropic")
    await console.say("Hello.")
    await expect(console.items("assistant")).to_contain_text("OK.")


async def test_an_address_that_leads_nowhere_says_so(console):
    for address in ("nowhere", "agents/nobody", "agents/a/constructor", "agents/%zz", "agents/.."):
        await console.open(address)
        await expect(console.page.get_by_role("alert")).to_contain_text("Not found")


async def test_a_subagent_shows_the_whole_tree_that_it_is_in(console, world):
    middle = world.script([[spawns(world.script([[hangs()]]))]])
    root = await world.agent("member", [[spawns(middle)]])
    await root.send("Delegate.")
    [child] = await root.children(1)
    [grandchild] = await child.children(1)
    await console.open(f"agents/{child.id}/subagents")
    await expect(console.page.locator(".tree a")).to_have_text([root.id, child.id, grandchild.id])
    await expect(console.page.locator(".tree ul ul .member")).to_contain_text("running")
    await root.stop()


async def test_an_agent_is_erased_only_after_a_confirmation(console, world):
    agent = await world.agent()
    await console.open(f"agents/{agent.id}/details")
    await console.button("Erase").click()
    await console.page.keyboard.press("Escape")
    await agent.read()
    await console.button("Erase").click()
    await console.submit("Erase")
    assert (await world.api.get(agent.path)).status == 404


async def test_usage_adds_up_to_what_the_agent_used(console, world):
    agent = await world.agent(owner="the-spender")
    usage = (await agent.ask("Spend."))["usage"]

    async def billed():
        rows = await world.api.items("/v1/usage", group_by="owner")
        return any(row["owner"] == "the-spender" for row in rows)

    await eventually(billed)
    await console.open("usage")
    await console.link("Owner").click()
    counts = console.page.get_by_role("row", name="the-spender").locator(".number")
    await expect(counts).to_have_text([f"{usage['input']:,}", f"{usage['output']:,}", *"000"])


async def test_the_theme_follows_the_system_until_one_is_chosen(console):
    light, dark, body = "rgb(247, 248, 250)", "rgb(14, 18, 23)", console.page.locator("body")
    await console.page.emulate_media(color_scheme="dark")
    await console.open()
    await expect(body).to_have_css("background-color", dark)
    await console.button("Switch theme").click()
    await console.page.reload()
    await expect(body).to_have_css("background-color", light)
