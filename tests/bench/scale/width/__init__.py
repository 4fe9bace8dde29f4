"""Every HTTP route, command, Kafka path and view of the console, on small inputs and large ones.

Each size has a deployment of its own, so that a cost which grows with the whole store shows too.
The inputs are built once, the nodes restart, and everything is timed on them.
"""

import compileall
import sys
from pathlib import Path

from local.bubblewrap import path_with_bubblewrap
from tests.bench.report import progress, table
from tests.bench.scale.stage import Stage
from tests.bench.scale.width import chats, commands, inputs, routes, topics, views
from tests.bench.scale.width.timer import FAILED, Timer, Timing
from tests.rig.api import Json

STORES = ["sqlite", "cassandra"]
SIZES = {"scale": 1.0, "samples": 5, "cap_s": 20}
_HEADING = [
    *("What", "On", "Input, times", "Small, ms", "Large, ms", "Ratio"),
    *("Large, the first, ms", ""),
]


async def measure(stage: Stage, scale: float, samples: int, cap_s: int) -> Json:
    # As an install does. In a checkout, PYTHONDONTWRITEBYTECODE has each command compile them.
    for package in Path(__file__).parents[4].glob("*/wakeline*/"):
        compileall.compile_dir(package, quiet=1)
    sizes = {"small": inputs.SMALL, "large": inputs.scaled(scale)}
    timers = []
    for name, size in sizes.items():
        progress(f"The {name} inputs: {size}")
        (folder := stage.folder / name).mkdir()
        timers.append(await _time_all(Stage(folder, stage.servers), size, samples, cap_s))
    small, large = (timer.timings for timer in timers)
    rows = [_row(*case, small[case], large[case], sizes["large"]) for case in small]
    rows.sort(key=lambda row: row[5], reverse=True)
    failed = sum(row[-1] == FAILED for row in rows)
    return sizes | {"cases": len(rows), "failed": failed, "tables": [table(_HEADING, rows)]}


async def _time_all(stage: Stage, size: inputs.Size, samples: int, cap_s: int) -> Timer:
    config, env = inputs.config(stage.folder, size), {"PATH": path_with_bubblewrap()}
    async with stage.deployed(config, env=env) as driver:
        timer = Timer(driver, samples, cap_s)
        wanted = await routes.documented(driver) | await commands.listed(driver)
        await inputs.build(driver, size)
        await commands.time_maintenance(timer)
        await routes.time_reads(timer, size)
        await views.time_views(timer, size)
        await commands.time_clients(timer)
        if stage.servers is not None:
            await topics.time_topics(timer, size)
        await routes.time_writes(timer, size)  # it ends by reverting the long histories
        await chats.time_chats(timer)
        await routes.time_erasures(timer)  # late, since the worker goes on with them for long
        await commands.time_keys(timer)  # last, since from then on requests need a key
    # The small inputs come first, so this is known before the large ones are built.
    if missed := wanted - {what for what, _ in timer.timings}:
        sys.exit(f"`width` does not time: {', '.join(sorted(missed))}. Add a case for each.")
    return timer


def _row(what: str, on: str, small: Timing, large: Timing, size: inputs.Size) -> list[object]:
    kind = on.partition(",")[0]
    times = round(size[kind] / inputs.SMALL[kind]) if kind in size else 1
    ratio = large.median_ms / small.median_ms
    note = FAILED if FAILED in (small.note, large.note) else large.note or small.note
    return [what, on, times, small.median_ms, large.median_ms, ratio, large.first_ms, note]
