"""A support desk at work, with something of everything in it. The model's replies are scripted."""

from tests.e2e.teams import always, spawns
from tests.rig.agent import Agent
from tests.rig.config import merged, variant
from tests.rig.mock_model import calls, fails, hangs, says, thinks
from tests.rig.world import World

_PRICE = {"input": 3, "output": 15}
_TOOLS = ["find_order", "refund", "spawn_agent"]
CONFIG = merged(
    {"tools": {"find_order": {"kind": "http"}, "refund": {"kind": "http", "approval": True}}},
    variant(
        "support",
        agent={"instructions": "You help customers.", "tools": _TOOLS, "subagents": ["research"]},
        price=_PRICE,
    ),
    variant("research", "openai", agent={"tools": _TOOLS, "subagents": ["research"]}, price=_PRICE),
    {"models": {"scripted": {"provider": "scripted"}}, "chats": {"builder_model": "scripted"}},
)

_OPTIONS = """Order **4417** left the depot on Monday and has not been scanned since. I can:

1. Send a new kettle, which would arrive on Friday.
2. Refund the `89.00 EUR` that you paid.

Which would you like?"""
_SUMMARY = "The customer's kettle, order 4417, is lost. They were offered another, or a refund."


async def _boundary(agent: Agent) -> int:
    return (await agent.events("AgentDone"))[-1]["seq"]


async def play(world: World) -> None:
    await _refund(world)
    await _inquiry(world)
    await _shop(world)


async def _refund(world: World) -> None:
    world.tool("find_order").answers('{"item": "Kettle", "state": "in transit", "paid": 89.0}')
    replies = [
        [thinks("I need the order's state first."), calls("find_order", {"order": "4417"})],
        [says(_OPTIONS)],
        [says("Done. I have cancelled the order.")],
        [
            thinks("They chose the refund. It is the whole price, so it needs an approval."),
            says("Of course. I am asking for the refund now."),
            calls("refund", {"order": "4417", "amount": 89.0, "reason": "Lost in transit"}),
        ],
    ]
    agent = await world.agent("support", replies, id="ticket-4417", owner="acme")
    await agent.ask("My kettle has not arrived. The order is 4417.")
    offered = await _boundary(agent)
    await agent.ask("Just cancel it.")
    await world.api.post(f"{agent.path}/revert", {"to": offered})
    await agent.until("Revert")
    await world.api.post(f"{agent.path}/forks", {"id": "try-replacement", "at": offered})
    scripts, world.model.respond = world.model.respond, always(says(_SUMMARY))
    await world.api.post(f"{agent.path}/compact")
    await agent.until("PromptCompactionEnd")
    world.model.respond = scripts
    await agent.send("A refund, please.")
    await agent.waits_for("approval")


async def _inquiry(world: World) -> None:
    carrier = world.script([[spawns(world.script([[hangs()]]), "research")], [says("Asked.")]])
    depot = world.script([[says("The depot lost three parcels this week.")]])
    handing_out = [spawns(carrier, "research"), spawns(depot, "research")]
    lead = await world.agent("support", [handing_out], id="lost-parcels", owner="acme")
    await lead.ask("Why are parcels going missing?")
    await (await lead.children(2))[0].children(1)
    broken = await world.agent("support", [[fails(401)]], id="ticket-4420", owner="globex")
    await broken.ask("Where is my invoice?")


async def _shop(world: World) -> None:
    api, home = world.api, "/v1/workspaces/acme"
    chat = world.existing(
        (await api.post("/v1/workspaces", {"id": "acme", "name": "Acme"})).json["agent"]
    )
    await api.post(f"{home}/projects", {"id": "shop", "name": "Shop"})
    await api.request("PUT", f"{home}/knowledge/style.md", "Write British English.")
    await chat.ask('Make the heading "Open late".')
    await chat.ask("Yes.")
    await chat.notices("final", 1)
    await api.post(f"{home}/projects", {"id": "blog", "name": "Blog"})
