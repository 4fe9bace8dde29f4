"""What the API says about stored data, and whether a later version still says it."""

import base64
from collections.abc import Iterator
from typing import Any

from tests.rig.api import Api

# The owner of agents that go on by themselves once their data is opened. Only their past is fixed.
BUSY = "busy"
RESTING = "ada"


async def ask(api: Api, path: str) -> dict[str, Any]:
    answer = await api.get(path)
    if "json" not in answer.headers["Content-Type"]:
        return {"status": answer.status, "bytes": base64.b64encode(answer.body).decode()}
    body = answer.json
    if answer.status >= 400:
        body = {"code": body["code"]}  # the rest is for people
    elif "next" in body:
        body["next"] = body["next"] is not None  # a cursor is opaque
    return {"status": answer.status, "body": body}


async def record(api: Api, further_paths: list[str]) -> dict[str, Any]:
    paths = [f"/v1/agents?owner={RESTING}", *further_paths]
    for agent in await api.items("/v1/agents"):
        paths += await _paths_of(api, agent)
    return {path: await ask(api, path) for path in paths}


def differences(old: Any, new: Any, place: str) -> Iterator[str]:
    """A new field is no difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            if name in new:
                yield from differences(old[name], new[name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif old != new:
        yield f"{place} was {old!r:.300}, and is {new!r:.300}"


async def _paths_of(api: Api, agent: dict[str, Any]) -> list[str]:
    root, resting = f"/v1/agents/{agent['id']}", agent["owner"] != BUSY
    parts = ["", "/heads", "/transcript", "/calls", "/schedules"] if resting else []
    for head in await api.items(f"{root}/heads"):
        query = f"head={head['name']}"
        events = f"/events?{query}&after=0&before={head['seq'] + 1}&limit=1000"
        parts.append(events)
        for event in (await api.read(root + events))["items"]:
            if event["type"] == "IterationStart":
                parts.append(f"/prompt?{query}&at={event['seq']}")
            if event.get("blob"):
                parts.append(f"/blobs/{event['blob']}")
            if event["type"] == "UserMessage" and event["agent"] == agent["id"] and resting:
                parts.append(f"/messages/{event['message_id']}")
    return [root + part for part in dict.fromkeys(parts)]
