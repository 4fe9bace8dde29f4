"""Wakeline as a peer of the benchmark harness: `wakeline` from PATH, spoken to over HTTP.

This runs in the harness's environment, so it imports nothing of Wakeline's. Every setting that
bears on speed or durability has its default, but for the cluster's single replica.
"""

import asyncio
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import streamed
import workload
from servers import HOST, free_ports, listening, process
from workload import Message, Peer

HERE = Path(__file__).resolve().parent
WARM_UP_S = float(os.environ.get("BENCH_WARM_UP_S", "45"))
WARM_UP_AGENTS = 64
WAIT_S = 600
# Which of a scenario's starts of the servers, counted from 0, come before something timed.
TIMED_STARTS = {"throughput": {1}, "long": {1, 2}, "wake": {0}, "streaming": {0}}
# A warm Kafka and Cassandra that `make bench` lends: their ports and pids, and a name to use there.
LENT = json.loads(os.environ.get("BENCH_SERVERS", "null"))

AGENT_SETTINGS = """
[tools.lookup]
kind = "python"
target = "plugin:lookup"

[agents.bench]
model = "bench"
tools = ["lookup"]

[models.bench]
context_window = 2_000_000_000  # the model reads the whole history
"""
NO_DELAY_MODEL = 'provider = "python"\ntarget = "plugin:model"\n'
STREAMING_MODEL = 'provider = "openai-chat"\nname = "workload"\nbase_url = "{url}"\n'
CLUSTER_SETTINGS = """
[kafka]
bootstrap_servers = "{host}:{kafka_port}"
topic_prefix = "{name}"
replicas = 1

[cassandra]
contact_points = ["{host}"]
port = {cassandra_port}
keyspace = "{name}"
replicas = 1
"""


class Client:
    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http
        self._spawned: set[str] = set()
        # A turn's length is fixed in the streaming model. The other reads it from the message.
        self._streaming = workload.MODEL_URL is not None

    async def turn(self, agent: str, message: Message) -> str:
        if agent not in self._spawned:
            # A fork that another process made exists already, and not with this body.
            await self._call("POST", "", {"type": "bench", "id": agent}, tolerated=409)
            self._spawned.add(agent)
        return await self._send(agent, message)

    async def _send(self, agent: str, message: Message) -> str:
        prefix = "" if self._streaming else f"{message['iterations']}:"
        body = {"content": prefix + message["text"]}
        result = (await self._call("POST", f"/{agent}/messages?wait={WAIT_S}", body))["result"]
        if result is None or result["status"] != "completed":
            raise RuntimeError(f"A turn of {agent} did not complete: {result}")
        return result["text"]

    async def history(self, agent: str) -> list[Message]:
        path = f"/{agent}/transcript?limit=10000"
        pages = [await self._call("GET", path)]
        while cursor := pages[-1]["next"]:
            pages.append(await self._call("GET", f"{path}&cursor={cursor}"))
        items = (item for page in reversed(pages) for item in page["items"])
        return [message for item in items for message in self._messages_of(item)]

    async def fork(self, agent: str, child: str) -> None:
        await self._call("POST", f"/{agent}/forks", {"id": child})

    def _messages_of(self, item: dict[str, Any]) -> list[Message]:
        if item["role"] == "user":
            iterations, text = streamed.ITERATIONS, item["content"]
            if not self._streaming:
                iterations, _, text = text.partition(":")
            return [{"kind": "user", "text": text, "iterations": int(iterations)}]
        reply = {"kind": "assistant", "thinking": item["thinking"], "text": item["content"]}
        if not item["calls"]:
            return [reply | {"call": None}]
        (made,) = item["calls"]
        call = {"id": made["call"], "name": made["name"], "arguments": made["arguments"]["query"]}
        result = {"kind": "tool", "call_id": made["call"], "text": made["content"]}
        return [reply | {"call": call}, result]

    async def _call(self, method: str, path: str, body: Any = None, tolerated: int = 0) -> Any:
        data = None if body is None else json.dumps(body)
        async with self._http.request(method, f"/v1/agents{path}", data=data) as response:
            answer = await response.read()
        if not response.ok and response.status != tolerated:
            raise RuntimeError(f"{method} {response.url} got {response.status}: {answer.decode()}")
        return json.loads(answer)


