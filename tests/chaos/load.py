"""A few clients, each of which holds one conversation after another and notes what it is told.

A client waits for its answers before it goes on, which bounds the load however slow the machine.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count, cycle
from random import Random

from tests.chaos.caller import Caller
from tests.chaos.evidence import Evidence, Seen, Sent
from tests.chaos.outside import TASKS, TYPES
from tests.rig.stream import View

_POLL_S = 0.3
_WAIT_S = 4


class Load:
    def __init__(
        self, caller: Caller, evidence: Evidence, random: Random, counts: Counter[str]
    ) -> None:
        self._caller = caller
        self._evidence = evidence
        self._random = random
        self._counts = counts
        self._numbers = count()
        # In turn, not by chance, so that even a short run has them all.
        self._tasks = cycle(random.sample(TASKS, len(TASKS)))
        self._channels = cycle(caller.channels)
        self._verdicts = cycle([True, False, True])
        self._plots = cycle([self._erase, self._fork, self._compact, self._stop, self._interject])
        self.ending = False

    async def converse(self) -> None:
        """Returns once `ending` is set and its last conversation is over."""
        while not self.ending:
            agent = Seen(f"a{next(self._numbers)}")
            body = {"id": agent.id, "type": self._random.choice(TYPES)}
            (await self._caller.request("POST", "/v1/agents", body)).expect(201)
            plot = next(self._plots)
            async with self._watching(agent):
                await self._answers(agent, await self._send(agent))
                if plot != self._erase:
                    await plot(agent)
            if plot == self._erase:
                await plot(agent)

    async def decide(self) -> None:
        """Approves or denies every call that waits, until it is cancelled."""
        verdicts = {}
        while True:
            for call in (await self._caller.request("GET", "/v1/calls")).expect(200)["items"]:
                if call["id"] not in verdicts:
                    verdicts[call["id"]] = next(self._verdicts)
                if approved := verdicts[call["id"]]:
                    self._evidence.approved.add(call["id"])
                path = f"/v1/agents/{call['agent']}/calls/{call['id']}/approval"
                answer = await self._caller.request("POST", path, {"approved": approved})
                answer.expect(202, 404, 409)  # an erasure or a stop may have come first
            await asyncio.sleep(_POLL_S)

    async def _interject(self, agent: Seen) -> None:
        await self._answers(agent, *[await self._send(agent) for _ in range(4)])

    async def _stop(self, agent: Seen) -> None:
        await self._send(agent, "[spawn_agent] [charge]")
        await self._dawdle()
        agent.stopped = True
        await self._post(agent, "stop", 202)
        self._counts["stops"] += 1
        await self._answers(agent, await self._send(agent))

    async def _compact(self, agent: Seen) -> None:
        await self._post(agent, "compact", 202)
        await self._answers(agent, await self._send(agent), await self._send(agent))

    async def _fork(self, source: Seen) -> None:
        running = await self._send(source)
        fork = Seen(f"{source.id}-fork", source.id)
        await self._post(source, "forks", 201, {"id": fork.id})
        async with self._watching(fork):
            await self._answers(fork, await self._send(fork))
        await self._answers(source, running)

    async def _erase(self, agent: Seen) -> None:
        await self._send(agent, "[spawn_agent] [charge]")
        await self._dawdle()
        # 404: an attempt that got no answer had done it.
        (await self._caller.request("DELETE", f"/v1/agents/{agent.id}")).expect(202, 404)
        agent.erased = True
        if "kafka" in self._caller.channels:
            await self._caller.produce(agent.id, content="Come back.", agent_type=TYPES[0])

    async def _send(self, agent: Seen, task: str | None = None) -> Sent:
        mode = self._random.choice(["interject", "queue"])
        sent = Sent(
            f"m{next(self._numbers)}", task or next(self._tasks), mode, next(self._channels)
        )
        body = {"id": sent.id, "content": sent.content, "mode": mode}
        if sent.channel == "kafka":
            await self._caller.produce(agent.id, **body)
        else:
            await self._post(agent, "messages", 202, body)
        agent.sent.append(sent)
        self._counts[f"messages over {sent.channel}"] += 1
        return sent

    async def _answers(self, agent: Seen, *messages: Sent) -> None:
        for sent in messages:
            path = f"/v1/agents/{agent.id}/messages/{sent.id}"
            on_its_way = [404] if sent.channel == "kafka" else []
            while (answer := await self._caller.request("GET", path, wait=_WAIT_S)).status != 200:
                answer.expect(202, *on_its_way)
                await asyncio.sleep(_POLL_S)
            sent.result = answer.json["result"]
            self._counts["answers"] += 1

    @asynccontextmanager
    async def _watching(self, agent: Seen) -> AsyncIterator[None]:
        """On the way out, the stream must reach what is stored."""
        view = View()
        agent.streamed = view.events
        self._evidence.seen[agent.id] = agent
        async with asyncio.TaskGroup() as group:
            following = group.create_task(self._caller.follow(agent.id, view))
            yield
            stored = (await self._caller.request("GET", f"/v1/agents/{agent.id}")).expect(200)
            while view.seq < stored["seq"]:
                await asyncio.sleep(_POLL_S)
            following.cancel()

    async def _post(self, agent: Seen, part: str, status: int, body: dict | None = None) -> None:
        (await self._caller.request("POST", f"/v1/agents/{agent.id}/{part}", body)).expect(status)

    async def _dawdle(self) -> None:
        await asyncio.sleep(self._random.uniform(0, 1))
