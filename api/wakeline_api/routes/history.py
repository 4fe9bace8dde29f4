"""Reading what happened. Each read costs its page, not the history."""

import asyncio
import re
from contextlib import aclosing
from typing import Annotated, Final

import msgspec
from fastapi import Query, Request, Response

from wakeline_api import views
from wakeline_api.access.caller import caller_of
from wakeline_api.bodies import answer, documented
from wakeline_api.routes import resource
from wakeline_api.service import Cursor, Limit, Seq, bad_cursor, cursor_of, existing, row_of
from wakeline_infra.control.directory import Listed
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.log import INBOX, MAIN, Log
from wakeline_schemas import limits
from wakeline_schemas.access import Hidden
from wakeline_schemas.agents import side_head, side_key
from wakeline_schemas.commits import AnyEvent, event_id
from wakeline_schemas.errors import NotFound
from wakeline_schemas.values import is_id

router: Final = resource("history", "/agents/{agent}")

_Head = Annotated[str, Query(max_length=256)]
_CURSOR: Final = re.compile(r"(after|before)-(\d{1,18})", re.ASCII)


class EventPage(msgspec.Struct):
    """Each event also has `seq`, `id`, `parent`, `at` and `agent`."""

    items: list[AnyEvent | Hidden]
    next: str | None


@router.get("/heads", **documented(views.Page[views.NamedHead]))
async def list_heads(
    request: Request, agent: str, cursor: Cursor = None, limit: Limit = 100
) -> Response:
    """`main` and `inbox`, then up to `limit` side trajectories, newest first."""
    platform, history = await existing(request, agent)
    logs = {} if cursor else {MAIN: history.log, INBOX: platform.log(history.key, INBOX)}
    sides: list[Listed] = []
    async with aclosing(platform.directory.sides(history.key, row_of(cursor), limit + 1)) as found:
        async for page in found:
            if len(sides := sides + page) > limit:
                break
    for side in sides[:limit]:
        logs[side_head(side.record.spawned_at)] = platform.log(side.key, MAIN)
    heads = [
        views.NamedHead(name, 0, None)
        if last is None
        else views.NamedHead(name, last.last_seq, event_id(last.token, last.size - 1))
        for name, last in zip(
            logs, await asyncio.gather(*map(Log.last, logs.values())), strict=True
        )
    ]
    return answer(views.Page(heads, cursor_of(sides[limit - 1].row) if sides[limit:] else None))


@router.get("/events", **documented(EventPage))
async def list_events(
    request: Request,
    agent: str,
    head: _Head = MAIN,
    after: Seq = None,
    before: Seq = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """Oldest first, inherited ones too. With `before` alone, pages go back in time from there."""
    if head != MAIN:
        caller_of(request).require_key("read any head but `main`")
    log, last = await _head(*await existing(request, agent), head)
    backward = after is None and before is not None
    if cursor:
        direction, seq = _parse(cursor)
        backward = direction == "before"
        after, before = (after, seq) if backward else (seq, before)
    first = (after or 0) + 1
    last = last if before is None else min(last, before - 1)

    items: list[msgspec.Raw] = []
    next, size_bytes = None, 0
    async with aclosing(
        log.events_back(last) if backward else log.events(first - 1, last)
    ) as found:
        async for placed in found:
            if placed.seq < first:
                break
            items.append(item := msgspec.Raw(views.event_json(placed)))
            if (size_bytes := size_bytes + len(item)) > limits.PAGE_BYTES or len(items) == limit:
                if placed.seq != (first if backward else last):
                    next = f"{'before' if backward else 'after'}-{placed.seq}"
                break
    return answer(views.Page(items[::-1] if backward else items, next))


@router.get("/transcript", **documented(views.Transcript))
async def read_transcript(
    request: Request, agent: str, cursor: Cursor = None, limit: Limit = 100
) -> Response:
    """The conversation as a chat UI shows it, less what was reverted."""
    _, history = await existing(request, agent)
    start = end = await history.log.last_seq()
    if cursor:
        direction, seq = _parse(cursor)
        if direction != "before":
            raise bad_cursor()
        start = min(end, seq - 1)

    items: list[msgspec.Raw] = []
    next, size_bytes = None, 0
    async with aclosing(history.transcript_back(start)) as found:
        async for item in found:
            items.append(encoded := msgspec.Raw(msgspec.json.encode(item)))
            if (size_bytes := size_bytes + len(encoded)) > limits.PAGE_BYTES or len(items) == limit:
                next = f"before-{item.seq}" if item.seq > 1 else None
                break
    return answer({"items": items[::-1], "next": next, "seq": end})


@router.get("/prompt", **documented(views.ReplayedPrompt))
async def replay_prompt(
    request: Request, agent: str, at: Seq = None, head: _Head = MAIN
) -> Response:
    """The request that the `IterationStart` at `at` sent to the model. By default, the last."""
    platform, history = await existing(request, agent)
    source, _ = await _head(platform, history, head)
    if not isinstance(source, History):
        raise NotFound("head_not_found", "The inbox has no prompts.")
    replay = await platform.prompts.replay(source, at)
    return answer(views.ReplayedPrompt(replay.seq, msgspec.Raw(replay.request), replay.verified))


async def _head(platform: Platform, history: History, name: str) -> tuple[History | Log, int]:
    """What to read a head's events from, and where they end."""
    if name == INBOX:
        return (inbox := platform.log(history.key, INBOX)), await inbox.last_seq()
    if name != MAIN:
        key = side_key(history.key, name)
        if not is_id(name) or (record := await platform.directory.find(key)) is None:
            raise NotFound("head_not_found", f"There is no head `{name}`.")
        history = platform.history(key, record)
    return history, await history.log.last_seq()


def _parse(cursor: str) -> tuple[str, int]:
    if (found := _CURSOR.fullmatch(cursor)) is None:
        raise bad_cursor()
    return found[1], int(found[2])
