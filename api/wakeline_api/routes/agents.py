"""Spawning, finding, changing and erasing agents, and their types."""

import asyncio
from contextlib import aclosing
from typing import Annotated, Final

import msgspec
from fastapi import Query, Request, Response

from wakeline_api import views
from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import (
    Cursor,
    Limit,
    control_id,
    cursor_of,
    deliver,
    delivering,
    existing,
    page_by_name,
    row_of,
    service_of,
    tenant_of,
)
from wakeline_infra.chats import workspaces
from wakeline_infra.control import spawning
from wakeline_infra.control.directory import Listed
from wakeline_infra.control.erasure import request_erasure
from wakeline_infra.control.post import Delivery, id_conflict
from wakeline_infra.control.sending import compose
from wakeline_infra.control.standing import Standing
from wakeline_infra.control.types import budget_of, require_budget, require_model, revision_of
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.head import Head
from wakeline_infra.trajectory.history import History
from wakeline_schemas.errors import Conflict, Damaged, Erased
from wakeline_schemas.messages import PatchReceived
from wakeline_schemas.projections.control import Status
from wakeline_schemas.requests import AgentPatch, NewAgent, NewFork, NewMessage
from wakeline_schemas.values import AgentKey, Changes, Failure

router: Final = resource("agents")

_MOST_SCANNED: Final = 1000  # a filter that few agents pass gets a short page, and a `next`
_Filter = Annotated[str | None, Query(min_length=1, max_length=256)]


@router.post("/agents", **documented(views.Agent, takes=NewAgent, statuses=[201]))
async def spawn_agent(request: Request) -> Response:
    """Create an agent. With an `id`, repeating the request gives the same agent."""
    new, platform = await read_body(request, NewAgent), service_of(request).platform
    key = _new_key(request, new.id)
    record, head = await spawning.spawn(platform, key, new)
    return answer(await _view(platform, platform.history(key, record), head), 201)


@router.post("/agents/{agent}/forks", **documented(views.Agent, takes=NewFork, statuses=[201]))
async def fork_agent(request: Request, agent: str) -> Response:
    """A new agent that starts from this one's history, and copies none of it."""
    new = await read_body(request, NewFork)
    platform, source = await existing(request, agent)
    key = _new_key(request, new.id)
    record, head = await spawning.fork(platform, source, key, new)
    history = platform.history(key, record)
    if new.content is not None:
        head = None
        letter = await compose(
            platform, history, views.FIRST_MESSAGE, NewMessage(content=new.content)
        )
        async with delivering(platform, f"send it again with the id `{key.agent}`"):
            if await platform.post.deliver(key, [letter]) == [Delivery.CONFLICT]:
                raise id_conflict(views.FIRST_MESSAGE)
    return answer(await _view(platform, history, head), 201)


