"""What a chat agent is shown of its workspace's projects."""

import asyncio
from contextlib import aclosing, suppress
from typing import Final

import msgspec

from wakeline_consumers.agent.context import Context
from wakeline_consumers.tools.results import as_json, shortened
from wakeline_infra.chats import workspaces
from wakeline_infra.control.directory import Listed
from wakeline_infra.trajectory.history import History
from wakeline_schemas.errors import Erased, Invalid, NotFound
from wakeline_schemas.projections import transcript
from wakeline_schemas.values import JsonObject, text_of

_PAGE_PROJECTS: Final = 50
_RECENT_ITEMS: Final = 30
_ITEM_CHARACTERS: Final = 1500


async def builder_of(context: Context, project: str) -> History:
    tenant = context.agent.key.tenant
    return await workspaces.find(context.platform, tenant, _workspace(context), project)


async def list_projects(context: Context, cursor: str, room_bytes: int) -> str:
    directory, tenant = context.platform.directory, context.agent.key.tenant
    projects: list[JsonObject] = []
    pages = directory.projects(tenant, _workspace(context), cursor[:200], _PAGE_PROJECTS)
    async with aclosing(pages):
        async for page in pages:
            summaries = await asyncio.gather(*(_summary(context, each) for each in page))
            for listed, summary in zip(page, summaries, strict=True):
                room_bytes -= len(msgspec.json.encode(summary))
                if projects and (room_bytes < 0 or len(projects) == _PAGE_PROJECTS):
                    return as_json(projects=projects, next=cursor)
                projects += filter(None, [summary])
                cursor = listed.row
    return as_json(projects=projects)


async def read_project(context: Context, project: str, room_bytes: int) -> str:
    builder = await builder_of(context, project)
    try:
        state = msgspec.to_builtins(await workspaces.describe_project(context.platform, builder))
        if state["build"] is not None:
            state["build"]["output"] = state["build"]["output"][-room_bytes // 8 :]
        room_bytes -= len(msgspec.json.encode(state))
        return as_json(**state, conversation=await _recent(builder, room_bytes))
    except Erased:  # to the loop, that would mean this agent
        raise NotFound("project_not_found", "The project was erased.") from None


async def _summary(context: Context, listed: Listed) -> JsonObject | None:
    platform = context.platform
    with suppress(Erased):
        found = await workspaces.describe_project(platform, platform.history(*listed[1:]))
        is_current = found.build is not None and found.build.commit == found.commit
        return {
            "id": found.id,
            "name": found.name,
            "agent": found.agent,
            "status": found.status,
            "build": found.build.status if found.build and is_current else "not_run",
        }
    return None


async def _recent(builder: History, room_bytes: int) -> list[JsonObject]:
    items: list[JsonObject] = []
    async with aclosing(builder.transcript_back(await builder.log.last_seq())) as found:
        async for item in found:
            room_bytes -= len(msgspec.json.encode(brief := _in_brief(item)))
            if room_bytes < 0 or len(items) == _RECENT_ITEMS:
                break
            items.append(brief)
    return items[::-1]


def _in_brief(item: transcript.TranscriptItem) -> JsonObject:
    if isinstance(item, transcript.FailureItem):
        return {"failed": shortened(item.error.message, _ITEM_CHARACTERS)}
    text = shortened(text_of(item.content), _ITEM_CHARACTERS)
    if isinstance(item, transcript.AssistantItem):
        calls = [f"{call.name}: {call.outcome or 'running'}" for call in item.calls]
        return {"from": "builder", "text": text, "calls": calls}
    return {"from": "user" if isinstance(item, transcript.UserItem) else item.sender, "text": text}


def _workspace(context: Context) -> str:
    """A builder directs no project, whatever tools its type has."""
    if (place := context.record.workplace) is None or place.project is not None:
        raise Invalid("no_workspace", "You are not the chat agent of a workspace.")
    return place.workspace
