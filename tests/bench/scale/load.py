"""The reference load, paced, on one API node and one worker: the peers' workload, over HTTP.

A turn is due at a fixed time, whatever became of those before it. Its lag runs from then to its
answer, so a cluster that falls behind shows a lag that grows.
"""

import asyncio
import shutil
import statistics
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

from tests.bench.peers import workload
from tests.bench.report import progress, table
from tests.bench.scale import footprint
from tests.bench.scale.driver import Driver
from tests.bench.scale.meters import Cpu, memory_mb, spread
from tests.bench.scale.sizing import REFERENCE_EVENTS_PER_S, sizing
from tests.bench.scale.stage import Stage
from tests.rig.api import Json

STORES = ["cassandra"]
SIZES = {"events_per_s": REFERENCE_EVENTS_PER_S, "load_s": 600, "warm_up_s": 45, "tally_s": 10}
CONFIG = {
    "models": {
        "main": {"provider": "python", "target": "plugin:model", "context_window": 2 * 10**9}
    },
    "tools": {"lookup": {"kind": "python", "target": "plugin:lookup"}},
    "agents": {"bench": {"model": "main", "tools": ["lookup"]}},
}
_AGENTS = 64  # they take three turns each, in rotation, and then new ones follow
_TURNS = 3
_MOST_IN_FLIGHT = 256
_SAMPLES = 20
_OVER_TIME = [
    *("Second", "Events a second", "Turns unanswered", "Median lag, ms", "Worst lag, ms"),
    *("Kafka lag, records", "Worker, MB", "API node, MB"),
]
_BUSIEST = ["Table", "Writes", "Partitions", "The busiest", "% of the table's", "% of all"]


class Traffic:
    def __init__(self, driver: Driver, prefix: str) -> None:
        self._driver = driver
        self._prefix = prefix
        self._one_at_a_time: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots = asyncio.Semaphore(_MOST_IN_FLIGHT)
        self._ended = False
        self.due = 0
        self.lags_ms: list[float] = []

    async def flat_out(self, span_s: float, at_once: int) -> None:
        end, numbers = time.monotonic() + span_s, count()

        async def work() -> None:
            while time.monotonic() < end:
                await self._turn(next(numbers), time.monotonic())

        await asyncio.gather(*(work() for _ in range(at_once)))

    async def paced(self, span_s: float, turns_per_s: float) -> None:
        """Turns that have not been sent when the time is up are dropped."""
        start = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            while (due := start + self.due / turns_per_s) < start + span_s:
                await asyncio.sleep(due - time.monotonic())
                tasks.create_task(self._turn(self.due, due))
                self.due += 1
            await asyncio.sleep(start + span_s - time.monotonic())
            self._ended = True

    async def _turn(self, number: int, due: float) -> None:
        generation, turn = divmod(number // _AGENTS, _TURNS)
        agent = f"{self._prefix}-{generation}-{number % _AGENTS}"
        async with self._one_at_a_time[agent], self._slots:
            if self._ended:
                return
            if turn == 0:
                await self._driver.spawn(agent, "bench")
            message = workload.user_message(1, agent, turn)
            await self._driver.ask(agent, f"{message['iterations']}:{message['text']}")
        self.lags_ms.append((time.monotonic() - due) * 1000)


async def measure(
    stage: Stage, events_per_s: int, load_s: int, warm_up_s: int, tally_s: int
) -> Json:
    shutil.copy(workload.__file__, stage.folder)
    shutil.copy(Path(__file__).parents[1] / "plugin.py", stage.folder)
    async with stage.deployed(CONFIG) as driver:
        cluster = driver.deployment

        async def events() -> float:
            return await cluster.metric("wakeline_events_total")

        progress(f"Warming up for {warm_up_s} s")
        at_once = min(_AGENTS, max(1, events_per_s // 100))
        await (warm := Traffic(driver, "warm")).flat_out(warm_up_s, at_once)
        turns_per_s = events_per_s * len(warm.lags_ms) / (before := await events())

        traffic, cpu, start = Traffic(driver, "load"), Cpu(stage, cluster), time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(traffic.paced(load_s, turns_per_s))
            samples = await _watch(driver, traffic, load_s)
            done, cpu_s, span_s = await events() - before, cpu.used_s(), time.monotonic() - start
        stored = await events()
        await cluster.stop()
        progress("Flushing Cassandra, to read its size")
        disk = await asyncio.to_thread(footprint.bytes_on_disk, cluster, stage.servers)
        bytes_per_event = {name: round(size / stored, 1) for name, size in disk.items()}

        progress(f"Counting the writes to each partition, for {tally_s} s")
        async with footprint.tallied(cluster) as writes:
            await Traffic(driver, "tally").flat_out(tally_s, at_once)
        return {
            "events_per_s": round(done / span_s),
            "lag_ms": spread(traffic.lags_ms),
            "turns_never_sent": traffic.due - len(traffic.lags_ms),
            "cores": {role: round(s / span_s, 3) for role, s in cpu_s.items()},
            "cpu_us_per_event": {role: round(1e6 * s / done, 1) for role, s in cpu_s.items()},
            "bytes_on_disk": disk,
            "bytes_per_event": bytes_per_event,
            "kafka_partitions": await asyncio.to_thread(footprint.kafka_shares, cluster),
            "tables": [
                table(_OVER_TIME, samples),
                table(_BUSIEST, footprint.busiest(writes)),
                sizing({role: s / done for role, s in cpu_s.items()}, bytes_per_event),
            ],
        }


async def _watch(driver: Driver, traffic: Traffic, span_s: int) -> list[list[object]]:
    cluster, samples, rows = driver.deployment, min(_SAMPLES, span_s), []
    start = then = time.monotonic()
    answered, events = 0, await cluster.metric("wakeline_events_total")
    for number in range(1, samples + 1):
        await asyncio.sleep(start + span_s * number / samples - time.monotonic())
        total, now = await cluster.metric("wakeline_events_total"), time.monotonic()
        lags_ms, answered = traffic.lags_ms[answered:], len(traffic.lags_ms)
        row = [
            *(round(now - start), round((total - events) / (now - then)), traffic.due - answered),
            *((statistics.median(lags_ms), max(lags_ms)) if lags_ms else ("", "")),
            int(await cluster.metric("wakeline_consumer_lag_records")),
            *(memory_mb(cluster.workers[0]), memory_mb(cluster.apis[0])),
        ]
        progress(f"{row[0]} of {span_s} s: {row[1]} events a second, {row[2]} turns unanswered")
        rows.append(row)
        then, events = now, total
    return rows
