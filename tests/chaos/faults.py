"""The faults. Each ends before it returns, and touches only processes that the run started."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from random import Random

from local.errors import SetupError
from local.ports import free_port
from local.process import run
from local.servers.server import Server
from tests.chaos.outside import TYPES
from tests.chaos.stages import OnSmallDisk, Replicated, revive
from tests.rig.deployment import DeployedNode
from tests.rig.world import World
from wakeline_schemas.settings import FleetSettings

Fault = Callable[[], Awaitable[None]]
Lane = dict[str, Fault]  # by name; one after another
Act = list[Lane]  # side by side

_BLOB_BYTES = 2**20
_MOST_BLOBS = 100


class Faults:
    def __init__(self, world: World, random: Random) -> None:
        self._world = world
        self._stage = world.deployment
        self._random = random
        self._lease_s = self._stage.config["fleet"].get("lease", FleetSettings().lease)

    def round(self) -> list[Act]:
        """Every kind of fault that this deployment can have, once."""
        stage = self._stage
        if isinstance(stage, OnSmallDisk):
            disk = {
                "fill the disk": self._fill_disk,
                "kill -9 on a full disk": partial(self._fill_disk, then_kill=True),
                "start a second process": self._start_second,
            }
            return [[self._on_nodes("the service", stage.nodes) | disk]]
        apis = self._on_nodes("an API node", stage.apis)
        workers = self._on_nodes("a worker", stage.workers)
        lanes = [apis, workers]
        if isinstance(stage, Replicated):
            lanes.append(self._on_servers("a Kafka broker", stage.brokers))
            lanes.append(self._on_servers("a Cassandra node", stage.ring))
        return [lanes, [{"kill -9 everything": self._kill_everything}]]

    async def lull(self) -> None:
        """Or the lanes' faults would always begin together."""
        await asyncio.sleep(self._random.uniform(0, self._lease_s))

    def _on_nodes(self, kind: str, nodes: Sequence[DeployedNode]) -> Lane:
        async def kill() -> None:
            await (node := self._random.choice(nodes)).kill()
            await self._outage()
            await revive(node)

        async def freeze() -> None:
            with self._random.choice(nodes).process.frozen():
                await self._outage()

        return {f"kill -9 {kind}": kill, f"SIGSTOP {kind}": freeze}

    def _on_servers(self, kind: str, servers: Sequence[Server]) -> Lane:
        async def kill() -> None:
            (server := self._random.choice(servers)).kill()
            await self._outage()
            server.launch()
            await asyncio.to_thread(server.wait_until_ready)

        async def freeze() -> None:
            with self._random.choice(servers).frozen():
                await self._outage()

        return {f"kill -9 {kind}": kill, f"SIGSTOP {kind}": freeze}

    async def _outage(self) -> None:
        """Most outlast the group's session and the lease, so that another worker takes over."""
        short = self._random.random() < 0.3
        await asyncio.sleep(self._lease_s * self._random.uniform(*(0, 1) if short else (2, 3)))

    async def _kill_everything(self) -> None:
        stage = self._stage
        servers = stage.servers if isinstance(stage, Replicated) else []
        for process in [*servers, *(node.process for node in stage.nodes)]:
            process.kill()
        if servers:
            await stage.start_servers()
        await asyncio.gather(*map(revive, stage.nodes))

    async def _fill_disk(self, then_kill: bool = False) -> None:
        api, (service,) = self._world.api, self._stage.nodes
        filler = (await api.post("/v1/agents", {"type": TYPES[0]})).expect(201)
        path, kept = f"/v1/agents/{filler['id']}", {}
        with self._stage.full():
            # SQLite's files have room inside them, which these use up.
            for _ in range(_MOST_BLOBS):
                answer = await api.post(f"{path}/blobs", data := os.urandom(_BLOB_BYTES))
                if answer.status != 201:
                    break
                kept[answer.json["blob"]] = data
            assert answer.status == 503, f"A full disk got the answer {answer.status}."
            assert "disk is full" in answer.json["detail"], f"It is unclear: {answer.json}"
            await self._outage()
            (await api.get(path)).expect(200)
            if then_kill:
                await service.kill()
        if then_kill:
            await service.start()
        for blob, data in kept.items():
            assert (await api.get(f"{path}/blobs/{blob}")).body == data, f"{blob} is lost."
        (await api.request("DELETE", path)).expect(202)

    async def _start_second(self) -> None:
        command = self._stage.wakeline("serve", "--port", str(free_port()))
        try:
            said = await asyncio.to_thread(run, "It", command, env=self._stage.env, timeout_s=60)
        except SetupError as error:
            said = str(error)
        refused = "exited with status" in said and "Another Wakeline process is using" in said
        assert refused, f"A second process on the data folder was not refused. {said}"
