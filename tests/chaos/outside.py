"""The agent types of the load, and the model and the tools that they call.

The model keeps no state, so any worker may ask it anything again: a word in brackets in the last
message says which tools to call. Each call gets a ticket that no other has, as its id and in its
arguments, so the tools can tell a repeat without trusting Wakeline's idempotency key.
"""

import asyncio
from itertools import count
from random import Random

from tests.rig.config import merged, variant
from tests.rig.mock_model import PROVIDERS, Request, Step, calls, says, sleeps, thinks
from tests.rig.mock_tools import Received

TOOLS = ["search", "charge", "refund"]
REPEATABLE = "search"
NEEDS_APPROVAL = "refund"
TYPES = [f"lead-{provider}" for provider in PROVIDERS]
TASKS = [
    "Hello.",
    "[search]",
    "[charge]",
    "[search] [charge]",
    "[refund] [search]",
    "[spawn_agent]",
    "[spawn_agent] [charge]",
]

_LEAD = {"tools": [*TOOLS, "spawn_agent"], "subagents": ["aide"]}
CONFIG = merged(
    {"tools": {NEEDS_APPROVAL: {"kind": "http", "approval": True}}},
    variant("aide", agent={"tools": TOOLS}),
    *(variant(f"lead-{provider}", provider, agent=_LEAD) for provider in PROVIDERS),
)

# Long enough that most faults find a reply or a tool in flight.
_LONGEST_REPLY_S = 0.4
_LONGEST_TOOL_S = 1.0


def receipt(ticket: str) -> str:
    return f"Receipt for {ticket}."


class Outside:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._tickets = count()

    async def reply(self, request: Request) -> list[Step]:
        pause = sleeps(self._random.uniform(0, _LONGEST_REPLY_S))
        asked = request.last.text if request.last.kind == "user" else ""
        wanted = [name for name in request.tools if f"[{name}]" in asked]
        if not wanted:
            return [says("That is "), pause, says(f"answer {next(self._tickets)}.")]
        return [thinks("That takes a tool."), says("One moment."), pause, *map(self._call, wanted)]

    async def tool(self, request: Received) -> str:
        await asyncio.sleep(self._random.uniform(0, _LONGEST_TOOL_S))
        return receipt(request.json["arguments"]["q"])

    def _call(self, name: str) -> Step:
        ticket = f"ticket_{next(self._tickets)}"
        if name != "spawn_agent":
            return calls(name, {"q": ticket}, ticket)
        task, fork = f"[{self._random.choice(TOOLS)}]", self._random.random() < 0.3
        return calls(name, {"type": "aide", "content": task, "fork": fork}, ticket)
