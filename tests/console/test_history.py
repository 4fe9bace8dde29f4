"""The trajectory, the prompts, and forking and reverting from them."""

import re

import pytest
from playwright.async_api import expect

from tests.rig.mock_model import PROVIDERS, calls, says, thinks


async def two_turns(world):
    """The agent, and the end of its first turn."""
    agent = await world.agent(replies=[[says("Red it is.")], [says("Blue it is.")]])
    await agent.ask("Red.")
    await agent.ask("Blue.")
    return agent, (await agent.until("AgentDone"))["seq"]


async def test_a_selected_event_is_in_the_address_and_shown_whole(console, world):
    agent, _ = await two_turns(world)
    content = await agent.until("Content")
    await console.open(f"agents/{agent.id}/trajectory")
    await console.row(content["seq"] + 1).click()
    await console.page.keyboard.press("ArrowUp")
    await expect(console.page).to_have_url(re.compile(rf"\?seq={content['seq']}$"))
    await console.page.reload()
    inspector = console.page.get_by_role("complementary", name="Event")
    await expect(inspector).to_contain_text("Red it is.")
    await inspector.get_by_text("JSON").click()
    await expect(inspector).to_contain_text(content["id"])


async def test_the_trajectory_grows_while_it_is_open(console, world):
    agent = await world.agent()
    await console.open(f"agents/{agent.id}/trajectory")
    await expect(console.page.get_by_text("No events yet")).to_be_visible()
    await agent.ask("Begin.")
    await expect(console.page.get_by_role("listbox")).to_contain_text("AgentDone")


async def test_a_fork_from_an_event_is_on_the_graph_of_its_source(console, world):
    agent, boundary = await two_turns(world)
    await console.open(f"agents/{agent.id}/trajectory?seq={boundary}")
    await console.button("Fork").click()
    await console.submit("Fork", id="in-green", content="Green.")
    await expect(console.items("user").locator(".bubble")).to_have_text(["Red.", "Green."])
    await console.page.go_back()
    await expect(console.link("in-green", console.row(boundary))).to_be_visible()
    await console.link("Fork in-green").locator("text").click()
    await expect(console.link(agent.id, console.row(boundary + 1))).to_be_visible()


async def test_reverted_events_are_set_apart_until_the_revert_is_undone(console, world):
    agent, boundary = await two_turns(world)
    end = (await agent.read())["seq"]
    struck = console.page.locator(".row:has(s) .seq")
    await console.open(f"agents/{agent.id}/trajectory?seq={boundary}")
    await console.button("Revert").click()
    await console.submit("Revert")
    await expect(struck).to_have_text([str(seq) for seq in range(boundary + 1, end + 1)])
    await console.row(end).click()
    await console.button("Revert").click()
    await console.submit("Revert")
    await expect(struck).to_have_text([str(end + 1)])


async def test_a_compaction_leads_to_its_head_and_to_the_summarizers_prompt(console, world):
    agent, _ = await two_turns(world)
    await console.open(f"agents/{agent.id}/details")
    await console.button("Compact now").click()
    head = f"compaction-{(await agent.until('PromptCompactionEnd'))['start']}"
    await console.link(head).click()
    await expect(console.page.get_by_label("Head")).to_have_value(head)
    await console.page.get_by_role("listbox").press("End")
    await console.button("Prompt").click()
    await expect(console.page.locator(".badge", has_text="verified")).to_have_text("verified")
    await expect(console.page.get_by_label("Messages")).to_contain_text("Blue it is.")
    await expect(console.button("Fork")).to_have_count(0)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_prompt_is_readable_and_its_raw_form_is_what_was_sent(console, world, provider):
    reply = [thinks("Pondering."), says("Looking."), calls("search", {"q": "é", "2": 1.0})]
    agent = await world.agent(provider, [reply], instructions="Be kind.")
    world.tool("search").answers("Two hits")
    await agent.ask("Find it.")
    await console.open(f"agents/{agent.id}/prompt")
    await expect(console.page.get_by_label("Instructions")).to_contain_text("Be kind.")
    await expect(console.page.get_by_label("Messages")).to_contain_text(
        re.compile("Find it.*Pondering.*Looking.*search.*é.*Two hits")
    )
    await console.link("Raw").click()
    await expect(console.page.locator(".column > .clipped")).to_be_visible()
    assert await console.page.locator("pre").text_content() == agent.requests[1].body.decode()
    await console.link("Previous iteration").click()
    await expect(console.button("Previous iteration")).to_be_disabled()
    saved = await console.downloaded(console.button("Download the request"))
    assert saved == agent.requests[0].body


async def test_the_prompt_of_a_model_in_the_process_is_readable_too(console, world):
    agent = await world.agent("python")
    await agent.ask("2 3")
    await console.open(f"agents/{agent.id}/prompt")
    await expect(console.page.locator(".said > h3")).to_have_text(["user", "assistant", "tool"])
    await expect(console.page.get_by_label("Messages")).to_contain_text(
        re.compile("add.*Result.*5")
    )


async def test_a_prompt_that_lacks_its_hash_is_not_called_verified(console, world):
    async def spoil(route):
        answer = await (await route.fetch()).text()
        await route.fulfill(body=answer.replace('"verified":true', '"verified":false'))

    agent, _ = await two_turns(world)
    await console.page.route("**/v1/agents/*/prompt", spoil)
    await console.open(f"agents/{agent.id}/prompt")
    await expect(console.page.get_by_text("not verified")).to_be_visible()


async def test_from_a_prompt_one_reverts_to_before_its_iteration(console, world):
    agent, boundary = await two_turns(world)
    await console.open(f"agents/{agent.id}")
    await console.link("Show the prompt").last.click()
    await console.button("Revert").click()
    await console.submit("Revert", to=str(boundary))
    await console.link("Chat").click()
    await expect(console.page.locator(".prose")).to_have_text(["Red it is."])
