"""What others wrote stays text, and the pages keep to their own origin.

Every other test checks too that no request leaves it: see `visiting`.
"""

import pytest
from playwright.async_api import Error, expect

from tests.console.browser import NARROW
from tests.console.hostile import HOSTILE, assert_only_text
from tests.rig.mock_model import calls, says, thinks

MARKDOWN = f"""# {HOSTILE}
- `{HOSTILE}` **{HOSTILE}**
> [a link](javascript:pwned()) ![an image](/pwned)
| {HOSTILE} |
```{HOSTILE}
{HOSTILE}
```"""


async def test_hostile_text_stays_text_in_every_view(console, world):
    lookalike = {"onclick": "pwned()", "href": "/pwned", HOSTILE: HOSTILE}
    first = [thinks(HOSTILE), says(MARKDOWN), calls("search", {"q": HOSTILE})]
    fields = {"owner": HOSTILE, "metadata": lookalike, "instructions": HOSTILE}
    agent = await world.agent("clerk", [first, [calls("refund", lookalike)]], **fields)
    world.tool("search").answers(HOSTILE)
    await console.open(f"agents/{agent.id}")
    await console.say(HOSTILE)
    await expect(console.button("Approve")).to_be_visible()
    for summary in await console.page.locator("summary").all():
        await summary.click()
    await expect(console.page.locator(".prose pre")).to_have_text(HOSTILE)
    await assert_only_text(console)

    call = (await agent.until("ToolCall", 2))["seq"]
    tabs = ["chat", f"trajectory?seq={call}", "prompt", "prompt?look=raw", "details"]
    for address in ["", "agents", *(f"agents/{agent.id}/{tab}" for tab in tabs)]:
        await console.open(address)
        await assert_only_text(console)
    await console.open(f"agents/{agent.id}/trajectory?head={HOSTILE}")
    await assert_only_text(console)
    await agent.stop()


async def test_the_browser_itself_refuses_markup_from_strings(console):
    await console.open()
    with pytest.raises(Error, match="TrustedHTML"):
        await console.page.evaluate("document.body.innerHTML = '<b>bold</b>'")
    console.errors.clear()


@pytest.mark.parametrize("path", ["/", "/docs", "/console/main.js", "/console/index.html"])
async def test_every_page_and_file_comes_with_the_policy(world, path):
    answer = await world.api.get(path)
    policy = answer.headers["Content-Security-Policy"]
    assert answer.status == 200 and policy.startswith("default-src 'none'")
    assert not any(loose in policy for loose in ("unsafe", "*", ":"))
    unchanged = await world.api.get(path, headers={"If-None-Match": answer.headers["ETag"]})
    assert unchanged.status == 304


@pytest.mark.parametrize("path", ["../__init__.py", "%2e%2e/__init__.py", "core", "%00", "a" * 300])
async def test_nothing_else_is_served_from_the_consoles_folder(world, path):
    assert (await world.api.get(f"/console/{path}")).problem == (404, "not_found")


async def test_a_long_unbroken_text_is_clipped_and_fits_a_narrow_screen(console, world):
    agent = await world.agent(replies=[[says("```\n" + "y" * 500)]], id="w" * 128)
    await agent.ask("x" * 30_000 + "END")
    await console.page.set_viewport_size(NARROW)
    for tab in ("details", "trajectory?seq=1", "prompt", "subagents", "chat"):
        await console.open(f"agents/{agent.id}/{tab}")
        wide = "nodes => nodes.filter(each => each.scrollWidth > each.clientWidth).length"
        panes = console.page.locator("main, .scrolling, .log, .inspector")
        assert await panes.evaluate_all(wide) == 0, tab
    await expect(console.items("user")).not_to_contain_text("END")
    await console.button("Show more (10,003 characters left)").click()
    await expect(console.items("user")).to_contain_text("END")
