"""Calls that wait for an approval or a result, and their answers."""

from contextlib import aclosing
from typing import Final

from fastapi import Request, Response

from wakeline_api import views
from wakeline_api.access.caller import caller_of
from wakeline_api.access.rights import require_may_post
from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import (
    Cursor,
    Limit,
    cursor_of,
    delivering,
    existing,
    row_of,
    service_of,
    tenant_of,
)
from wakeline_infra.control import answers, waiting
from wakeline_infra.control.standing import Standing
from wakeline_schemas.requests import Approval, CallResult

router: Final = resource("calls")


@router.get("/calls", **documented(views.Page[views.Call]))
async def list_calls(request: Request, cursor: Cursor = None, limit: Limit = 100) -> Response:
    """Of all agents. The one that has waited longest is first."""
    queue, page = service_of(request).platform.waiting, min(limit + 1, 128)
    calls: list[waiting.Waiting] = []
    async with aclosing(queue.oldest(tenant_of(request), row_of(cursor), page)) as found:
        async for each in found:
            calls.append(each)
            if len(calls) > limit:
                break
    return _page(calls, limit)


@router.get("/agents/{agent}/calls", **documented(views.Page[views.Call]))
async def list_agent_calls(
    request: Request, agent: str, cursor: Cursor = None, limit: Limit = 1000
) -> Response:
    platform, history = await existing(request, agent, cached=True)
    open = (await Standing.load(platform.store, history.key)).calls().values()
    calls = [waiting.Waiting(row, agent, c) for c in open if (row := waiting.row_of(agent, c))]
    after = row_of(cursor)
    return _page(sorted(each for each in calls if each.row > after), limit)


@router.post(
    "/agents/{agent}/calls/{call}/approval",
    **documented(views.Accepted, takes=Approval, statuses=[202]),
)
async def decide_call(request: Request, agent: str, call: str) -> Response:
    """The first decision stands. Another, or one for a call that is closed, is a 409."""
    approval = await read_body(request, Approval)
    platform, history = await existing(request, agent)
    async with delivering(platform):
        await answers.approve(platform, history, call, approval)
    return answer(views.Accepted(), 202)


@router.post(
    "/agents/{agent}/calls/{call}/result",
    **documented(views.Accepted, takes=CallResult, statuses=[202]),
)
async def post_result(request: Request, agent: str, call: str) -> Response:
    """For a client tool, or an http tool that answered 202. The first result stands."""
    result = await read_body(request, CallResult)
    platform, history = await existing(request, agent)
    await require_may_post(caller_of(request), platform, history, call)
    async with delivering(platform):
        await answers.post_result(platform, history, call, result)
    return answer(views.Accepted(), 202)


def _page(calls: list[waiting.Waiting], limit: int) -> Response:
    items = [views.call_view(each.agent, each.call) for each in calls[:limit]]
    return answer(views.Page(items, cursor_of(calls[limit - 1].row) if calls[limit:] else None))
