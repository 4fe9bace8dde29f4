"""The same operations on a history of about 1,000 events and on a very long one.

Every history is made of one repeated cycle: two turns of 500 events, and the compaction that the
second sets off. So each is measured at the same point of its cycle. Short and long take turns, so
that a drift in the machine's speed falls on both.
"""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Iterable
from itertools import count

from tests.bench.report import progress
from tests.bench.scale.driver import Driver, names, of_type
from tests.bench.scale.meters import memory_mb, timed_ms
from tests.bench.scale.settings import MODEL, NOTHING, SUMMARIZER
from tests.bench.scale.stage import Stage
from tests.bench.scale.stored import added_bytes, row_sizes
from tests.rig.api import Json

STORES = ["sqlite", "cassandra"]
SIZES = {"events": 1_000_000, "samples": 20, "restarts": 5}
CONFIG = {
    # One turn's calls stay under the threshold. Those of two pass it, and still fit the window.
    "models": {"main": MODEL | {"context_window": 11_000}, "summarizer": SUMMARIZER},
    "tools": {"nothing": NOTHING},
    "agents": {
        "flat": {"model": "main", "tools": ["nothing"], "compaction": {"model": "summarizer"}}
    },
}
_CALLS = 123  # of four events each, and a turn has eight more
CYCLE_EVENTS = 1000
_CYCLE_ITERATIONS = 4
_AFTER_A_START = 8  # at most this many events end a cycle, from its PromptCompactionStart on
_WARM_UPS = 5


async def measure(stage: Stage, events: int, samples: int, restarts: int) -> Json:
    async with stage.deployed(CONFIG) as driver:
        # Measuring a cycle doubles a short history, so each sample has its own.
        spent, warm = names("spent", samples), names("warm", _WARM_UPS)
        for agent in ("long", "short", *spent, *warm):
            await driver.spawn(agent, "flat")
        memory = await grow(driver, "long", max(1, events // CYCLE_EVENTS))
        for agent in ("short", *spent, *warm):
            await _cycle(driver, agent)
        lengths = {agent: (await driver.agent(agent))["seq"] for agent in ("short", "long")}
        forks = count()

        async def iteration_ms(agent: str) -> float:
            cycle = _cycle(driver, spent.pop() if agent == "short" else agent)
            return await timed_ms(cycle) / _CYCLE_ITERATIONS

        async def fork(agent: str) -> None:
            body = {"id": f"fork-{next(forks)}"}
            (await driver.api.post(f"/v1/agents/{agent}/forks", body)).expect(201)

        async def restart() -> None:
            await driver.deployment.restart()
            for agent in warm * 2:
                await driver.turn(agent)

        return {
            "events": lengths,
            "iteration_ms": await _compare(samples, iteration_ms),
            "last_page_ms": await _compare(5 * samples, lambda a: timed_ms(driver.last_page(a))),
            "fork_ms": await _compare(samples, lambda agent: timed_ms(fork(agent))),
            "fork_bytes": await _stored_bytes(driver, fork, ["long"] * samples),
            "cold_start_ms": await _compare(restarts, lambda a: timed_ms(driver.turn(a)), restart),
            "worker_memory_mb_by_events": memory,
        }


async def _cycle(driver: Driver, agent: str) -> None:
    for _ in range(2):
        await driver.turn(agent, tool="nothing", calls=_CALLS)
    deadline = time.monotonic() + 60
    while not of_type("PromptCompactionEnd", await driver.last_page(agent, _AFTER_A_START)):
        assert time.monotonic() < deadline, f"The cycle of {agent} did not end in a compaction."
        await asyncio.sleep(0.003)


async def grow(driver: Driver, agent: str, cycles: int) -> dict[int, int]:
    """Returns the worker's memory at each tenth of the way."""
    memory = {}
    for done in range(1, cycles + 1):
        await _cycle(driver, agent)
        if done == 1 or done % max(1, cycles // 10) == 0:
            memory[done * CYCLE_EVENTS] = memory_mb(driver.deployment.workers[0])
            progress(f"{agent}: {done * CYCLE_EVENTS:,} of {cycles * CYCLE_EVENTS:,} events")
    return memory


async def _compare(
    rounds: int,
    sample: Callable[[str], Awaitable[float]],
    prepare: Callable[[], Awaitable[None]] | None = None,
) -> Json:
    samples: dict[str, list[float]] = {"short": [], "long": []}
    for number in range(rounds):
        if prepare is not None:
            await prepare()
        for agent in sorted(samples, reverse=number % 2 == 1):
            samples[agent].append(await sample(agent))
    short, long = map(statistics.median, samples.values())
    return {"short": round(short, 2), "long": round(long, 2), "ratio": round(long / short, 2)}


async def _stored_bytes(
    driver: Driver, act: Callable[[str], Awaitable[None]], agents: Iterable[str]
) -> int:
    """For each act, on average."""
    before = await asyncio.to_thread(row_sizes, driver.deployment)
    done = [await act(agent) for agent in agents]
    after = await asyncio.to_thread(row_sizes, driver.deployment)
    return round(added_bytes(before, after) / len(done))
