"""Pictures of every view: light, dark and narrow. `readme.png` is for docs/images/.

PYTHONPATH=infra .venv/bin/python -m tests.console.screenshots FOLDER
"""

import asyncio
import sys
import tempfile
from functools import partial
from pathlib import Path

from local.bubblewrap import path_with_bubblewrap
from tests.console import scene
from tests.console.browser import NARROW, open_browser, visiting
from tests.rig.deployment import Embedded
from tests.rig.world import open_world

_AGENT, _PROJECT = "agents/ticket-4417", "workspaces/acme/projects/shop"
_VIEWS = {
    "overview": "",
    "agents": "agents",
    "chat": f"{_AGENT}/chat",
    "trajectory": f"{_AGENT}/trajectory?seq=23",
    "prompt": f"{_AGENT}/prompt?at=10",
    "subagents": "agents/lost-parcels/subagents",
    "details": "agents/ticket-4420/details",
    "usage": "usage?by=agent",
    "workspaces": "workspaces",
    "workspace": "workspaces/acme",
    "knowledge": "workspaces/acme/knowledge",
    **{tab: f"{_PROJECT}/{tab}" for tab in ("builder", "files", "diff", "build")},
}
_LOOKS = {"light": {}, "dark": {"color_scheme": "dark"}, "narrow": {"viewport": NARROW}}


async def _take(data: Path, folder: Path) -> None:
    deploy = partial(Embedded, data, env={"PATH": path_with_bubblewrap()})
    async with open_world(deploy, scene.CONFIG) as world, open_browser() as browser:
        await scene.play(world)
        url = world.deployment.apis[0].url
        for look, options in _LOOKS.items():
            async with visiting(browser, url, **options) as visit:
                for name, address in _VIEWS.items():
                    await visit.open(address)
                    await visit.page.screenshot(path=folder / f"{name}-{look}.png")
                await visit.page.goto(f"{url}/docs")
                await visit.drawn()
                await visit.page.screenshot(path=folder / f"reference-{look}.png")
        wide = {"viewport": {"width": 1440, "height": 860}, "device_scale_factor": 1.5}
        async with visiting(browser, url, **wide) as visit:
            await visit.open(f"{_AGENT}/trajectory")
            await visit.page.locator(".row", has_text="refund(").click()
            await visit.page.screenshot(path=folder / "readme.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(_take(Path(scratch), Path(sys.argv[1])))
