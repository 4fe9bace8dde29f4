"""The two deployments that only faults need."""

import asyncio
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from local.errors import SetupError
from local.node import answers_ok, wakeline
from local.process import Child, Command, run
from local.servers import Cassandra, Kafka
from tests.rig.config import Config
from tests.rig.deployment import Cluster, DeployedNode, Deployment, Embedded

PATIENCE_S = 300
_REPLICAS = 3
_DISK_BYTES = 256 * 2**20


class Replicated(Cluster):
    """Three brokers and three Cassandra nodes of its own, and Wakeline's default timeouts."""

    def __init__(self, folder: Path, config: Config) -> None:
        self.brokers = Kafka.replicated(folder, _REPLICAS)
        self.ring = Cassandra.replicated(folder, _REPLICAS)
        self.servers = [*self.ring, *self.brokers]
        kafka = {
            "bootstrap_servers": ",".join(each.bootstrap_servers for each in self.brokers),
            "replicas": _REPLICAS,
            "partitions": 6,
            "options": None,
        }
        cassandra = {"contact_points": [each.host for each in self.ring], "replicas": _REPLICAS}
        config = config | {"kafka": kafka, "cassandra": cassandra, "fleet": {}}
        super().__init__(folder, config, self.brokers[0], self.ring[0], apis=2, workers=3)

    async def __aexit__(self, *_: object) -> None:
        for server in self.servers:
            server.kill()
        await self.kill()

    async def start(self) -> None:
        await asyncio.gather(*map(revive, self.nodes))

    async def start_servers(self) -> None:
        for server in self.servers:
            server.launch()
        for server in self.servers:
            await asyncio.to_thread(server.wait_until_ready)

    async def _prepare(self) -> None:
        await self.start_servers()
        await _insist(super()._prepare)


async def revive(node: DeployedNode) -> None:
    await _insist(node.start, node.kill)


async def _insist(start, give_up=None) -> None:
    """As a supervisor would: a process that finds a server out of reach at its start exits."""
    deadline = asyncio.get_running_loop().time() + PATIENCE_S
    while True:
        try:
            return await start()
        except SetupError as error:
            if asyncio.get_running_loop().time() > deadline:
                raise
            print(f"Trying again: {str(error).splitlines()[-1]}", flush=True)
        if give_up is not None:
            await give_up()
        await asyncio.sleep(1)


class OnSmallDisk(Embedded):
    """Its data is on a tmpfs that only its own processes see. That takes no privilege.

    SQLite resolves links, so it cannot be handed a path through /proc: it enters the namespace.
    """

    def __init__(self, folder: Path, config: Config) -> None:
        super().__init__(folder, config)
        self.nodes = [_EnteringNode(self, "serve", {})]
        data = folder / "data"
        data.mkdir()
        mount = f'mount -t tmpfs -o size={_DISK_BYTES} disk "$0" && echo mounted && exec sleep inf'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, data]
        self._disk = Child("The small disk (unshare)", command, folder / "disk.log")
        self._ballast = Path(f"/proc/{self._disk.pid}/root{data.absolute()}/ballast")

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        self._disk.kill()

    def wakeline(self, name: str, *arguments: str) -> Command:
        enter = ["nsenter", f"--target={self._disk.pid}", "--user", "--mount"]
        return [*enter, "--preserve-credentials", *wakeline(name, *self.options, *arguments)]

    async def command(self, name: str) -> str:
        return await asyncio.to_thread(run, f"wakeline {name}", self.wakeline(name), env=self.env)

    @contextmanager
    def full(self) -> Iterator[None]:
        try:
            with self._ballast.open("wb", buffering=0) as ballast:
                try:
                    while True:
                        os.write(ballast.fileno(), bytes(2**20))
                except OSError as error:
                    assert error.errno == errno.ENOSPC, error
            yield
        finally:
            self._ballast.unlink(missing_ok=True)

    async def _prepare(self) -> None:
        disk = self._disk
        await asyncio.to_thread(disk.wait_until, lambda: "mounted" in disk.output_tail(), 60)


class _EnteringNode(DeployedNode):
    def __init__(self, deployment: Deployment, role: str, env: dict[str, str]) -> None:
        super().__init__(deployment, role, env)
        self._home = deployment

    async def start(self) -> None:
        home = self._home
        command = home.wakeline(self.role, "--port", str(self.port))
        self.process = Child("wakeline serve", command, home.folder / "serve.log", env=home.env)
        await asyncio.to_thread(
            self.process.wait_until, lambda: answers_ok(self.port, "/readyz"), PATIENCE_S
        )
