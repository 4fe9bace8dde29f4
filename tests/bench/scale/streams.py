"""One worker whose agents all stream from a slow model, and one API node with many open streams.

Each stream is of another agent, which costs a node most. `listened` of them are busy.
"""

import asyncio
import resource
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import aiohttp

from local.ports import HOST, free_port, is_listening
from tests.bench.report import progress
from tests.bench.scale.driver import Driver, for_each, names
from tests.bench.scale.meters import Cpu, peak_memory_mb, spread
from tests.bench.scale.probe import probing
from tests.bench.scale.settings import NOTHING
from tests.bench.scale.stage import Stage
from tests.rig.api import Json
from tests.rig.waiting import eventually

STORES = ["sqlite", "cassandra"]
SIZES = {"agents": 2000, "streams": 10_000, "listened": 2000, "hold_s": 20, "chunk_ms": 200}
_SPARE_FILES = 1000
_PATIENCE_S = 180


async def measure(
    stage: Stage, agents: int, streams: int, listened: int, hold_s: int, chunk_ms: int
) -> Json:
    _allow_files(agents + streams + _SPARE_FILES)
    unheard = agents - min(listened, agents, streams)
    everyone = names("agent", max(agents, unheard + streams))
    async with _slow_model(chunk_ms) as url, stage.deployed(_config(url, agents)) as driver:
        deployment, http = driver.deployment, driver.api.http
        await for_each(everyone, lambda agent: driver.spawn(agent, "slow"), "Spawning")
        figures: Json = {}
        listeners: list[asyncio.Task[int]] = []

        async def model_state() -> Json:
            async with http.get(f"{url}/state") as response:
                return await response.json()

        async def start_turns() -> None:
            async def all_run() -> bool:
                return await deployment.metric("wakeline_runs") >= agents

            await for_each(everyone[:agents], driver.send)
            await eventually(all_run, _PATIENCE_S)

        async def open_stream(agent: str) -> None:
            stream = await http.get(driver.api.url(f"/v1/agents/{agent}/stream"))
            stream.raise_for_status()
            listeners.append(task := asyncio.create_task(_listen(stream), name=agent))
            task.add_done_callback(lambda _: stream.close())

        async def phase(name: str, work: Awaitable[object]) -> None:
            progress(f"Phase: {name}")
            before, cpu, start = await model_state(), Cpu(stage, deployment), time.monotonic()
            await work
            await asyncio.sleep(0.1)  # a probe that the work held up ends in this phase
            after, end = await model_state(), time.monotonic()
            figures[name] = {
                "s": round(end - start, 1),
                "replies_open": after["open"],
                "streams_open": int(await deployment.metric("wakeline_open_streams")),
                "chunks_per_s": round((after["chunks"] - before["chunks"]) / (end - start)),
                "cpu_s": cpu.used_s(),
            }
            for node, probe in probes.items():
                latencies_ms, own_ms, late_ms = probe.between(start, end)
                figures[name][node.role] = {
                    "peak_memory_mb": peak_memory_mb(node),
                    "healthz_ms": spread(latencies_ms),
                    "own_worst_ms": round(own_ms, 1),
                    "probe_late_ms": round(late_ms, 1),
                }

        with ExitStack() as stack:
            probes = {
                n: stack.enter_context(probing(n.port, n.process.pid, stage.folder))
                for n in deployment.nodes
            }
            await asyncio.sleep(1)  # for the probes to start
            await phase("starting_turns", start_turns())
            await phase("agents", asyncio.sleep(hold_s))
            await phase("opening_streams", for_each(everyone[unheard:][:streams], open_stream))
            await phase("agents_and_streams", asyncio.sleep(hold_s))
        progress("Letting the turns end, to check what the listeners got")
        async with http.post(f"{url}/finish"):
            await _verify(driver, set(everyone[:agents]), listeners)
        return figures


def _config(url: str, agents: int) -> Json:
    model = {"provider": "openai-chat", "name": "slow", "base_url": f"{url}/v1"}
    return {
        "models": {"slow": model | {"max_concurrency": agents}},
        "tools": {"nothing": NOTHING},
        "agents": {"slow": {"model": "slow", "tools": ["nothing"]}},
    }


async def _listen(stream: aiohttp.ClientResponse) -> int:
    """Reads to the end of a turn, checks that no event is missing, and counts the partials."""
    rest, seq, partials = b"", 0, 0
    async for chunk in stream.content.iter_any():
        *frames, rest = (rest + chunk).split(b"\n\n")
        for frame in frames:
            if frame.startswith(b"id: "):
                assert frame.startswith(b"id: %d\n" % (seq := seq + 1)), (seq, frame)
                if b'"AgentDone"' in frame:
                    return partials
            else:
                partials += b'"Partial' in frame
    raise AssertionError(f"The node ended the stream {stream.url}.")


async def _verify(driver: Driver, busy: set[str], listeners: list[asyncio.Task[int]]) -> None:
    await driver.count_up(len(busy), "wakeline_turns_total", status="completed")
    async with asyncio.timeout(_PATIENCE_S):
        for task in listeners:
            if (agent := task.get_name()) in busy:
                assert await task, f"The stream of {agent} had no partials."
            else:
                assert task.cancel(), f"The stream of {agent} ended: {task.exception()!r}"


def _allow_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        sys.exit(f"This needs {count} open files, and `ulimit -Hn` is {hard}.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


@asynccontextmanager
async def _slow_model(chunk_ms: int) -> AsyncIterator[str]:
    program, port = Path(__file__).with_name("slow_model.py"), free_port()
    with subprocess.Popen([sys.executable, "-I", program, str(port), str(chunk_ms)]) as process:
        try:
            await eventually(lambda: is_listening(port))
            yield f"http://{HOST}:{port}"
        finally:
            process.kill()
