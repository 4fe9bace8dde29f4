"""The AG-UI protocol: a run is one POST, answered with server-sent events."""

from contextlib import suppress
from typing import Final

import msgspec
from fastapi import Request, Response

from wakeline_api.access.caller import caller_of
from wakeline_api.ag_ui.intake import Intake
from wakeline_api.ag_ui.run import Run
from wakeline_api.ag_ui.run_input import RunAgentInput, as_id, read_input
from wakeline_api.bodies import documented, read_bytes
from wakeline_api.routes import resource
from wakeline_api.service import existing, service_of, tenant_of
from wakeline_infra.control import spawning
from wakeline_infra.trajectory.history import History
from wakeline_schemas import limits
from wakeline_schemas.errors import Conflict
from wakeline_schemas.requests import NewAgent, convert_request
from wakeline_schemas.values import AgentKey

router: Final = resource("ag-ui")

_RUN: Final = documented(bytes, takes=RunAgentInput, media_type="text/event-stream")


@router.post("/agents/{agent}/ag-ui", **_RUN)
async def run_agent(request: Request, agent: str) -> Response:
    """The thread is this agent, whatever `threadId` says."""
    run = read_input(await read_bytes(request, limits.UPLOAD_BYTES))
    return await _run(request, (await existing(request, agent))[1], run)


@router.post("/types/{type}/ag-ui", **_RUN)
async def run_thread(request: Request, type: str) -> Response:
    """`threadId` is the agent's id. A thread's first run creates it, with that run's `tools`."""
    run = read_input(await read_bytes(request, limits.UPLOAD_BYTES))
    platform, key = service_of(request).platform, AgentKey(tenant_of(request), as_id(run.thread_id))
    if await platform.directory.read(key) is None:
        fields = {"type": type, "tools": msgspec.to_builtins(run.tools)}
        with suppress(Conflict):  # another run came first
            await spawning.spawn(platform, key, convert_request(fields, NewAgent))
    _, history = await existing(request, key.agent)
    if history.record.type != type:
        raise Conflict("id_conflict", f"The agent `{key.agent}` has another type.")
    return await _run(request, history, run)


async def _run(request: Request, history: History, given: RunAgentInput) -> Response:
    service, caller = service_of(request), caller_of(request)
    await Intake(service.platform, history, caller).take(given)
    await (run := Run(service.hub, caller, history, given)).prepare()
    return run
