"""A project's files, as git holds them."""

from typing import Annotated, Final

from fastapi import Query, Request, Response

from wakeline_api.bodies import BYTES, answer, documented, inert
from wakeline_api.routes import resource
from wakeline_api.routes.workspaces import PROJECT, principal
from wakeline_api.service import Limit, bad_cursor, existing
from wakeline_infra.chats.branches import branch_of
from wakeline_infra.sandbox.port import Branch, Sandboxes
from wakeline_schemas import views
from wakeline_schemas.errors import NotFound

router: Final = resource("chats", PROJECT)

_COMMIT: Final = "^[0-9a-f]{7,64}$"
_Fork = Annotated[str | None, Query(description="A fork of the builder, for its own branch.")]
_Cursor = Annotated[str | None, Query(max_length=8192, description="The last page's `next`.")]


@router.get("/files", **documented(views.Page[views.ProjectFile]))
async def list_files(
    request: Request,
    workspace: str,
    project: str,
    agent: _Fork = None,
    cursor: _Cursor = None,
    limit: Limit = 1000,
) -> Response:
    """In order of their paths."""
    sandboxes, branch = await _branch(request, workspace, project, agent)
    try:
        after = bytes.fromhex(cursor or "").decode()
    except ValueError:
        raise bad_cursor() from None
    files = await sandboxes.files(branch, after, limit + 1)
    next = files[limit - 1].path.encode().hex() if files[limit:] else None
    return answer(views.Page([views.ProjectFile(f.path, f.size) for f in files[:limit]], next))


@router.get("/files/{path:path}", **documented(bytes, media_type=BYTES))
async def read_file(
    request: Request,
    workspace: str,
    project: str,
    path: str,
    agent: _Fork = None,
    commit: Annotated[str | None, Query(pattern=_COMMIT)] = None,
) -> Response:
    """By default, at the branch's head."""
    sandboxes, branch = await _branch(request, workspace, project, agent)
    return inert(await sandboxes.file(branch, path, commit))


@router.get("/diff", **documented(bytes, media_type="text/plain"))
async def read_diff(
    request: Request,
    workspace: str,
    project: str,
    agent: _Fork = None,
    since: Annotated[str | None, Query(alias="from", pattern=_COMMIT)] = None,
    until: Annotated[str | None, Query(alias="to", pattern=_COMMIT)] = None,
) -> Response:
    """A patch between two commits. By default, from the template to the branch's head."""
    sandboxes, branch = await _branch(request, workspace, project, agent)
    patch = await sandboxes.diff(branch, since, until)
    return inert(patch, "text/plain")


@router.get("/bundle", **documented(bytes, media_type=BYTES))
async def read_bundle(request: Request, workspace: str, project: str) -> Response:
    """The whole repository, as a file that `git clone` takes."""
    sandboxes, branch = await _branch(request, workspace, project, None)
    return inert(await sandboxes.bundle(branch.repository))


async def _branch(
    request: Request, workspace: str, project: str, fork: str | None
) -> tuple[Sandboxes, Branch]:
    platform, builder = await principal(request, workspace, project)
    main = builder.record.project
    own = main if fork is None else (await existing(request, fork))[1].record.project
    if main is None or own is None or own.repository != main.repository:
        raise NotFound("agent_not_found", f"The agent `{fork}` does not work on this project.")
    return platform.sandboxes, branch_of(own)
