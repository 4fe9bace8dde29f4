"""One of everything that a path can name, and a valid request for each route."""

from uuid import uuid4

from tests.e2e.chats.places import workspace
from tests.rig.mock_model import calls

PRIVATE = "for-acme-only"

_RUN = {"threadId": "thread", "runId": "run", "messages": []}
BODIES = {
    "send_message": {"content": "Hello."},
    "spawn_agent": {"type": "clerk"},
    "fork_agent": {},
    "change_agent": {"metadata": {"changed": True}},
    "create_token": {},
    "run_agent": _RUN,
    "run_thread": _RUN,
    "upload_blob": b"bytes",
    "decide_call": {"approved": False},
    "post_result": {"content": "Done."},
    "set_schedule": {"content": "Tick.", "after": 3600},
    "revert_agent": {"to": 0},
    "create_workspace": {"name": "Another"},
    "create_project": {"name": "Another", "template": "shell"},
    "put_workspace_knowledge": b"text",
    "put_project_knowledge": b"text",
}


async def build_estate(world):
    """Returns each path parameter's value. All of it holds `PRIVATE`, and a call waits."""
    own = {"owner": PRIVATE, "metadata": {"note": PRIVATE}}
    replies = [[calls("guarded_locate", {"near": PRIVATE}, id="c")]]
    agent = await world.agent("clerk", replies, id=f"agent-{uuid4()}", **own)
    (await agent.schedule("notes", PRIVATE, after=3600)).expect(200)
    blob = (await world.api.post(f"{agent.path}/blobs", PRIVATE)).expect(201)["blob"]
    await agent.send(PRIVATE, id="m")
    await agent.waits_for("approval")
    place = await workspace(world, name=PRIVATE, **own)
    project = await place.project(name=PRIVATE)
    for each in (place, project):
        (await each.teach("notes", PRIVATE)).expect(200)
    return {
        "agent": agent.id,
        "message": "m",
        "sha256": blob,
        "call": "c",
        "name": "notes",
        "workspace": place.id,
        "project": project.id,
        "path": "build.sh",
        "type": "clerk",
    }
