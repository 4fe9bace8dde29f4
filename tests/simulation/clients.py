"""The workload: callers who use every feature, and who like to act at the worst moment."""

import asyncio
import json
from itertools import count

from tests.simulation.listener import Listener
from wakeline_schemas import events as ev

ASK = {"name": "ask"}  # a client tool
_ACTIONS = {
    **{"produce": 3, "stop": 1, "fork": 1, "revert": 1, "compact": 1, "schedule": 1, "erase": 0.5},
    **{"patch": 1, "replace": 0.7, "repeat": 1.5, "reuse": 0.4, "read": 1, "listen": 1.5},
}
_TASTES = {
    **{"look": 2, "pay": 2, "wire": 2, "later": 1, "ask": 1, "read_output": 1, "schedule": 1},
    **{"spawn_agent": 4, "send_message": 3, "stop_agent": 1, "report_progress": 1},
}
# What a caller may do just as an event is stored, and how likely that is.
_AMBUSHES = {
    "stop at ToolApprovalRequired": 0.15,
    "send at ToolApprovalRequired": 0.15,
    "stop at PromptCompactionStart": 0.2,
    "revert at PromptCompactionStart": 0.2,
    "stop at AgentSpawned": 0.15,
    "erase at AgentSpawned": 0.05,
    "erase at MessageSent": 0.2,
    "send at ToolExecutionStart": 0.1,
    "produce at ToolExecutionStart": 0.05,
}


