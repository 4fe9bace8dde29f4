"""A model that notes each prompt, and calls whatever tools it is offered until it tires."""

import asyncio
import json
import re
from typing import NamedTuple

from tests.simulation.loop import PROCESS
from wakeline_infra import logs
from wakeline_infra.models.error import ModelError
from wakeline_schemas.entries import ToolResults
from wakeline_schemas.values import TOO_LONG, Usage

_REFUSALS = {
    "model: refuse the request": {"code": "model_error"},
    "model: say that the prompt is too long": {"code": TOO_LONG},
}


class Asked(NamedTuple):
    step: int
    agent: str
    hash: str
    body: bytes
    entries: list


class FaultyModel:
    """A message that is a JSON list of names and arguments is a script: it makes those calls."""

    def __init__(self, world):
        self._world = world
        self._chance = world.chance
        self.calls_left = 0
        self.tastes = {}  # how much it likes each tool

    async def reply(self, prompt, reply):
        chance, agent = self._chance, logs.AGENT.get().agent
        step = chance.note(f"asks the model for {agent}: {prompt.hash()}")
        asked = Asked(step, agent, prompt.hash(), prompt.body(), list(prompt.entries))
        self._world.seen.prompts.append(asked)
        await asyncio.sleep(chance.span(0.01, 1))
        if chance.strikes("model: rate limit"):
            raise ModelError("Slow down.", retryable=True, retry_after_s=chance.span(0.1, 40))
        for fault, how in _REFUSALS.items():
            if chance.strikes(fault):
                raise ModelError("No.", **how)
        reply.usage = Usage(input=prompt.size_bytes // 4, output=step % 50 + 1)
        if chance.random() < 0.3:
            reply.think("Hm.")
        for word in ("Reply ", f"{step}."):
            reply.say(word)
            await asyncio.sleep(chance.span(0.01, 0.7))
        if chance.strikes("node: die as the model replies"):
            self._world.cluster.kill(PROCESS.get())
            await asyncio.Event().wait()
        script = _script(prompt)
        for name, arguments in script or self._whims(agent, prompt):
            text = json.dumps(arguments)
            if chance.strikes("model: bad arguments"):
                text = chance.choice((text[:-1], '{"seconds": "x"}', "[]"))
            reply.call(name, id="call_1" if script or chance.random() < 0.5 else None).append(text)
        if chance.strikes("model: cut the stream"):
            raise ModelError("The stream was cut.", retryable=True)
        if chance.strikes("model: hang"):
            await asyncio.Event().wait()
        if chance.strikes("model: reach the output limit"):
            reply.finish = "length"

    def _whims(self, agent, prompt):
        chance = self._chance
        names = [tool.name for tool in prompt.setup.tools if tool.name in self.tastes]
        if not names or self.calls_left <= 0 or chance.random() < 0.35:
            return []
        weights = [self.tastes[name] for name in names]
        chosen = chance.choices(names, weights, k=chance.choice((1, 1, 2, 3)))
        self.calls_left -= len(chosen)
        return [(name, self._arguments(name, agent, prompt)) for name in chosen]

    def _arguments(self, name, agent, prompt):
        chance, agents = self._chance, self._world.archive.agents
        children = [id for id, each in agents.items() if each.record.parent == agent]
        match name:
            case "spawn_agent":
                return {"type": "helper", "content": "Help.", "fork": chance.random() < 0.3}
            case "send_message":
                to = chance.choice([*children, *children, *agents])
                return {"agent": to, "content": "Please."}
            case "stop_agent":
                return {"agent": chance.choice(children or [agent])}
            case "report_progress":
                return {"content": "Going well."}
            case "schedule":
                return {"name": "own", "content": "Wake up.", "after": chance.span(0.5, 60)}
            case "read_output":
                blobs = re.findall(r"blob \\\"(\w{64})", prompt.body().decode())
                return {"blob": chance.choice(blobs or ["0" * 64])}
        return {}


def _script(prompt):
    last = prompt.entries[-1]
    if isinstance(last, ToolResults) or not prompt.setup.tools:
        return None
    text = last.text.rpartition("\n")[2]
    return json.loads(text) if text.startswith('[["') else None
