"""Where a benchmark runs: real processes, with every setting at its default but the replicas."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from local.ports import is_listening
from local.servers import Cassandra, Kafka, running
from tests.bench.scale.driver import Driver
from tests.rig.config import Config
from tests.rig.deployment import Cluster, Embedded

Servers = tuple[Kafka, Cassandra]

_WITHOUT_TEST_SETTINGS: Config = {"kafka": {"partitions": None, "options": None}}


def already_running() -> bool:
    return os.environ.get("WAKELINE_TEST_SERVERS") == "running"


@contextmanager
def servers(folder: Path, needed: bool) -> Iterator[Servers | None]:
    if not needed:
        yield None
    elif already_running():
        pair = Kafka(folder, 9092), Cassandra(folder, 9042)
        for each in pair:
            if not is_listening(each.port):
                sys.exit(f"{each.name} is not on port {each.port}. Run `python -m local servers`.")
        yield pair
    else:
        pair = Kafka(folder / "kafka"), Cassandra(folder / "cassandra", tuned=True)
        with running(*pair):
            yield pair


@dataclass(frozen=True)
class Stage:
    folder: Path
    servers: Servers | None  # None: the embedded service

    @asynccontextmanager
    async def deployed(
        self, config: Config, workers: int = 1, env: Mapping[str, str] | None = None
    ) -> AsyncIterator[Driver]:
        """A cluster has one API node. What the nodes logged is shown if the benchmark fails."""
        shutil.copy(Path(__file__).with_name("cheap.py"), self.folder)
        if self.servers is None:
            deployment = Embedded(self.folder, config, env)
        else:
            config = config | _WITHOUT_TEST_SETTINGS
            deployment = Cluster(self.folder, config, *self.servers, env, apis=1, workers=workers)
        # A connection is let go before the server would close it, so no request meets a dead one.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
        session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        async with session as http, deployment:
            try:
                yield Driver(deployment, http)
            except Exception:
                for node in deployment.nodes:
                    print(node.new_output()[-4000:], file=sys.stderr)
                raise
