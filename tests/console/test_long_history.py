"""What a view costs does not depend on how long the history is."""

import pytest
from playwright.async_api import expect

from tests.console.browser import visiting
from tests.console.long_history import AGENT, VIEWS, long_history

MOST_ELEMENTS = 5000
MOST_READS = 8


@pytest.fixture(scope="module")
async def driver(tmp_path_factory):
    async with long_history(tmp_path_factory.mktemp("long")) as driver:
        yield driver


@pytest.fixture
async def console(browser, driver):
    async with visiting(browser, driver.deployment.apis[0].url) as visit:
        yield visit


def history_reads(console):
    """The rest of the requests repeat with time, not with the history."""
    return len(console.api_requests("/events") + console.api_requests("/transcript"))


@pytest.mark.parametrize("view", VIEWS)
async def test_a_view_takes_few_requests_and_elements(console, view):
    address, ready = VIEWS[view]
    await console.open(address)
    await expect(console.page.locator(ready).first).to_be_attached()
    assert history_reads(console) <= MOST_READS
    assert await console.elements() < MOST_ELEMENTS


async def test_any_event_is_reached_without_reading_those_between(console, driver):
    last = (await driver.agent(AGENT))["seq"]
    await console.open(f"agents/{AGENT}/trajectory")
    events = console.page.get_by_role("listbox")
    await expect(console.row(last)).to_be_in_viewport()
    await events.press("Home")
    await expect(console.row(1)).to_contain_text("UserMessage")
    await events.evaluate("node => node.scrollTo(0, node.scrollHeight / 4)")
    await expect(console.row(last // 4 + 2)).to_contain_text(f"{last // 4 + 2:,}")
    await console.page.get_by_label("Go to event").fill("77777")
    await console.page.keyboard.press("Enter")
    await expect(console.page.locator(".inspector")).to_contain_text("Event 77,777")
    assert history_reads(console) <= MOST_READS
    assert await console.page.locator(".row").count() < 30


async def test_a_list_taller_than_a_browser_allows_still_reaches_every_row(console):
    await console.open(f"agents/{AGENT}/trajectory")
    await console.page.evaluate("""async () => {
        const { windowedRows } = await import("/console/trajectory/rows.js");
        const nothing = () => {};
        window.rows = windowedRows({ content: String, onview: nothing, onselect: nothing });
        document.querySelector(".events").replaceWith(rows.node);
        rows.redraw(5_000_000);
    }""")
    for seq in (1, 1_234_567, 5_000_000):
        await console.page.evaluate("seq => rows.select(seq)", seq)
        await expect(console.row(seq)).to_be_in_viewport(ratio=0.9)


async def test_reading_back_through_a_chat_keeps_a_window_of_it(console):
    await console.open(f"agents/{AGENT}/chat")
    links, seen = console.link("Show in the trajectory"), []
    for _ in range(5):
        seen.append(await links.first.get_attribute("href"))
        await console.button("Earlier messages").click()
        await expect(links.first).not_to_have_attribute("href", seen[-1])
    await expect(console.page.locator(".item")).to_have_count(90)
    await console.button("Later messages").click()
    await expect(links.first).to_have_attribute("href", seen[-1])
    await console.button("Jump to the latest").click()
    await console.say("Still there?")
    await expect(console.items("user").last).to_contain_text("Still there?")
    await expect(console.items("assistant").last).to_be_in_viewport()
    await expect(console.page.locator(".item")).to_have_count(90)
