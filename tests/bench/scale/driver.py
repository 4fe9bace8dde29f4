"""What the benchmarks do to a deployment, as any backend would: over HTTP and Kafka."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

import aiohttp

from tests.bench.report import progress
from tests.contract.brokers import KafkaBroker
from tests.rig.api import Api, Json
from tests.rig.deployment import Deployment

_AT_ONCE = 64
_RECORDS_AT_ONCE = 10_000
_SHOWN_EVERY = 5000
_STALL_S = 180
_END = 2**62


class Driver:
    def __init__(self, deployment: Deployment, http: aiohttp.ClientSession) -> None:
        self.deployment = deployment
        self.api = Api(deployment, http)

    async def spawn(self, agent: str, type: str) -> None:
        (await self.api.post("/v1/agents", {"id": agent, "type": type})).expect(201)

    async def send(self, agent: str, **orders: Any) -> None:
        """`orders` are for the model: see `cheap`."""
        body = {"content": json.dumps(orders)}
        (await self.api.post(f"/v1/agents/{agent}/messages", body)).expect(202)

    async def turn(self, agent: str, **orders: Any) -> None:
        await self.ask(agent, json.dumps(orders))

    async def ask(self, agent: str, content: str) -> None:
        body = {"content": content}
        message = (await self.api.post(f"/v1/agents/{agent}/messages", body, wait=280)).expect(200)
        assert message["result"]["status"] == "completed", message

    async def produce(self, agents: Sequence[str], type: str, **orders: Any) -> None:
        """One record for each agent, which creates it."""
        broker = KafkaBroker(self.deployment.kafka, None)
        value = json.dumps({"agent_type": type, "content": json.dumps(orders)}).encode()
        for start in range(0, len(agents), _RECORDS_AT_ONCE):
            records = [(agent, value) for agent in agents[start : start + _RECORDS_AT_ONCE]]
            await asyncio.to_thread(broker.produce, *records)

    async def agent(self, agent: str) -> Json:
        return await self.api.read(f"/v1/agents/{agent}")

    async def events(self, agent: str) -> list[Json]:
        return await self.api.items(f"/v1/agents/{agent}/events", limit=10_000)

    async def last_page(self, agent: str, limit: int = 100) -> list[Json]:
        page = await self.api.read(f"/v1/agents/{agent}/events", before=_END, limit=limit)
        return page["items"]

    async def count_up(self, goal: int, metric: str, **labels: str) -> None:
        """Wait for a metric to reach `goal`, for as long as it keeps rising."""
        best, rose_at = 0.0, time.monotonic()
        while (count := await self.deployment.metric(metric, **labels)) < goal:
            if count > best:
                if count * 10 // goal > best * 10 // goal:
                    progress(f"{metric}: {count:,.0f} of {goal:,}")
                best, rose_at = count, time.monotonic()
            assert time.monotonic() - rose_at < _STALL_S, f"{metric} stays at {count} of {goal}"
            await asyncio.sleep(0.5)


async def for_each(
    items: Sequence[Any], act: Callable[[Any], Awaitable[Any]], doing: str = ""
) -> list[Any]:
    """A bounded number at a time. The results come in no order. With `doing`, it shows progress."""
    remaining, results = iter(items), []

    async def work() -> None:
        for item in remaining:
            results.append(await act(item))
            if doing and len(results) % _SHOWN_EVERY == 0:
                progress(f"{doing}: {len(results):,} of {len(items):,}")

    async with asyncio.TaskGroup() as tasks:
        for _ in range(_AT_ONCE):
            tasks.create_task(work())
    return results


def names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}-{number}" for number in range(count)]


def of_type(type: str, events: Iterable[Json]) -> list[Json]:
    return [event for event in events if event["type"] == type]


def time_of(event: Json) -> float:
    return datetime.fromisoformat(event["at"]).timestamp()