@router.get("/agents", **documented(views.Page[views.Agent]))
async def list_agents(
    request: Request,
    owner: _Filter = None,
    type: _Filter = None,
    parent: _Filter = None,
    forked_from: _Filter = None,
    status: Status | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Response:
    """Newest first. A filtered page may be short, or empty, and still have a `next`."""
    platform, batch = service_of(request).platform, min(limit + 1, 128)
    found = platform.directory.newest(
        tenant_of(request),
        parent=parent,
        forked_from=forked_from,
        owner=owner,
        type=type,
        after=row_of(cursor),
        page=batch,
    )

    async def view_if_wanted(listed: Listed) -> views.Agent | None:
        record = listed.record
        source = record.fork.source if record.fork else None
        asked = (type, record.type), (owner, record.owner), (forked_from, source)
        if any(wanted not in (None, has) for wanted, has in asked):  # this spares reading its log
            return None
        agent = await _view_unless_erased(platform, listed)
        return agent if agent is not None and status in (None, agent.status) else None

    items: list[views.Agent] = []
    last: Listed | None = None
    scanned = 0
    async with aclosing(found):
        async for page in found:
            agents = await asyncio.gather(*map(view_if_wanted, page))
            for listed, agent in zip(page, agents, strict=True):
                if last is not None and (
                    len(items) == limit or scanned >= max(limit, _MOST_SCANNED)
                ):
                    return answer(views.Page(items, cursor_of(last.row)))
                if agent is not None:
                    items.append(agent)
                last, scanned = listed, scanned + 1
    return answer(views.Page(items))


@router.get("/agents/{agent}", **documented(views.Agent))
async def read_agent(request: Request, agent: str) -> Response:
    return answer(await _view(*await existing(request, agent, cached=True)))


@router.patch("/agents/{agent}", **documented(views.Agent, takes=AgentPatch))
async def change_agent(request: Request, agent: str) -> Response:
    """It applies before the next model call or retry, as an event."""
    patch = await read_body(request, AgentPatch)
    platform, history = await existing(request, agent)
    key, record, settings = history.key, history.record, platform.settings
    if patch.model is not None:
        require_model(settings, patch.model)
    if patch.model is not None or patch.budget.given():
        now = (await Standing.load(platform.store, key)).configuration(record)
        require_budget(settings, record.type, patch.budget, patch.model or now.model, now.budget)
    instructions = metadata = None
    if patch.instructions is not None:
        instructions = await platform.blobs.put(key, patch.instructions.encode())
    if patch.metadata is not None:
        metadata = await platform.blobs.put(key, msgspec.json.encode(patch.metadata))
    if (changes := Changes(instructions, patch.model, metadata, patch.budget)) != Changes():
        await deliver(platform, key, PatchReceived(control_id(platform), changes))
    return answer(await _view(platform, history))


@router.delete("/agents/{agent}", **documented(views.Accepted, statuses=[202]))
async def erase_agent(request: Request, agent: str, cascade: bool = False) -> Response:
    """Erase it and its subagents. With `cascade`, their forks too, which otherwise forbid it."""
    platform, history = await existing(request, agent)
    if not history.record.is_principal:
        await request_erasure(platform, [history.key], cascade)
    elif cascade:
        await workspaces.erase(platform, history)
    else:
        kind = "project" if history.record.project else "workspace"
        detail = f"A {kind} depends on this agent. Erase that, or pass `cascade=true`."
        raise Conflict(f"has_{kind}", detail)
    return answer(views.Accepted(), 202)


@router.get("/types", **documented(views.Page[views.AgentType]))
async def list_types(request: Request, cursor: Cursor = None, limit: Limit = 1000) -> Response:
    settings = service_of(request).platform.settings
    types = {
        name: views.AgentType(name, revision_of(settings, name), type.model, type.tools)
        for name, type in settings.agents.items()
    }
    return answer(page_by_name(types, cursor, limit))


def _new_key(request: Request, id: str | None) -> AgentKey:
    sources = service_of(request).platform.sources
    return AgentKey(tenant_of(request), id or f"agent_{sources.token()}")


async def _view(platform: Platform, history: History, new: Head | None = None) -> views.Agent:
    """`new`: the head of an agent that this request has made, and sent nothing to."""
    standing = await Standing.load(platform.store, history.key) if new is None else Standing.at(new)
    changes = standing.configuration(history.record)
    if (type := platform.settings.agents.get(history.record.type)) is not None:
        budget, model = budget_of(type, changes.budget), changes.model or type.model
        changes = msgspec.structs.replace(changes, budget=budget, model=model)
    metadata = await spawning.metadata_of(history, changes)
    return views.agent_view(history.key, history.record, standing, changes, metadata)


async def _view_unless_erased(platform: Platform, listed: Listed) -> views.Agent | None:
    try:
        return await _view(platform, platform.history(listed.key, listed.record))
    except Erased:
        return None
    except Damaged as error:  # it must not hide the rest of the list
        record, head = listed.record, Head()
        head.control.last_error = Failure("damaged", str(error))
        return views.agent_view(
            listed.key, record, Standing.at(head), record.configuration, record.metadata
        )
