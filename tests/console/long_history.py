"""An agent with 100,000 events, and the views of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tests.bench.scale.driver import Driver
from tests.bench.scale.flat import CONFIG
from tests.bench.scale.stage import Stage

AGENT = "long"
EVENTS = 100_000
_CALLS = 123  # with these a turn has 500 events, and every second turn sets off a compaction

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
