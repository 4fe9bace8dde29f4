"""The routes of agents. Each is timed on every input that could bear on it."""

import json
from functools import partial
from hashlib import sha256

from tests.bench.scale.driver import Driver, for_each, names, of_type
from tests.bench.scale.width.inputs import FAR_OFF, ROOT_BLOB, Size, make_wait, text
from tests.bench.scale.width.timer import Timer, its_id

AGENT = "/v1/agents/{agent}"
_SUBJECTS = {"events": "long", "forks": "deep", "tools": "tooled", "bytes": "heavy"}
_HISTORIES = {"events": "long", "forks": "deep"}
_HELLO = {"content": "Hello."}
_WAIT_S = 600
_PAGE = 10  # small enough that the small inputs fill it too


async def documented(driver: Driver) -> set[str]:
    paths = (await driver.api.read("/openapi.json"))["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


async def time_reads(timer: Timer, size: Size) -> None:
    http, driver = timer.http, timer.driver
    for path in ("/", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics", "/v1/access"):
        await http(f"GET {path}", "agents")
    await http("GET /v1/types", "tools")

    await http("GET /v1/agents", "agents")
    await http("GET /v1/agents", "agents, by type", type="plain")
    await http("GET /v1/agents", "agents, by an owner with none", owner="nobody")
    await http("GET /v1/agents", "agents, by a status that none has", status="stopped")
    await http("GET /v1/agents", "agents, by source", forked_from="root")
    await http(f"GET {AGENT}", "agents", agent="crowd-1")
    await http("GET /v1/calls", "agents", limit=_PAGE)
    await http("GET /v1/usage", "charges, in all")
    await http("GET /v1/usage", "charges, a page by agent", group_by="agent", limit=_PAGE)
    await timer.time(
        "GET /v1/usage",
        "charges, every page by agent",
        lambda _: driver.api.pages("/v1/usage", group_by="agent", limit=200),
    )
    await http("GET /v1/usage", "charges, a span with none", **{"from": "2100-01-01"})

    for on, agent in _SUBJECTS.items():
        end = (await driver.agent(agent))["seq"]
        await http(f"GET {AGENT}", on, agent=agent)
        await http(f"GET {AGENT}/heads", on, agent=agent, limit=1)
        await http(f"GET {AGENT}/events", f"{on}, first", agent=agent, limit=_PAGE)
        await http(f"GET {AGENT}/events", f"{on}, last", agent=agent, before=end + 1, limit=_PAGE)
        await http(f"GET {AGENT}/events", f"{on}, inbox", agent=agent, head="inbox", limit=1)
        await http(f"GET {AGENT}/transcript", on, agent=agent, limit=2)
        await http(f"GET {AGENT}/prompt", on, agent=agent)
        follow = partial(_follow, driver, agent, max(0, end - _PAGE), end)
        await timer.time(f"GET {AGENT}/stream", on, follow)
        # What a fork inherited was sent to another agent.
        events = await (driver.last_page(agent) if on == "forks" else _first_page(driver, agent))
        message = next(
            e["message_id"] for e in of_type("UserMessage", events) if e["agent"] == agent
        )
        await http(f"GET {AGENT}/messages/{{message}}", on, agent=agent, message=message)

    for on, agent, data in (
        ("bytes", "heavy", text(size["bytes"]).encode()),
        ("forks", "deep", ROOT_BLOB),
    ):
        digest = sha256(data).hexdigest()
        await http(f"GET {AGENT}/blobs/{{sha256}}", on, agent=agent, sha256=digest)
    for on, agent in {"items": "busy", "events": "long"}.items():
        await http(f"GET {AGENT}/calls", on, agent=agent)
        await http(f"GET {AGENT}/schedules", on, agent=agent)


async def time_writes(timer: Timer, size: Size) -> None:
    http, driver = timer.http, timer.driver
    spawn = partial(driver.spawn, type="plain")
    tools = [{"name": name, "description": text(200)} for name in names("own", size["tools"])]
    await http("POST /v1/agents", "agents", {"type": "plain"})
    await http("POST /v1/agents", "tools", {"type": "plain", "tools": tools})

    send = f"POST {AGENT}/messages"
    large = json.dumps({"content": text(size["bytes"])}).encode()
    await http(send, "bytes, a whole turn", large, spawn, agent=its_id, wait=_WAIT_S)
    await http(f"POST {AGENT}/blobs", "bytes", text(size["bytes"]).encode(), spawn, agent=its_id)
    for on, agent in (_SUBJECTS | {"agents": "crowd-1"}).items():
        await http(send, f"{on}, a short turn", _HELLO, agent=agent, wait=_WAIT_S)
        await http(f"POST {AGENT}/forks", on, {}, agent=agent)

    await _time_ag_ui(timer, size, tools)

    for path, tool, body in (
        ("approval", "approval", {"approved": True}),
        ("result", "result", {"content": "Done."}),
    ):
        await _time_answer(timer, path, "items", tool, size["items"], body)
    await _time_answer(timer, "result", "bytes", "result", 1, large)

    async def schedule(agent: str, _: str) -> None:
        path = f"/v1/agents/{agent}/schedules/timed"
        (await driver.api.request("PUT", path, FAR_OFF)).expect(200)

    for on, agent in {"items": "busy", "events": "long"}.items():
        named = {"agent": agent, "name": "timed"}
        await http(f"PUT {AGENT}/schedules/{{name}}", on, FAR_OFF, **named)
        await http(
            f"DELETE {AGENT}/schedules/{{name}}", on, None, partial(schedule, agent), **named
        )

    for on, agent in _HISTORIES.items():

        async def take_a_turn(_: str, agent: str = agent) -> None:
            await driver.turn(agent)

        boundary = of_type("AgentDone", await _first_page(driver, agent))[0]["seq"]
        await http(f"POST {AGENT}/forks", f"{on}, at the start", {"at": boundary}, agent=agent)
        await http(f"POST {AGENT}/tokens", on, {}, agent=agent)
        await http(f"PATCH {AGENT}", on, lambda id: {"metadata": {"id": id}}, agent=agent)
        await http(f"POST {AGENT}/stop", on, None, take_a_turn, agent=agent)
        await http(f"POST {AGENT}/revert", on, {"to": boundary}, take_a_turn, agent=agent)
        await http(f"POST {AGENT}/compact", on, None, take_a_turn, agent=agent)


async def time_erasures(timer: Timer) -> None:
    """Up to the answer. The worker blanks the history afterwards."""
    erase, spawn = f"DELETE {AGENT}", partial(timer.driver.spawn, type="plain")

    async def erase_ten(id: str) -> None:
        """So that each meets the work that the last left behind."""
        for agent in names(id, 10):
            (await timer.driver.api.request("DELETE", f"/v1/agents/{agent}")).expect(202)

    await timer.http(erase, "agents", None, spawn, agent=its_id)
    await timer.time(
        erase, "agents, ten in a row", erase_ten, lambda id: for_each(names(id, 10), spawn)
    )
    for on, agent in {"bytes": "heavy", "forks": "root", "events": "long"}.items():
        await timer.http(erase, on, once=True, agent=agent, cascade="true")


async def _time_ag_ui(timer: Timer, size: Size, tools: list[dict]) -> None:
    async def run(path: str, content: str, tools: list[dict], id: str) -> None:
        message = {"id": id, "role": "user", "content": content}
        body = {"threadId": id, "runId": id, "messages": [message], "tools": tools}
        events = (await timer.driver.api.post(path, body)).body
        assert b"RUN_FINISHED" in events, events[-500:]

    for on, agent in _HISTORIES.items():
        turn = partial(run, f"/v1/agents/{agent}/ag-ui", "Hello.", [])
        await timer.time(f"POST {AGENT}/ag-ui", on, turn)
    for on, given in {"bytes": (text(size["bytes"]), []), "tools": ("Hello.", tools)}.items():
        first_turn = partial(run, "/v1/types/plain/ag-ui", *given)
        await timer.time("POST /v1/types/{type}/ag-ui", on, first_turn)


async def _time_answer(
    timer: Timer, path: str, on: str, tool: str, calls: int, body: object
) -> None:
    waiting = {}

    async def wait(agent: str) -> None:
        waiting[agent] = await make_wait(timer.driver, agent, tool, calls)

    route = f"POST {AGENT}/calls/{{call}}/{path}"
    await timer.http(route, on, body, wait, agent=its_id, call=waiting.get)


async def _first_page(driver: Driver, agent: str) -> list[dict]:
    return (await driver.api.read(f"/v1/agents/{agent}/events", limit=600))["items"]


async def _follow(driver: Driver, agent: str, after: int, end: int, _: str) -> None:
    url, got = driver.api.url(f"/v1/agents/{agent}/stream", after=after), b""
    async with driver.api.http.get(url) as stream:
        stream.raise_for_status()
        async for chunk in stream.content.iter_any():
            if b"id: %d\n" % end in (got := got[-32:] + chunk):
                return
    raise AssertionError(f"The stream of {agent} ended before {end}.")