class Clients:
    def __init__(self, world):
        self._world = world
        self._chance = chance = world.chance
        self._ask = world.api.ask
        self._actions = {"send": 5, **chance.swarm(_ACTIONS)}
        self._ambushes = chance.swarm(_AMBUSHES)
        self._numbers = count(1)
        self._sent = []
        self._tasks = []
        world.model.tastes, world.model.calls_left = chance.swarm(_TASTES), chance.randint(8, 30)

    async def work(self, seconds):
        """Returns after `seconds`, with requests still under way."""
        chance, clock = self._chance, asyncio.get_running_loop().time
        self._world.archive.watchers.append(self._react)
        for _ in range(chance.randint(1, 3)):
            self._start(self._create(), 0)
        while clock() < seconds:
            await asyncio.sleep(chance.span(0.02, 6))
            (action,) = chance.choices(list(self._actions), list(self._actions.values()))
            if living := [each for each in self._world.archive.agents.values() if not each.erased]:
                roots = [each for each in living if each.record.parent is None]
                life = chance.choice(chance.choice((living, roots or living)))
                self._start(getattr(self, f"_{action}")(life), 0)
            else:
                self._start(self._create(), 0)
        self._world.archive.watchers.remove(self._react)

    async def finish(self):
        while self._tasks:
            await self._tasks.pop()

    def _start(self, coroutine, delay_s):
        async def later():
            await asyncio.sleep(delay_s)
            await coroutine

        self._tasks.append(self._world.spawn(later()))

    def _react(self, committed):
        chance, agents = self._chance, self._world.archive.agents
        if (life := agents.get(committed.life.id)) is None:
            return
        for event in committed.stored.commit.events:
            if isinstance(event, ev.ToolApprovalRequired):
                for _ in range(chance.choice((0, 1, 1, 2))):
                    body = {"approved": chance.random() < 0.7}
                    self._answer(life, event, "approval", body, chance.choice((0, 0, 3.95)))
            elif isinstance(event, ev.ToolExecutionStart) and _is_posted(life, event):
                for _ in range(chance.choice((0, 1, 1, 2))):
                    late_s = chance.uniform(6, 12) if chance.strikes("tool: late result") else 0
                    body = {"content": f"Posted {next(self._numbers)}."}
                    self._answer(life, event, "result", body, late_s)
            for ambush, rate in self._ambushes.items():
                action, _, kind = ambush.split()
                if type(event).__name__ == kind and chance.random() < rate:
                    target = agents.get(getattr(event, "to", None), life)
                    self._start(getattr(self, f"_{action}")(target), chance.span(0.001, 1))

    def _answer(self, life, event, what, body, after_s):
        request = self._ask("POST", f"/agents/{life.id}/calls/{event.call}/{what}", body)
        self._start(request, after_s + self._chance.span(0.002, 3))

    def _id(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def _message(self):
        chance, id = self._chance, self._id("m")
        message = {"id": id, "content": f"Text {id}." + " Bla." * chance.choice((0, 0, 0, 300))}
        if chance.random() < 0.04:
            message["content"] += " Long." * chance.choice((1100, 1500))
        if chance.random() < 0.04:
            message["output_schema"] = {"type": "object"}
        return message | chance.choice(({}, {}, {"mode": "queue"}, {"mode": "interject"}))

    def _boundary(self, life):
        kinds = ev.IterationEnd | ev.AgentDone
        ends = [e.seq for e in self._world.archive.line(life) if isinstance(e.event, kinds)]
        return self._chance.choice(ends[-6:] or [0])

    async def _create(self):
        chance, id = self._chance, self._id("a")
        budget = chance.choice(
            ({}, {}, {"credits": chance.span(3, 80)}, {"iterations_per_turn": 3, "hops": 3})
        )
        body = {"id": id, "type": "lead", "tools": [ASK], "budget": budget, "owner": "ann"}
        if (await self._ask("POST", "/agents", body | {"metadata": {"for": "ann"}})).ok:
            await self._send(self._world.archive.agents[id])

    async def _send(self, life, **fields):
        wait = self._chance.choice(("", "", "", "?wait=8"))
        request = f"/agents/{life.id}/messages{wait}", self._message() | fields
        if (await self._ask("POST", *request)).ok:
            self._sent.append(request)

    async def _repeat(self, life):
        if self._sent:
            await self._ask("POST", *self._chance.choice(self._sent))

    async def _reuse(self, life):
        if self._sent:
            path, body = self._chance.choice(self._sent)
            await self._ask("POST", path, body | {"content": "Something else."})

    async def _replace(self, life):
        if said := life.events(ev.UserMessage):
            await self._send(life, replaces=self._chance.choice(said[-3:]).event.message_id)

    async def _produce(self, life):
        chance = self._chance
        agent = life.id if chance.random() < 0.9 else self._id("k")
        for _ in range(chance.choice((1, 1, 3))):
            body = self._message() | {"agent_type": "lead", "owner": "ann"}
            body |= chance.choice(({}, {}, {"sender": "crm"}, {"id": None}))
            value = b"{" if chance.random() < 0.05 else json.dumps(body).encode()
            step = chance.note(f"produces {value[:100]} for {agent}")
            self._world.seen.records.append((step, self._world.bus.produce(agent.encode(), value)))

    async def _stop(self, life):
        await self._ask("POST", f"/agents/{life.id}/stop")

    async def _compact(self, life):
        await self._ask("POST", f"/agents/{life.id}/compact")

    async def _revert(self, life):
        await self._ask("POST", f"/agents/{life.id}/revert", {"to": self._boundary(life)})

    async def _fork(self, life):
        body = {"id": self._id("f"), "content": "Go another way."}
        body |= self._chance.choice(({}, {"at": self._boundary(life)}))
        await self._ask("POST", f"/agents/{life.id}/forks", body)

    async def _erase(self, life):
        chance = self._chance
        if chance.random() < 0.5:
            self._start(self._fork(life), chance.span(0.001, 0.1))
            await asyncio.sleep(chance.span(0.001, 0.1))
        await self._ask("DELETE", f"/agents/{life.id}" + chance.choice(("", "?cascade=true")))

    async def _schedule(self, life):
        chance = self._chance
        when = chance.choice(({"after": chance.span(1, 90)}, {"every": 12}, {"cron": "* * * * *"}))
        path = f"/agents/{life.id}/schedules/{chance.choice('xy')}"
        await self._ask("PUT", path, {"content": "It is time."} | when)

    async def _patch(self, life):
        changes = [
            {"model": self._chance.choice(("main", "spare"))},
            {"instructions": self._id("Rule ")},
            {"metadata": {"note": self._id("n")}},
        ]
        await self._ask("PATCH", f"/agents/{life.id}", self._chance.choice(changes))

    async def _read(self, life):
        agent, after = f"/agents/{life.id}", max(0, life.control.seq - 20)
        paths = "/calls", "/agents", f"{agent}/events?after={after}", f"{agent}/transcript"
        await self._ask("GET", self._chance.choice((*paths, f"{agent}/prompt")))

    async def _listen(self, life):
        if len(self._world.seen.listeners) < 3:
            self._world.spawn(Listener(self._world, life.id).listen())


def _is_posted(life, start):
    call = next(e.event for e in life.events(ev.ToolCall)[::-1] if e.event.call == start.call)
    return call.name in ("later", "ask")
