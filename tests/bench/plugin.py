"""The workload's model and tool, as a user would plug them in. `wakeline serve` imports this.

The driver copies it, with the harness's `workload.py`, beside the configuration.
"""

from typing import Any
from weakref import WeakKeyDictionary

import workload

import wakeline

_histories: WeakKeyDictionary[wakeline.Prompt, list[workload.Message]] = WeakKeyDictionary()


def message_of(entry: Any) -> workload.Message:
    if type(entry) is wakeline.ToolResults:
        return {"kind": "tool", "text": entry.results[0].content}
    if type(entry) is wakeline.Assistant:
        return {"kind": "assistant", "text": entry.text}
    iterations, _, text = entry.text.partition(":")
    return {"kind": "user", "text": text, "iterations": int(iterations)}


class NoDelayModel:
    async def reply(self, prompt: wakeline.Prompt, reply: wakeline.Reply) -> None:
        # A prompt's entries only grow, so each is converted to the workload's form once.
        history = _histories.setdefault(prompt, [])
        history += map(message_of, prompt.entries[len(history) :])
        answer = workload.reply_to(history)
        reply.think(answer["thinking"])
        reply.say(answer["text"])
        if call := answer["call"]:
            reply.call(call["name"], {"query": call["arguments"]}, call["id"])


@wakeline.tool
async def lookup(query: str, request: wakeline.ToolRequest, id: str = "") -> str:
    """Look something up."""
    # The streaming model repeats the call's id among the arguments.
    result = await workload.tool({"id": id or request.call, "arguments": query})
    return result["text"]


model = NoDelayModel()
workload.corpus()  # built now, so that no measured turn pays for it
