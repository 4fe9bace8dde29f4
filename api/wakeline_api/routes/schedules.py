"""Messages that an agent is sent later, once or again and again."""

from typing import Final

from fastapi import Request, Response

from wakeline_api import views
from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import (
    Cursor,
    Limit,
    control_id,
    deliver,
    delivering,
    existing,
    page_by_name,
)
from wakeline_infra.control.sending import require_readable
from wakeline_infra.control.standing import Declared, Standing
from wakeline_infra.control.timing import first_time
from wakeline_infra.trajectory.history import History
from wakeline_schemas import limits
from wakeline_schemas.errors import Invalid, NotFound
from wakeline_schemas.events import ScheduleSet
from wakeline_schemas.messages import ScheduleReceived
from wakeline_schemas.projections.schedules import declared
from wakeline_schemas.requests import NewSchedule
from wakeline_schemas.values import ID_SHAPE, Timing, is_id, moment

router: Final = resource("schedules", "/agents/{agent}/schedules")


@router.get("", **documented(views.Page[views.Schedule]))
async def list_schedules(
    request: Request, agent: str, cursor: Cursor = None, limit: Limit = 1000
) -> Response:
    platform, history = await existing(request, agent, cached=True)
    found = (await Standing.load(platform.store, history.key)).schedules()
    schedules = {name: await _view(history, name, each) for name, each in found.items()}
    return answer(page_by_name(schedules, cursor, limit))


@router.put("/{name}", **documented(views.Schedule, takes=NewSchedule))
async def set_schedule(request: Request, agent: str, name: str) -> Response:
    """It replaces the one of that name. One that repeats as before keeps its next time."""
    new = await read_body(request, NewSchedule)
    platform, history = await existing(request, agent, cached=True)
    if not is_id(name):
        raise Invalid("invalid_request", f"A schedule's name must be {ID_SHAPE}.")
    await require_readable(platform, history, new.content)
    timing, due_ms = first_time(new, platform.sources.now_ms())
    others: dict[str, Declared] = {}

    async def has_room() -> None:
        nonlocal others
        others = (await Standing.load(platform.store, history.key)).schedules()
        if name not in others and len(others) >= limits.SCHEDULES:
            raise Invalid("too_many_schedules", f"An agent may have {limits.SCHEDULES} schedules.")

    event = ScheduleReceived(control_id(platform), name, new.content, timing, due_ms)
    async with delivering(platform):
        await platform.post.deliver(history.key, [event], guard=has_room)
    schedule = declared(others[name].schedule if name in others else None, 0, timing, due_ms)
    return answer(await _view(history, name, Declared(schedule, new.content)))


@router.delete("/{name}", **documented(views.Accepted))
async def remove_schedule(request: Request, agent: str, name: str) -> Response:
    platform, history = await existing(request, agent, cached=True)
    if name not in (await Standing.load(platform.store, history.key)).schedules():
        raise NotFound("schedule_not_found", f"There is no schedule `{name[:200]}`.")
    removal = ScheduleReceived(control_id(platform), name, None, Timing(), 0)
    await deliver(platform, history.key, removal)
    return answer(views.Accepted())


async def _view(history: History, name: str, found: Declared) -> views.Schedule:
    schedule, content = found
    if content is None:
        event = (await history.log.event(schedule.seq)).event
        assert isinstance(event, ScheduleSet)
        content = event.content
    timing = schedule.timing
    return views.Schedule(
        name, content, moment(schedule.due_ms), timing.every, timing.cron, timing.timezone
    )
