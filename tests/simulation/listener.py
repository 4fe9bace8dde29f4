"""A browser on one agent's stream. It reconnects after the last event that it has."""

import asyncio
import json
from typing import NamedTuple

from tests.simulation.http import Connection


class Heard(NamedTuple):
    step: int
    frame: dict | None  # None: a new connection


class Listener:
    def __init__(self, world, agent):
        self._world = world
        self._chance = world.chance
        self.agent = agent
        self.heard = []
        self.seq = 0
        self.gone = False  # the agent, it was told
        world.seen.listeners.append(self)

    async def listen(self):
        while not self.gone:
            node = await self._world.api.node()
            self.heard.append(Heard(self._chance.note(f"follows {self.agent} {self.seq}"), None))
            path = f"/agents/{self.agent}/stream?after={self.seq}"
            self._connection = Connection(node, "GET", path, on_body=self._take)
            await self._connection.closed.wait()
            self.gone = self._connection.status == 404
            await asyncio.sleep(self._chance.span(0.05, 2))

    async def _take(self, body):
        chance, connection = self._chance, self._connection
        for line in body.splitlines():
            if line.startswith(b"data: "):
                frame = json.loads(line[6:])
                self.seq = frame.get("seq", self.seq)
                step = chance.note(f"streams {self.agent} {frame.get('seq', '')} {frame['type']}")
                self.heard.append(Heard(step, frame))
        if chance.strikes("client: disconnect"):
            connection.close()
        elif chance.strikes("client: stall"):
            await asyncio.sleep(chance.span(0.1, 10))
