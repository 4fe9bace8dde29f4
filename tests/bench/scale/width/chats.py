"""The routes of workspaces and projects."""

import json

from tests.bench.scale.width import inputs
from tests.bench.scale.width.timer import Timer, its_id

WORKSPACE = "/v1/workspaces/{workspace}"
PROJECT = f"{WORKSPACE}/projects/{{project}}"
_PAGE = 2  # the small inputs fill it too


async def time_chats(timer: Timer) -> None:
    http, api = timer.http, timer.driver.api
    main, wide = {"workspace": "main"}, {"workspace": "main", "project": "wide"}

    def new(template: str):
        return lambda id: {"id": id, "name": id, "template": template}

    async def create_workspace(id: str) -> None:
        (await api.post("/v1/workspaces", {"id": id, "name": id})).expect(201)

    await http("GET /v1/templates", "files")
    await http("GET /v1/workspaces", "items", limit=_PAGE)
    await http("POST /v1/workspaces", "items", {"name": "New"})
    await http(f"GET {WORKSPACE}", "items", **main)
    await http(f"GET {WORKSPACE}/projects", "items", limit=_PAGE, **main)
    await http(f"POST {WORKSPACE}/projects", "items", new("narrow"), **main)
    await http(
        f"POST {WORKSPACE}/projects", "files", new("wide"), create_workspace, workspace=its_id
    )
    await _time_knowledge(timer, WORKSPACE, main)
    await _time_knowledge(timer, PROJECT, main | {"project": "project-0"})

    def write(id: str) -> dict[str, str]:
        orders = {"tool": "write_file", "arguments": {"path": inputs.FILE, "content": id}}
        return {"content": json.dumps(orders)}

    first = await api.read(PROJECT.format(**wide))
    builder = first["agent"]
    await http("POST /v1/agents/{agent}/messages", "files, an edit", write, agent=builder, wait=600)
    assert (await api.read(PROJECT.format(**wide)))["commit"] != first["commit"], (
        "No edit was made."
    )
    await http("POST /v1/agents/{agent}/forks", "files", {}, agent=builder)
    await http(f"GET {PROJECT}", "files", **wide)
    await http(f"GET {PROJECT}/files", "files", limit=_PAGE, **wide)
    await http(f"GET {PROJECT}/files/{{path}}", "files", path=inputs.FILE, **wide)
    await http(f"GET {PROJECT}/diff", "files", **wide)
    await http(f"GET {PROJECT}/bundle", "files", **wide)
    await http(f"DELETE {PROJECT}", "files", once=True, **wide)
    await http(f"DELETE {WORKSPACE}", "items", once=True, **main)


async def _time_knowledge(timer: Timer, owner: str, ids: dict[str, str]) -> None:
    note, text = f"{owner}/knowledge/{{name}}", inputs.text(1000)

    async def put(_: str) -> None:
        (await timer.driver.api.request("PUT", note.format(name="timed", **ids), text)).expect(200)

    await timer.http(f"GET {owner}/knowledge", "items", limit=_PAGE, **ids)
    await timer.http(f"GET {note}", "items", name="note-0", **ids)
    await timer.http(f"PUT {note}", "items", lambda id: id + text, name="timed", **ids)
    await timer.http(f"DELETE {note}", "items", None, put, name="timed", **ids)
