"""The console's views, from a change of address to the frame after the view is there."""

from functools import partial

from tests.bench.scale.width.inputs import Size
from tests.bench.scale.width.timer import Timer
from tests.console.browser import Visit, open_browser, visiting

_PROJECT = "workspaces/main/projects/wide"
# What each tab of an agent has once it is of use.
_TABS = {"chat": ".item", "trajectory": ".row .type", "prompt": ".said", "details": ".facts"}
_SHOW = """async ([address, ready]) => {
    const found = (selector) => document.querySelector(`main:not([aria-busy]) ${selector}`);
    const failure = () => found(".empty[role=alert]");
    await new Promise((done) => {
        addEventListener("hashchange", done, { once: true });
        location.hash = `#/${address}`;
    });
    do await new Promise(requestAnimationFrame); while (!found(ready) && !failure());
    await new Promise(requestAnimationFrame);
    return failure()?.textContent;
}"""


def _cases(size: Size) -> list[tuple[str, str, str, str]]:
    """Each view, its input, its address, and what shows that it is there."""
    subjects = {"events": "long", "forks": "deep", "tools": "tooled", "bytes": "heavy"}
    middle = f"agents/long/trajectory?seq={size['events'] // 2}"
    return [
        ("overview", "agents", "", "a.id"),
        ("agents", "agents", "agents", "a.id"),
        ("agents", "agents, by a status that none has", "agents?status=stopped", ".empty"),
        ("subagents", "agents", "agents/crowd-1/subagents", ".empty"),
        ("usage", "charges", "usage", "table"),
        ("usage", "charges, by agent", "usage?by=agent", "table"),
        *(
            (tab, on, f"agents/{agent}/{tab}", ready)
            for tab, ready in _TABS.items()
            for on, agent in subjects.items()
        ),
        ("trajectory", "events, at the middle", middle, ".inspector .facts"),
        ("chat", "items", "agents/busy/chat", ".waiting-call"),
        ("workspaces", "items", "workspaces", "table"),
        ("workspace", "items", "workspaces/main", ".chat"),
        ("knowledge", "items", "workspaces/main/knowledge", ".entries"),
        ("files", "files", f"{_PROJECT}/files", ".code"),
        ("changes", "files", f"{_PROJECT}/diff", ".filters"),
    ]


async def time_views(timer: Timer, size: Size) -> None:
    url = timer.driver.deployment.apis[0].url
    async with open_browser() as browser, visiting(browser, url) as visit:

        async def leave(_: str) -> None:
            await visit.open("nowhere")  # which asks the service for nothing

        await timer.time("Console: its first load", "agents", lambda _: visit.open(), once=True)
        for view, on, address, ready in _cases(size):
            await timer.time(f"Console: {view}", on, partial(_show, visit, address, ready), leave)


async def _show(visit: Visit, address: str, ready: str, _: str) -> None:
    failure = await visit.page.evaluate(_SHOW, [address, ready])
    assert not failure, f"{address}: {failure}"
