"""Text that would do something if a page took it for markup."""

from playwright.async_api import expect

HOSTILE = "<img src=/pwned onerror=pwned()><script>pwned()</script>"


async def assert_only_text(console):
    await expect(console.page.locator("main")).to_contain_text(HOSTILE)
    made = console.page.locator("main :is(img, script, [onerror], [href*=pwned]:not([href^='#/']))")
    await expect(made).to_have_count(0)
    assert [each.url for each in console.requests if each.url.endswith("/pwned")] == []
