"""The API reference at /docs."""

from playwright.async_api import expect


async def test_it_has_every_operation_and_its_links_lead_somewhere(console, world):
    paths = (await world.api.read("/openapi.json"))["paths"]
    await console.open()
    await console.link("API reference").click()
    headings = console.page.locator("h3:has(.method)")
    await expect(headings).to_have_count(sum(map(len, paths.values())))
    operations = {f"{method.upper()}{path}" for path in paths for method in paths[path]}
    assert set(await headings.all_text_contents()) == operations
    dead = "links => links.map(a => a.hash).filter(id => !document.getElementById(id.slice(1)))"
    assert await console.page.locator("a[href^='#']").evaluate_all(dead) == []


async def test_a_filtered_operation_shows_its_fields_and_leads_to_their_schemas(console):
    await console.page.goto(f"{console.url}/docs")
    await console.page.get_by_label("Filter").fill("/forks")
    await expect(console.page.locator("article:visible")).to_have_count(1)
    fork = console.page.locator("#fork_agent")
    await expect(fork).to_contain_text("By default, the last boundary.")
    await console.link("Agent", fork).click()
    await expect(console.page.locator("#schema-Agent")).to_be_in_viewport()
