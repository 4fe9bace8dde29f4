"""What a new fixture holds. Add to it freely, but keep the ids: the tests of old ones use them."""

import asyncio
from datetime import UTC, datetime

from tests.e2e.chats.places import directs, workspace, writes
from tests.e2e.teams import TEAMS, one_credit_a_call, spawns
from tests.e2e.trajectories.stories import Summarizer, ask_to_compact, erase, fork, revert, upload
from tests.rig.config import BASE, merged
from tests.rig.mock_model import PROVIDERS, calls, fails, hangs, redacted, says, thinks
from tests.rig.mock_model_files import png
from tests.rig.waiting import eventually
from tests.rig.world import World
from tests.stored.answers import BUSY, RESTING

CONFIG = merged(BASE, TEAMS, {"fleet": None, "chats": {"builder_model": "anthropic"}})

_YEAR_S = 365 * 86_400
_SCHEMA = {"type": "object", "required": ["total"]}


async def tell(world: World) -> list[str]:
    """Returns the paths worth asking for that no list of agents leads to."""
    one_credit_a_call(world)
    await _a_crash(world)
    chapters = (_providers, _content, _history, _erasure, _waiting, _team, _credits, _schedules)
    paths = [path for chapter in chapters for path in await chapter(world) or []]
    paths += await _chats(world)
    await _work_in_flight(world)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return [*paths, f"/v1/usage?to={now}&group_by=owner,type,model,agent"]


async def _agent(world, id, type="anthropic", replies=(), owner=RESTING, **fields):
    return await world.agent(type, replies, id=id, owner=owner, **fields)


async def _a_crash(world):
    agent = await _agent(world, "taken-over", replies=[[says("Half"), hangs()]])
    message = await agent.send("Go.")
    await eventually(lambda: agent.requests)
    await world.deployment.kill()
    await world.deployment.start()
    await agent.result(message)


async def _providers(world):
    for provider in PROVIDERS:
        work = [thinks("Hm."), redacted(), calls("search", {"q": "blå"}), calls("charge")]
        replies = [[fails(500)], work, [calls("search", "{cut")], [says("Voilà.")]]
        agent = await _agent(world, provider, provider, replies, metadata={"order": 7})
        await agent.ask("Find it.", id="m1")
    await (await _agent(world, "python", "python")).ask("Add 2 and 3")


async def _content(world):
    replies = [[calls("search")], [says("Long.")], [says("Three.")], [says('{"total": 3}')]]
    agent = await _agent(world, "content", replies=replies)
    world.tool("search").answers("found " * 20_000)
    picture = await upload(world, agent, png(), "image/png")
    await agent.ask([{"type": "text", "text": "Look."}, picture])
    world.tool("search").answers("ok")
    await agent.ask("Count.", output_schema=_SCHEMA, mode="queue")
    return [f"{agent.path}/blobs/{picture['blob']}"]


async def _history(world):
    agent, summarizer = await _agent(world, "history"), Summarizer(world, [[fails(400)]])
    await agent.ask(f"{summarizer.marker} Remember blue.")
    kept = (await agent.read())["seq"]
    await agent.ask("Forget this.")
    await revert(world, agent, kept)
    await agent.patch(instructions="Be brief.", metadata={"tier": "gold"})
    for outcome in ("PromptCompactionFailed", "PromptCompactionEnd"):
        await ask_to_compact(world, agent)
        await agent.until(outcome)
    await agent.ask("Go on.", id="m1")
    await agent.ask("Go on, please.", replaces="m1")
    first = await fork(world, agent, id="fork")
    await first.ask("Another way.")
    await (await fork(world, first, id="fork-of-fork", at=kept)).ask("A third way.")


async def _erasure(world):
    agent = await _agent(world, "erased", "paid")
    await agent.ask("A secret.")
    await fork(world, agent, id="erased-fork")
    (await erase(world, agent, cascade="true")).expect(202)
    return [agent.path, f"{agent.path}/events", "/v1/agents/erased-fork"]


