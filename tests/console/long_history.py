"""An agent with 100,000 events, and how long the console takes over it.

To measure: PYTHONPATH=infra .venv/bin/python -m tests.console.long_history
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tests.bench.scale.driver import Driver
from tests.bench.scale.flat import CONFIG
from tests.bench.scale.stage import Stage
from tests.console.browser import Visit, open_browser, visiting

AGENT = "long"
EVENTS = 100_000
_CALLS = 123  # with these a turn has 500 events, and every second turn sets off a compaction
_SAMPLES = 9

# Each view's address, and what is there once it is of use.
VIEWS = {
    "overview": ("", "a.id"),
    "chat": (f"agents/{AGENT}/chat", ".item"),
    "trajectory": (f"agents/{AGENT}/trajectory", ".row .type"),
    "trajectory, at the middle": (f"agents/{AGENT}/trajectory?seq=50000", ".inspector .facts"),
    "prompt": (f"agents/{AGENT}/prompt", ".said"),
}


@asynccontextmanager
async def long_history(folder: Path) -> AsyncIterator[Driver]:
    async with Stage(folder, None).deployed(CONFIG) as driver:
        await driver.spawn(AGENT, "flat")
        while (await driver.agent(AGENT))["seq"] < EVENTS:
            await driver.turn(AGENT, tool="nothing", calls=_CALLS)
        yield driver


async def _time_ms(visit: Visit, address: str, ready: str) -> float:
    """From a change of address in a loaded console, to the frame after the view is there."""
    await visit.open("usage")
    script = """async ([address, ready]) => {
        const began = performance.now();
        location.hash = `#/${address}`;
        do await new Promise(requestAnimationFrame); while (!document.querySelector(ready));
        await new Promise(requestAnimationFrame);
        return performance.now() - began;
    }"""
    return await visit.page.evaluate(script, [address, ready])


async def _measure(folder: Path) -> None:
    async with long_history(folder) as driver, open_browser() as browser:
        url = driver.deployment.apis[0].url
        for name, (address, ready) in VIEWS.items():
            async with visiting(browser, url) as visit:
                began = time.monotonic()
                await visit.open(address)
                await visit.page.locator(ready).first.wait_for()
                first_ms = (time.monotonic() - began) * 1000
                cost = f"{len(visit.api_requests())} requests, {await visit.elements()} elements"
                times = [await _time_ms(visit, address, ready) for _ in range(_SAMPLES)]
            print(f"{name}: {statistics.median(times):.0f} ms, first {first_ms:.0f} ms, {cost}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(_measure(Path(scratch)))
