"""Collects what is stored, as a user can: over HTTP and from the topics."""

import asyncio
import json

from tests.chaos.caller import Caller
from tests.chaos.evidence import Evidence, Ran, Stored
from tests.chaos.outside import TYPES
from tests.contract.brokers import KafkaBroker
from tests.rig.api import Json
from tests.rig.deployment import Cluster
from tests.rig.world import World


async def collect(world: World, caller: Caller, evidence: Evidence) -> None:
    """Brings `evidence` up to date."""
    # First, so that whatever the tools and the topics saw is in the logs that are read after it.
    evidence.ran = [
        Ran(each.json["agent"], each.name, each.json["arguments"]["q"], key)
        for each in world.tools.requests
        for key in [each.headers["Idempotency-Key"]]
    ]
    if isinstance(world.deployment, Cluster):
        broker = KafkaBroker(world.deployment.kafka, None)
        results, dead = await asyncio.gather(
            asyncio.to_thread(broker.results), asyncio.to_thread(broker.dead_letters)
        )
        evidence.results = [json.loads(value) for _, value in results]
        evidence.dead_letters = [record.key.decode() for record, *_ in dead]
    evidence.stored = {}
    for agent in await _items(caller, "/v1/agents"):
        path = f"/v1/agents/{agent['id']}/events"
        logs = [await _items(caller, path, head=head) for head in ("main", "inbox")]
        evidence.stored[agent["id"]] = Stored(agent, *logs)
    erased = {id for id, seen in evidence.seen.items() if seen.erased}
    # Tools know of subagents that no client does.
    unlisted = {ran.agent for ran in evidence.ran} - evidence.stored.keys()
    evidence.readable = {id for id in erased | unlisted if not await _is_gone(caller, id)}


async def _is_gone(caller: Caller, id: str) -> bool:
    read = await caller.request("GET", f"/v1/agents/{id}/events")
    created = await caller.request("POST", "/v1/agents", {"id": id, "type": TYPES[0]})
    return (read.status, created.status) == (404, 409)


async def _items(caller: Caller, path: str, **query: str) -> list[Json]:
    """Empty for an agent whose erasure has only now reached it."""
    items, cursor = [], None
    while True:
        answer = await caller.request("GET", path, cursor=cursor, limit=100, **query)
        if answer.status == 404:
            return []
        page = answer.expect(200)
        items += page["items"]
        if (cursor := page["next"]) is None:
            return items
