"""Stopping an agent, reverting it and compacting it. Each is one more thing in its inbox."""

import asyncio
from contextlib import suppress
from typing import Final

from fastapi import Request, Response

from wakeline_api import views
from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import control_id, deliver, existing
from wakeline_infra.control.standing import Standing
from wakeline_infra.platform import Platform
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.messages import CompactionAsked, RevertReceived, StopReceived
from wakeline_schemas.requests import NewRevert
from wakeline_schemas.values import AgentKey

router: Final = resource("steering", "/agents/{agent}")

_PAUSES_S: Final = (0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.4)


@router.post("/stop", **documented(views.Accepted, statuses=[202]))
async def stop_agent(request: Request, agent: str) -> Response:
    """Cancel its turn, its queued messages and its subagents, until the next user message."""
    platform, history = await existing(request, agent, cached=True)
    await _steer(platform, history.key, StopReceived(control_id(platform)))
    return answer(views.Accepted(), 202)


@router.post("/revert", **documented(views.Accepted, takes=NewRevert, statuses=[202]))
async def revert_agent(request: Request, agent: str) -> Response:
    """Go on from an earlier boundary. What follows it stays readable, and can be gone back to."""
    revert = await read_body(request, NewRevert)
    platform, history = await existing(request, agent)
    if revert.to:
        await history.require_boundary(revert.to)
    await _steer(platform, history.key, RevertReceived(control_id(platform), revert.to))
    return answer(views.Accepted(), 202)


@router.post("/compact", **documented(views.Accepted, statuses=[202]))
async def compact_agent(request: Request, agent: str) -> Response:
    """Summarize the conversation in the background, from the next boundary."""
    platform, history = await existing(request, agent, cached=True)
    await deliver(platform, history.key, CompactionAsked(control_id(platform)))
    return answer(views.Accepted(), 202)


async def _steer(platform: Platform, key: AgentKey, event: StopReceived | RevertReceived) -> None:
    """Gives a worker a second to obey, so that the caller's next read finds the events."""
    await deliver(platform, key, event)
    with suppress(Unavailable):
        for pause_s in _PAUSES_S:
            await asyncio.sleep(pause_s)
            if event not in (await Standing.load(platform.store, key)).controls:
                return
