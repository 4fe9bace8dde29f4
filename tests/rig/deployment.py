"""Real `wakeline` processes: the embedded service, or a cluster on Kafka and Cassandra.

Whatever blocks runs in a thread, because the mocks that the processes call share the test's loop.
"""

import asyncio
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import aiohttp
import msgspec
from prometheus_client.parser import text_string_to_metric_families

from local.node import Node, wakeline
from local.ports import HOST, free_port
from local.process import run
from local.servers import Cassandra, Kafka
from tests.contract.brokers import delete_topics, kafka_settings
from tests.contract.keyspaces import cassandra_settings, drop_keyspace
from tests.rig.config import ENVIRONMENT, Config, as_toml, merged
from tests.rig.waiting import eventually


class DeployedNode:
    """Keeps its port and its log over restarts. A change to `env` counts from the next start."""

    def __init__(self, deployment: "Deployment", role: str, env: Mapping[str, str]) -> None:
        self._deployment = deployment
        self._read_bytes = 0
        self.role = role
        self.env = dict(env)
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.process: Node | None = None

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.running

    async def start(self) -> None:
        home = self._deployment
        self.process = Node(self.role, self.port, home.options, home.folder, home.env | self.env)
        await asyncio.to_thread(self.process.wait_until_ready)

    async def stop(self) -> None:
        if self.process is not None:
            await asyncio.to_thread(self.process.stop)

    async def kill(self) -> None:
        if self.process is not None:
            await asyncio.to_thread(self.process.kill)

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples with these labels. A counter's name ends in `_total`."""
        async with aiohttp.request("GET", f"{self.url}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def new_output(self) -> str:
        """What it has logged since the last call."""
        if self.process is None:
            return ""
        output = self.process.log.read_bytes()[self._read_bytes :]
        self._read_bytes += len(output)
        return output.decode(errors="replace")


class Deployment:
    """Entering starts every node. Leaving kills them, and removes what they stored."""

    def __init__(self, folder: Path, config: Config, env: Mapping[str, str] | None) -> None:
        self.folder = folder
        self.env = ENVIRONMENT | dict(env or {})
        self.options = ["--config", str(folder / "wakeline.toml"), "--data", str(folder / "data")]
        self.nodes: list[DeployedNode] = []
        shutil.copy(Path(__file__).with_name("plugins.py"), folder)
        self.configure(config)

    async def __aenter__(self) -> Self:
        try:
            await self._prepare()
            await self.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.kill()

    @property
    def apis(self) -> list[DeployedNode]:
        return [node for node in self.nodes if node.role in ("serve", "api")]

    @property
    def workers(self) -> list[DeployedNode]:
        return [node for node in self.nodes if node.role in ("serve", "worker")]

    def configure(self, config: Config) -> None:
        """Replace the file. Each node reads it at its next start."""
        self.config = config
        (self.folder / "wakeline.toml").write_text(as_toml(self.config))

    async def start(self) -> None:
        """Start every node that is not running."""
        await asyncio.gather(*(node.start() for node in self.nodes if not node.running))
        await self.balanced()

    async def stop(self) -> None:
        await asyncio.gather(*(node.stop() for node in self.nodes))

    async def kill(self) -> None:
        await asyncio.gather(*(node.kill() for node in self.nodes))

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def balanced(self) -> None:
        """Wait until the running workers have shared out the shards."""

    async def metric(self, name: str, **labels: str) -> float:
        """The sum over the running nodes."""
        return sum([await node.metric(name, **labels) for node in self.nodes if node.running])

    async def command(self, name: str) -> str:
        """The output of a command that takes the configuration. It must exit with 0."""
        command = wakeline(name, *self.options)
        return await asyncio.to_thread(run, f"wakeline {name}", command, env=self.env)

    async def check(self) -> str:
        return await self.command("check")

    async def _prepare(self) -> None:
        pass


class Embedded(Deployment):
    """Its one node is both `apis[0]` and `workers[0]`."""

    def __init__(self, folder: Path, config: Config, env: Mapping[str, str] | None = None) -> None:
        super().__init__(folder, config, env)
        self.nodes.append(DeployedNode(self, "serve", {}))


class Cluster(Deployment):
    """`kafka` and `cassandra` are its settings, with a topic prefix and a keyspace of its own.

    With `[chats]` it has a `sandbox` service too.
    """

    def __init__(
        self,
        folder: Path,
        config: Config,
        kafka: Kafka,
        cassandra: Cassandra,
        env: Mapping[str, str] | None = None,
        apis: int = 2,
        workers: int = 2,
    ) -> None:
        sandbox = DeployedNode(self, "sandbox", {}) if "chats" in config else None
        if sandbox is not None:
            home = {"url": sandbox.url, "repositories": str(folder / "repositories")}
            config = merged({"sandbox": home}, config)
        servers = {"kafka": kafka_settings(kafka), "cassandra": cassandra_settings(cassandra)}
        super().__init__(folder, merged({}, msgspec.to_builtins(servers), config), env)
        self.kafka, self.cassandra = (
            msgspec.convert(self.config[name], type(each)) for name, each in servers.items()
        )
        for role in ["api"] * apis + ["worker"] * workers:
            self.nodes.append(DeployedNode(self, role, {}))
        self.nodes += filter(None, [sandbox])
        self.sandbox = sandbox

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        await asyncio.gather(
            asyncio.to_thread(delete_topics, self.kafka),
            asyncio.to_thread(drop_keyspace, self.cassandra),
        )

    async def add_worker(self, env: Mapping[str, str] | None = None) -> DeployedNode:
        """On return it is ready. It has its share of the shards after `balanced`."""
        self.nodes.append(worker := DeployedNode(self, "worker", env or {}))
        await worker.start()
        return worker

    async def balanced(self) -> None:
        async def shared_out() -> bool:
            owned = [await each.metric("wakeline_shards") for each in self.workers if each.running]
            return not owned or (
                sum(owned) == self.kafka.partitions and max(owned) - min(owned) <= 1
            )

        await eventually(shared_out)

    async def _prepare(self) -> None:
        await self.command("migrate")
