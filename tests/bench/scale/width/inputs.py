"""The inputs, each built through the public interfaces.

| Size | What has it |
|---|---|
| `events` | The agent `long`, which is compacted every 1,000 |
| `agents` | The `crowd` |
| `charges` | The newest of the crowd, one each. One in ten of those waits for an approval |
| `forks` | The agent `deep`, at the end of a chain from `root`. Each link took a turn |
| `tools` | The type `tooled`, and the agent of that name |
| `bytes` | A message to the agent `heavy`, and its blob |
| `files` | The template `wide`, and the project of that name in the workspace `main` |
| `items` | Schedules and waiting calls of `busy`; workspaces; projects and knowledge of `main` |
"""

import asyncio
import random
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from tests.bench.report import progress
from tests.bench.scale import flat
from tests.bench.scale.driver import Driver, for_each, names
from tests.bench.scale.settings import MODEL, NOTHING
from tests.rig.config import Config, merged
from tests.rig.waiting import eventually

Size = dict[str, int]

SMALL: Size = {
    **{"events": 1000, "agents": 100, "charges": 100, "forks": 2, "tools": 1},
    **{"bytes": 5000, "files": 10, "items": 2},
}
_LARGE: Size = {
    **{"events": 1_000_000, "agents": 100_000, "charges": 10_000, "forks": 200, "tools": 100},
    # An agent may have 100 schedules, and a workspace 100 knowledge files. One more is timed.
    **{"bytes": 5_000_000, "files": 10_000, "items": 90},
}
ROOT_BLOB = b"Uploaded to the first of the chain."
FAR_OFF = {"content": "Wake up.", "after": 30 * 86400}
WORKSPACE = "/v1/workspaces/main"
FILE = "folder-0/file-0.txt"


def scaled(scale: float) -> Size:
    return {name: max(SMALL[name], round(large * scale)) for name, large in _LARGE.items()}


@cache
def text(size_bytes: int) -> str:
    """Words that compress about as prose does."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]
    return " ".join(rng.choices(words, k=size_bytes // 3))[:size_bytes]


def config(folder: Path, size: Size) -> Config:
    for number in range(size["files"]):
        file = folder / "wide" / f"folder-{number // 100}" / f"file-{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number} {text(1000)}\n")
    (folder / "narrow").mkdir()
    (folder / "narrow" / "README.md").write_text("A small project.\n")
    tools = names("tool", size["tools"])
    own = {
        "models": {"roomy": MODEL | {"price": {"input": 3, "output": 15}}},
        "tools": {"approval": NOTHING | {"approval": True}, "result": {"kind": "client"}},
        "agents": {
            "plain": {"model": "roomy", "tools": ["approval", "result"]},
            "tooled": {"model": "roomy", "tools": tools},
        },
        "chats": {"builder_model": "roomy"},
        "templates": {name: {"folder": str(folder / name)} for name in ("wide", "narrow")},
    }
    return merged(flat.CONFIG, own, {"tools": dict.fromkeys(tools, NOTHING)})


async def build(driver: Driver, size: Size) -> None:
    progress("Building the quick inputs")
    await _chain(driver, size["forks"])
    await _chats(driver, size["items"])
    await driver.spawn("tooled", "tooled")
    await driver.turn("tooled", tool="tool-0")
    await driver.spawn("heavy", "plain")
    await driver.ask("heavy", text(size["bytes"]))
    (await driver.api.post("/v1/agents/heavy/blobs", text(size["bytes"]).encode())).expect(201)
    await _crowd(driver, size["agents"], size["charges"])
    await driver.spawn("long", "flat")
    await flat.grow(driver, "long", size["events"] // flat.CYCLE_EVENTS)
    await make_wait(driver, "busy", "approval", size["items"])
    for name in names("schedule", size["items"]):
        (await driver.api.request("PUT", f"/v1/agents/busy/schedules/{name}", FAR_OFF)).expect(200)


async def make_wait(driver: Driver, agent: str, tool: str, calls: int) -> str:
    """Spawns an agent that waits for so many calls, and returns the id of one."""
    await driver.spawn(agent, "plain")
    await driver.send(agent, tool=tool, calls=calls)

    async def waiting() -> list[dict] | None:
        found = await driver.api.items(f"/v1/agents/{agent}/calls")
        return found if len(found) == calls else None

    return (await eventually(waiting))[0]["id"]


async def _crowd(driver: Driver, agents: int, count: int) -> None:
    """A turn costs far more than a spawn, so only the newest `count` take one."""
    crowd = names("crowd", agents)[::-1]
    await for_each(crowd, partial(driver.spawn, type="plain"), "Spawning")
    charged, waiting = crowd[-count:], crowd[-count::10]
    turns, iterations = "wakeline_turns_total", "wakeline_iterations_total"
    earlier = {name: int(await driver.deployment.metric(name)) for name in (turns, iterations)}
    await for_each(charged, partial(driver.send, tokens=100))
    await driver.count_up(earlier[turns] + count, turns)
    await for_each(waiting, partial(driver.send, tool="approval"))
    await driver.count_up(earlier[iterations] + count + len(waiting), iterations)

    async def all_charged() -> bool:
        await asyncio.sleep(count / 20_000)  # this read is slow, and holds the charges up
        return (await driver.api.read("/v1/usage"))["items"][0]["input"] == 100 * count

    await eventually(all_charged, 180)


async def _chain(driver: Driver, forks: int) -> None:
    body = {"id": "root", "type": "plain", "instructions": "Be brief."}
    (await driver.api.post("/v1/agents", body)).expect(201)
    (await driver.api.post("/v1/agents/root/blobs", ROOT_BLOB)).expect(201)
    for source, fork in pairwise(["root", *names("link", forks - 1), "deep"]):
        await driver.turn(source)
        (await driver.api.post(f"/v1/agents/{source}/forks", {"id": fork})).expect(201)
    await driver.turn("deep")


async def _chats(driver: Driver, items: int) -> None:
    api = driver.api
    for id in ["main", *names("workspace", items - 1)]:
        (await api.post("/v1/workspaces", {"id": id, "name": id})).expect(201)
    for id in ["wide", *names("project", items - 1)]:
        body = {"id": id, "name": id, "template": "wide" if id == "wide" else "narrow"}
        (await api.post(f"{WORKSPACE}/projects", body)).expect(201)
    for owner in (WORKSPACE, f"{WORKSPACE}/projects/project-0"):
        for name in names("note", items):
            (await api.request("PUT", f"{owner}/knowledge/{name}", text(1000))).expect(200)