class ListeningClient(Client):
    """It also follows each turn on the agent's stream, as a chat UI would."""

    async def _send(self, agent: str, message: Message) -> str:
        seq = (await self._call("GET", f"/{agent}"))["seq"]
        async with self._http.get(f"/v1/agents/{agent}/stream?after={seq}") as stream:
            stream.raise_for_status()
            text, _ = await asyncio.gather(
                super()._send(agent, message), self._listen(agent, seq, stream)
            )
        return text

    async def _listen(self, agent: str, seq: int, stream: aiohttp.ClientResponse) -> None:
        """Fails unless every event up to the turn's end comes once, and in order."""
        rest, partials = b"", 0
        async for chunk in stream.content.iter_any():
            *frames, rest = (rest + chunk).split(b"\n\n")
            for frame in frames:
                if not frame.startswith(b"id: "):
                    partials += b'"PartialDelta"' in frame
                    continue
                event, seq = json.loads(frame.partition(b"data: ")[2]), seq + 1
                if event["seq"] != seq:
                    raise RuntimeError(f"{agent} streamed event {event['seq']} in place of {seq}.")
                if event["type"] == "AgentDone":
                    if self._streaming and partials < streamed.ITERATIONS:
                        raise RuntimeError(f"{agent} streamed only {partials} partials.")
                    return
        raise RuntimeError(f"The stream of {agent} ended at {seq}, in the middle of a turn.")


@asynccontextmanager
async def connect(address: str, client: type[Client] = Client) -> AsyncIterator[Client]:
    async with aiohttp.ClientSession(
        address,
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None),
        headers={"Content-Type": "application/json"},
    ) as http:
        yield client(http)


class Embedded:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, self.kafka_port, self.cassandra_port = free_ports(3)
        self.address = f"http://{HOST}:{self.port}"
        shutil.copy(HERE / "plugin.py", folder)
        shutil.copy(workload.__file__, folder)

    @contextmanager
    def running(self) -> Iterator[Mapping[str, int]]:
        self.configure(_model_settings())
        with self.serving() as pid:
            yield {"wakeline": pid}

    def stored(self) -> dict[str, int]:
        """The whole folder, so a write-ahead log that a stop left behind counts as kept."""
        return {"data": _size_bytes(self.folder.glob("data/*"))}

    def configure(self, settings: str) -> None:
        (self.folder / "wakeline.toml").write_text(AGENT_SETTINGS + settings)

    def serving(self) -> AbstractContextManager[int]:
        command = [_wakeline(), "serve", "--data", "data", "--port", str(self.port)]
        return process(command, lambda: listening(self.port), **self.quietly())

    def quietly(self) -> dict[str, Any]:
        return {"cwd": self.folder, "env": _environment(), "stdout": subprocess.DEVNULL}


