"""Workspaces and their projects. To talk to either, send a message to its `agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Final, TypeVar

from fastapi import Request, Response

from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import (
    Cursor,
    Limit,
    cursor_of,
    page_by_name,
    row_of,
    service_of,
    tenant_of,
)
from wakeline_infra.chats import workspaces
from wakeline_infra.control.directory import Listed, Pages
from wakeline_infra.platform import Platform
from wakeline_infra.sandbox.templates import templates_of
from wakeline_infra.trajectory.history import History
from wakeline_schemas import views
from wakeline_schemas.errors import Erased
from wakeline_schemas.requests import NewProject, NewWorkspace

router: Final = resource("chats")

T = TypeVar("T")

WORKSPACE: Final = "/workspaces/{workspace}"
PROJECT: Final = f"{WORKSPACE}/projects/{{project}}"
_BATCH: Final = 128


async def principal(
    request: Request, workspace: str, project: str | None = None
) -> tuple[Platform, History]:
    """The agent of the caller's workspace or project. Raises `NotFound`."""
    platform = service_of(request).platform
    return platform, await workspaces.find(platform, tenant_of(request), workspace, project)


@router.post("/workspaces", **documented(views.Workspace, takes=NewWorkspace, statuses=[201]))
async def create_workspace(request: Request) -> Response:
    """With its chat agent. With an `id`, repeating the request gives the same workspace."""
    new, platform = await read_body(request, NewWorkspace), service_of(request).platform
    chat = await workspaces.create_workspace(platform, tenant_of(request), new)
    return answer(await workspaces.describe_workspace(platform, chat), 201)


@router.get("/workspaces", **documented(views.Page[views.Workspace]))
async def list_workspaces(request: Request, cursor: Cursor = None, limit: Limit = 50) -> Response:
    """Newest first."""
    platform, batch = service_of(request).platform, min(limit + 1, _BATCH)
    found = platform.directory.workspaces(tenant_of(request), row_of(cursor), batch)
    return answer(await _page(platform, found, limit, workspaces.describe_workspace))


@router.get(WORKSPACE, **documented(views.Workspace))
async def read_workspace(request: Request, workspace: str) -> Response:
    return answer(await workspaces.describe_workspace(*await principal(request, workspace)))


@router.delete(WORKSPACE, **documented(views.Accepted, statuses=[202]))
async def erase_workspace(request: Request, workspace: str) -> Response:
    """Erase it, its projects, their repositories, and all their agents and forks."""
    await workspaces.erase(*await principal(request, workspace))
    return answer(views.Accepted(), 202)


@router.post(f"{WORKSPACE}/projects", **documented(views.Project, takes=NewProject, statuses=[201]))
async def create_project(request: Request, workspace: str) -> Response:
    """With its builder, and a repository that begins as the template."""
    new, platform = await read_body(request, NewProject), service_of(request).platform
    builder = await workspaces.create_project(platform, tenant_of(request), workspace, new)
    return answer(await workspaces.describe_project(platform, builder), 201)


@router.get(f"{WORKSPACE}/projects", **documented(views.Page[views.Project]))
async def list_projects(
    request: Request, workspace: str, cursor: Cursor = None, limit: Limit = 50
) -> Response:
    """Newest first."""
    (platform, chat), batch = await principal(request, workspace), min(limit + 1, _BATCH)
    found = platform.directory.projects(chat.key.tenant, workspace, row_of(cursor), batch)
    return answer(await _page(platform, found, limit, workspaces.describe_project))


@router.get(PROJECT, **documented(views.Project))
async def read_project(request: Request, workspace: str, project: str) -> Response:
    return answer(await workspaces.describe_project(*await principal(request, workspace, project)))


@router.delete(PROJECT, **documented(views.Accepted, statuses=[202]))
async def erase_project(request: Request, workspace: str, project: str) -> Response:
    """Erase it, its repository, and its builder with its forks."""
    await workspaces.erase(*await principal(request, workspace, project))
    return answer(views.Accepted(), 202)


@router.get("/templates", **documented(views.Page[views.Template]))
async def list_templates(request: Request, cursor: Cursor = None, limit: Limit = 1000) -> Response:
    """What a project can begin from. There are none without `[chats]`."""
    settings = service_of(request).platform.settings
    templates = {
        name: views.Template(name, each.description, each.build, each.network)
        for name, each in (templates_of(settings) if settings.chats else {}).items()
    }
    return answer(page_by_name(templates, cursor, limit))


async def _page(
    platform: Platform,
    found: Pages,
    limit: int,
    describe: Callable[[Platform, History], Awaitable[T]],
) -> views.Page[T]:
    async def unless_erased(listed: Listed) -> tuple[str, T] | None:
        with suppress(Erased):
            return listed.row, await describe(platform, platform.history(listed.key, listed.record))
        return None

    rows: list[tuple[str, T]] = []
    async with aclosing(found):
        async for page in found:
            rows += filter(None, await asyncio.gather(*map(unless_erased, page)))
            if len(rows) > limit:
                break
    next = cursor_of(rows[limit - 1][0]) if rows[limit:] else None
    return views.Page([item for _, item in rows[:limit]], next)
