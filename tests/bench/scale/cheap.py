"""Models and tools that cost next to nothing. A deployment gets a copy beside its configuration."""

import asyncio
import json
import os
import time
from typing import Any

import wakeline


class Obedient:
    """A user's message is its orders, as JSON. With none, it only answers.

    `pause_s`: every reply takes this long.
    `tokens`: the first reply reports this many input tokens.
    `tool`, `calls`, `arguments`: call that tool so many times at once, and then answer.
    `steps`: call `step` in that many iterations, and then answer.
    """

    async def reply(self, prompt: wakeline.Prompt, reply: wakeline.Reply) -> None:
        began, orders = time.monotonic(), _orders(prompt)
        if pause_s := orders.get("pause_s", 0):
            await asyncio.sleep(pause_s)
        if tokens := orders.get("tokens"):
            reply.usage = wakeline.Usage(input=tokens)
        if "tool" in orders:
            for _ in range(orders.get("calls", 1)):
                reply.call(orders["tool"], orders.get("arguments", {}))
        elif steps := orders.get("steps"):
            # The next orders ride in the call, where a compaction leaves them and a log shows them.
            next_orders = {
                "steps": steps - 1,
                "pause_s": pause_s,
                "pid": os.getpid(),
                "gap_ms": round((began - orders.get("ended", began)) * 1000, 2),
                "ended": round(time.monotonic(), 5),
            }
            reply.call("step", {"orders": next_orders})
        else:
            reply.say("Done.")


def _orders(prompt: wakeline.Prompt) -> dict[str, Any]:
    if isinstance(last := prompt.entries[-1], wakeline.ToolResults):
        return prompt.entries[-2].calls[0].arguments.get("orders", {})
    return json.loads(last.text) if last.text.startswith("{") else {}


class Summarizer:
    async def reply(self, prompt: wakeline.Prompt, reply: wakeline.Reply) -> None:
        await asyncio.sleep(prompt.setup.options.get("pause_s", 0))
        reply.say("Tools were called, and each did nothing.")


@wakeline.tool
async def nothing() -> str:
    """Do nothing."""
    return "ok"


@wakeline.tool
async def step(orders: dict[str, Any]) -> str:
    """Add a little to the conversation."""
    return "word " * 20


obedient = Obedient()
summarizer = Summarizer()