class Cluster(Embedded):
    """One Kafka, one Cassandra and one `wakeline serve`, which sends through Kafka all the same."""

    name = "bench"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._starts = itertools.count()
        self._migrated: set[str] = set()
        # The harness tells a backend nothing of the scenario, so its command line must.
        (self._timed,) = (TIMED_STARTS[each] for each in sys.argv if each in TIMED_STARTS)

    @contextmanager
    def running(self) -> Iterator[Mapping[str, int]]:
        with self._servers() as servers:
            if next(self._starts) in self._timed and WARM_UP_S:
                with self._service(f"{self.name}_warm", NO_DELAY_MODEL):
                    asyncio.run(_warm_up(self.address))
            with self._service(self.name, _model_settings()) as pid:
                yield {"wakeline": pid, **servers}

    def stored(self) -> dict[str, int]:
        """`data` is the keyspace, not yet compacted, and the topics that are kept for days.

        `log` is what expires: the other topics, and the Paxos table, which the warm-up fills too.
        Cassandra's commit log is in neither, since a clean stop flushes it to the tables.
        """
        cassandra, kafka = self.folder / "cassandra" / "data", self.folder / "kafka" / "data"
        last_said = (self.folder / "cassandra" / "server.log").read_text().splitlines()[-1]
        if "shutdown complete" not in last_said:
            raise RuntimeError("Cassandra stopped without flushing, so its size is not known.")

        def topics(*names: str) -> int:
            return sum(_size_bytes(kafka.glob(f"bench.{name}*/*.log")) for name in names)

        keyspace = _size_bytes(cassandra.glob("data/bench/*/*"))
        paxos = _size_bytes(cassandra.glob("data/system/paxos-*/*"))
        return {
            "data": keyspace + topics("inbox", "results"),
            "log": paxos + topics("activations", "live"),
        }

    @contextmanager
    def _servers(self) -> Iterator[dict[str, int]]:
        command = [
            *(_wakeline().with_name("python"), "-m", "local", "servers", "--tuned"),
            *("--data", self.folder),
            f"--kafka-port={self.kafka_port}",
            f"--cassandra-port={self.cassandra_port}",
        ]
        environment = _environment() | {"PYTHONPATH": str(HERE.parents[1] / "infra")}
        said = self.folder / "servers.txt"

        def pids() -> dict[str, int]:
            found = re.findall(r"^(\w+) .*\(pid (\d+)\)$", said.read_text(), re.MULTILINE)
            return {name.lower(): int(pid) for name, pid in found}

        with (
            said.open("w") as output,
            process(command, lambda: len(pids()) == 2, env=environment, stdout=output),
        ):
            yield pids()

    def _service(self, name: str, model: str) -> AbstractContextManager[int]:
        """`name` is its keyspace and its topics' prefix."""
        ports = {"kafka_port": self.kafka_port, "cassandra_port": self.cassandra_port}
        self.configure(model + CLUSTER_SETTINGS.format(host=HOST, name=name, **ports))
        if name not in self._migrated:
            subprocess.run([_wakeline(), "migrate"], check=True, **self.quietly())
            self._migrated.add(name)
        return self.serving()


class LentCluster(Cluster):
    """The same on servers that outlive the run. Only Wakeline restarts, and no size is read."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.name = LENT["name"]
        self.kafka_port, self.cassandra_port = LENT["ports"]["kafka"], LENT["ports"]["cassandra"]

    def stored(self) -> dict[str, int]:
        return {}

    @contextmanager
    def _servers(self) -> Iterator[dict[str, int]]:
        yield LENT["pids"]


async def _warm_up(address: str) -> None:
    """The harness restarts the servers for each part, and its own warm-up is too short for JVMs."""
    deadline, start = time.monotonic() + WARM_UP_S, time.time_ns()
    names = (f"warm-{start}-{number}" for number in itertools.count())

    async def keep_busy(client: Client) -> None:
        while time.monotonic() < deadline:
            await client.turn(agent := next(names), workload.user_message(0, agent, 0))

    async with connect(address) as client:
        await asyncio.gather(*(keep_busy(client) for _ in range(WARM_UP_AGENTS)))


def _model_settings() -> str:
    # Not `workload.MODEL_URL`: in this process the scenario sets the variable after the import.
    url = os.environ.get("PEERS_MODEL_URL")
    return NO_DELAY_MODEL if url is None else STREAMING_MODEL.format(url=url)


def _wakeline() -> Path:
    if (found := shutil.which("wakeline")) is None:
        raise SystemExit("`wakeline` is not on PATH.")
    return Path(found).resolve()


def _environment() -> dict[str, str]:
    """Without the caller's overrides of settings, nor the harness's module path."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "WAKELINE_CACHE" or not name.startswith(("WAKELINE_", "PYTHONPATH"))
    }


def _size_bytes(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.is_file())


PEERS = {
    f"wakeline{where}{how}": Peer(
        backend,
        partial(connect, client=client),
        packages=(),
        fork_method="one event that names the fork point",
    )
    for where, backend in (("", Embedded), ("-cluster", LentCluster if LENT else Cluster))
    for how, client in (("", Client), ("-listened", ListeningClient))
}
