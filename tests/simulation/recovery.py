"""After the faults: the agents must come to rest unaided, and finish once nothing holds them."""

import asyncio

from tests.simulation.judge.progress import outstanding, unfinished
from wakeline_api.views import FIRST_MESSAGE
from wakeline_schemas.projections.control import open_calls, waiting_for
from wakeline_schemas.values import Timing

_LATEST_FAULT_S = 12  # a write or an activation can land this long after it was sent
_PATIENCE_S = 400
_ROUNDS = 8
_AMPLE = {"credits": 1e6, "iterations_per_turn": 500, "hops": 100}


async def recover(world):
    """Returns what did not happen, as violations."""
    world.model.calls_left = 0
    await asyncio.sleep(_LATEST_FAULT_S)
    for _ in range(_ROUNDS):
        if left := await at_rest(world):
            if not (unacknowledged := _last_sends_that_failed(world)):
                return left
            for failed in unacknowledged:
                await world.api.ask(failed.method, failed.path, failed.body)
            continue
        if not (requests := await _releases(world)):
            break
        for request in requests:
            await world.api.ask(*request)
    return list(unfinished(world))


async def at_rest(world):
    """Waits without touching any agent, so that nothing makes up for a lost activation."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + _PATIENCE_S
    while (left := list(outstanding(world))) and clock() < deadline:
        await _end_repeating_schedules(world)
        await asyncio.sleep(3)
    return left


def _last_sends_that_failed(world):
    """Only an acknowledgement promises an activation. The 503 says to send such a one again.

    A send can be stored by a node that dies before its alarm is certain to be seen.
    """
    found = []
    for life in world.archive.agents.values():
        if life.erased or not life.inbox or life.inbox[-1].seq <= life.control.inbox.read:
            continue
        last = life.inbox[-1]
        sends = [each for each in world.seen.exchanges if _sends(each, life.id, last.event)]
        if sends and all(each.answer.status in (0, 503) for each in sends):
            found.append(sends[-1])
    return found


def _sends(exchange, agent, letter):
    id = (exchange.body or {}).get("id")
    if exchange.path.endswith("/forks"):
        return (id, letter.message_id) == (agent, FIRST_MESSAGE)
    return exchange.path.startswith(f"/agents/{agent}/messages") and id == letter.message_id


async def _end_repeating_schedules(world):
    for life in list(world.archive.agents.values()):
        for name, schedule in list(life.control.schedules.items()):
            if schedule.timing != Timing() and not life.erased:
                await world.api.ask("DELETE", f"/agents/{life.id}/schedules/{name}")


async def _releases(world):
    """Answer every call, raise the roots' budgets, and write to whoever is stopped with mail."""
    requests, agents = [], world.archive.agents
    living = [each for each in agents.values() if not each.erased]
    if any(open_calls(each.control) for each in living):
        for call in (await world.api.ask("GET", "/calls")).body["items"]:
            body = {"approved": True} if call["waiting_for"] == "approval" else {"content": "Done."}
            path = f"/agents/{call['agent']}/calls/{call['id']}/{call['waiting_for']}"
            requests.append(("POST", path, body))
    short = [each for each in living if waiting_for(each.control) == "budget"]
    for root in dict.fromkeys(each.record.root or each.id for each in short):
        requests.append(("PATCH", f"/agents/{root}", {"budget": _AMPLE}))
    for life in living:
        if life.control.stopped_at is not None and life.unanswered():
            message = {"id": f"resume{world.chance.step}", "content": "Go on."}
            requests.append(("POST", f"/agents/{life.id}/messages", message))
    return requests
