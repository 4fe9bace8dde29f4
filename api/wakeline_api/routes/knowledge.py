"""Text that a workspace's agents, or a project's builder, are shown from their next turn on."""

from typing import Final

from fastapi import Request, Response

from wakeline_api.bodies import answer, documented, inert, read_bytes
from wakeline_api.routes import resource
from wakeline_api.routes.workspaces import PROJECT, WORKSPACE, principal
from wakeline_api.service import Cursor, Limit, page_by_name
from wakeline_schemas import limits, views
from wakeline_schemas.errors import Invalid, Malformed
from wakeline_schemas.requests import decode_text

router: Final = resource("chats")

_NAME_CHARACTERS: Final = 128
_LISTED: Final = documented(views.Page[views.Knowledge])
_READ: Final = documented(bytes, media_type="text/plain")
_WRITTEN: Final = documented(views.Knowledge, takes=bytes)
_REMOVED: Final = documented(views.Accepted)


@router.get(f"{WORKSPACE}/knowledge", **_LISTED)
async def list_workspace_knowledge(
    request: Request, workspace: str, cursor: Cursor = None, limit: Limit = 1000
) -> Response:
    return await _list(request, workspace, None, cursor, limit)


@router.get(f"{PROJECT}/knowledge", **_LISTED)
async def list_project_knowledge(
    request: Request, workspace: str, project: str, cursor: Cursor = None, limit: Limit = 1000
) -> Response:
    return await _list(request, workspace, project, cursor, limit)


@router.get(f"{WORKSPACE}/knowledge/{{name}}", **_READ)
async def read_workspace_knowledge(request: Request, workspace: str, name: str) -> Response:
    return await _read(request, workspace, None, name)


@router.get(f"{PROJECT}/knowledge/{{name}}", **_READ)
async def read_project_knowledge(
    request: Request, workspace: str, project: str, name: str
) -> Response:
    return await _read(request, workspace, project, name)


@router.put(f"{WORKSPACE}/knowledge/{{name}}", **_WRITTEN)
async def put_workspace_knowledge(request: Request, workspace: str, name: str) -> Response:
    """The body is the text, in UTF-8. The chat agent and every builder are shown it."""
    return await _put(request, workspace, None, name)


@router.put(f"{PROJECT}/knowledge/{{name}}", **_WRITTEN)
async def put_project_knowledge(
    request: Request, workspace: str, project: str, name: str
) -> Response:
    """The body is the text, in UTF-8. The project's builder is shown it."""
    return await _put(request, workspace, project, name)


@router.delete(f"{WORKSPACE}/knowledge/{{name}}", **_REMOVED)
async def remove_workspace_knowledge(request: Request, workspace: str, name: str) -> Response:
    return await _remove(request, workspace, None, name)


@router.delete(f"{PROJECT}/knowledge/{{name}}", **_REMOVED)
async def remove_project_knowledge(
    request: Request, workspace: str, project: str, name: str
) -> Response:
    return await _remove(request, workspace, project, name)


async def _list(
    request: Request, workspace: str, project: str | None, cursor: str | None, limit: int
) -> Response:
    platform, owner = await principal(request, workspace, project)
    return answer(page_by_name(await platform.knowledge.files(owner.key), cursor, limit))


async def _read(request: Request, workspace: str, project: str | None, name: str) -> Response:
    platform, owner = await principal(request, workspace, project)
    text = await platform.knowledge.get(owner.key, name)
    return inert(text, "text/plain")


async def _put(request: Request, workspace: str, project: str | None, name: str) -> Response:
    text = decode_text(await read_bytes(request, limits.KNOWLEDGE_BYTES), "not_text")
    platform, owner = await principal(request, workspace, project)
    if "\0" in text:
        raise Malformed("not_text", "The body has a NUL byte. Save the file as text, in UTF-8.")
    if len(name) > _NAME_CHARACTERS or not name.isprintable():
        detail = f"A knowledge file's name must be up to {_NAME_CHARACTERS} printable characters."
        raise Invalid("invalid_request", detail)
    return answer(await platform.knowledge.put(owner.key, name, text))


async def _remove(request: Request, workspace: str, project: str | None, name: str) -> Response:
    platform, owner = await principal(request, workspace, project)
    await platform.knowledge.remove(owner.key, name)
    return answer(views.Accepted())
