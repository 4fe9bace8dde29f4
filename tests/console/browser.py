"""Chromium, and one visit to a service's pages that notes all that should never happen."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Browser, Locator, Page, Request, async_playwright, expect

from local.chromium import FLAGS, chromium
from tests.rig.waiting import PATIENCE_S

DESKTOP = {"width": 1280, "height": 800}
NARROW = {"width": 390, "height": 780}

_GO = """address => new Promise(done => {
    addEventListener("hashchange", () => done(), { once: true });
    location.hash = address;
})"""

expect.set_options(timeout=PATIENCE_S * 1000 / 2)


@asynccontextmanager
async def open_browser() -> AsyncIterator[Browser]:
    program = await asyncio.to_thread(chromium)
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser


class Visit:
    def __init__(self, page: Page, url: str) -> None:
        self.page = page
        self.url = url
        self.requests: list[Request] = []
        self.errors: list[str] = []
        page.context.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.errors.append(str(error.stack)))
        page.on("console", self._note)

    def _note(self, message) -> None:
        # The browser logs every 4xx too. What is left is the likes of a breach of the policy.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(message.text)

    async def open(self, address: str = "") -> None:
        """Goes there, and waits until the view is drawn. Only the first call loads the console."""
        if self.page.url.startswith(f"{self.url}/#"):
            await self.page.evaluate(_GO, f"#/{address}")
        else:
            await self.page.goto(f"{self.url}/#/{address}")
        await self.drawn()

    async def drawn(self) -> None:
        await self.page.locator("main:not([aria-busy]) > *").first.wait_for()

    def button(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_role("link", name=name, exact=True)

    def items(self, role: str) -> Locator:
        """Those of the chat that are stored."""
        return self.page.locator(f".item[data-role={role}]:not(.partial, .queued)")

    def row(self, seq: int) -> Locator:
        return self.page.locator(f"#event-{seq}")

    async def say(self, text: str) -> None:
        box = self.page.get_by_label("Message", exact=True)
        await box.fill(text)
        await box.press("Enter")
        await expect(box).to_have_value("")

    async def submit(self, action: str, **fields: str) -> None:
        """Fills in the dialog, by the names of its fields, and waits for it to close."""
        await self.attempt(action, **fields)
        await expect(self.page.get_by_role("dialog")).to_have_count(0)

    async def attempt(self, action: str, **fields: str) -> None:
        dialog = self.page.get_by_role("dialog")
        for name, value in fields.items():
            field = dialog.locator(f"[name={name}]")
            is_choice = await field.evaluate("node => node.localName") == "select"
            await (field.select_option if is_choice else field.fill)(value)
        await self.button(action, dialog).click()

    async def downloaded(self, control: Locator) -> bytes:
        async with self.page.expect_download() as download:
            await control.click()
        return (await (await download.value).path()).read_bytes()

    async def elements(self) -> int:
        return await self.page.locator("*").count()

    def api_requests(self, containing: str = "") -> list[Request]:
        return [each for each in self.requests if "/v1/" in each.url and containing in each.url]


@asynccontextmanager
async def visiting(browser: Browser, url: str, **options) -> AsyncIterator[Visit]:
    """At the end, no script may have failed, and no request may have left the service's origin."""
    async with await browser.new_context(**{"viewport": DESKTOP} | options) as context:
        visit = Visit(await context.new_page(), url)
        try:
            yield visit
        finally:
            assert not visit.errors, "\n\n".join(visit.errors)
        asked = [each.url.removeprefix("blob:") for each in visit.requests]
        assert [each for each in asked if not each.startswith(f"{url}/")] == []