async def _waiting(world):
    replies = [[calls("refund", id="c1"), calls("locate", id="c2")]]
    agent = await _agent(world, "decided", "clerk", replies)
    message = await agent.send("Refund it.")
    await agent.calls(2)
    (await agent.decide("c1", by="ada", reason="Fair.")).expect(202)
    (await agent.post_result("c2", {"city": "Oslo"})).expect(202)
    await agent.result(message)
    for reason, tool in (("approval", "refund"), ("result", "locate")):
        agent = await _agent(world, f"awaits-{reason}", "clerk", [[calls(tool, id="c1")]])
        await agent.send("Do it.", id="m1")
        await agent.waits_for(reason)
    return ["/v1/calls"]


async def _team(world):
    quick = world.script([[calls("report_progress", {"content": "Half."})], [says("Found.")]])
    lead = await _agent(world, "lead", "member", [[spawns(quick)]])
    await lead.ask("Delegate.")
    await lead.notices("final", 1)

    async def stops_its_child(request):
        if request.last.text != "Enough.":
            return [says("OK.")]
        return [calls("stop_agent", {"agent": child.id})]

    slow = world.script([[hangs()]])
    boss = await _agent(world, "stopped", "member", [[spawns(slow)]], respond=stops_its_child)
    await boss.ask("Delegate.")
    (child,) = await boss.children(1)
    await eventually(lambda: world.requests(slow))
    await boss.ask("Enough.")
    await boss.notices("final", 1)
    await boss.stop()
    await boss.until("AgentStopped")


async def _credits(world):
    task = world.script([[calls("search")]] * 4)
    root = await _agent(world, "lender", "paid", [[spawns(task, "paid")]], budget={"credits": 3})
    await root.send("Delegate.")
    (child,) = await root.children(1)
    await child.waits_for("budget")
    await root.patch(budget={"credits": 1000})
    await root.notices("final", 1)


async def _schedules(world):
    agent = await _agent(world, "patient")
    for name, after in (("now", 0.01), ("removed", 90 * _YEAR_S), ("far", 90 * _YEAR_S)):
        (await agent.schedule(name, after=after)).expect(200, 201)
    await agent.notices("schedule", 1)
    (await agent.unschedule("removed")).expect(200)
    await agent.until("ScheduleRemoved")
    agent = await _agent(world, "scheduled", owner=BUSY)
    (await agent.schedule("once", after=2 * _YEAR_S)).expect(200, 201)
    (await agent.schedule("yearly", every=_YEAR_S)).expect(200, 201)
    await agent.until("ScheduleSet", 2)


async def _chats(world):
    acme = await workspace(world, [[directs("shop", "Add a note.")]], id="acme", owner=RESTING)
    replies = [[writes("note.txt", "Hej.\n")], [says("Done.")], [writes("other.txt", "Hei.\n")]]
    shop = await acme.project(replies, id="shop", template=None)
    for place in (acme, shop):
        (await place.teach("style.md", f"Be kind in {place.id}.")).expect(200, 201)
    await acme.agent.ask("Change the shop.")
    await acme.agent.notices("final", 1)
    await (await fork(world, shop.agent, id="shop-fork")).ask("Try another.")
    shared = ["", "/knowledge", "/knowledge/style.md"]
    own = ["/files", "/files?agent=shop-fork", "/files/note.txt", "/diff"]
    return [
        "/v1/workspaces",
        *(acme.path + part for part in [*shared, "/projects"]),
        *(shop.path + part for part in [*shared, *own]),
    ]


async def _work_in_flight(world):
    agent = await _agent(world, "mid-reply", replies=[[says("Half"), hangs()]], owner=BUSY)
    await agent.send("Go.", id="m1")
    await eventually(lambda: agent.requests)
    await agent.send("And then this.", id="m2", mode="queue")
    world.tool("charge").answers(lambda _: asyncio.Event().wait())
    charges = len(world.tool("charge").requests)
    agent = await _agent(world, "mid-tool", replies=[[calls("charge", id="c1")]], owner=BUSY)
    await agent.send("Pay.", id="m1")
    await world.tool("charge").started(charges + 1)
