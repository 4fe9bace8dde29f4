"""Creating, finding and erasing workspaces and projects.

Each is the row of its agent, whose id follows from its own. So one conditional write creates it,
and the agent's erasure, which no crash stops, takes its knowledge and its repository along.
"""

import hashlib
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from wakeline_infra.control.erasure import request_erasure
from wakeline_infra.control.spawning import id_taken, is_repeat, metadata_of
from wakeline_infra.control.standing import Standing
from wakeline_infra.platform import Platform
from wakeline_infra.sandbox.port import Branch
from wakeline_infra.sandbox.templates import templates_of
from wakeline_infra.trajectory.history import History
from wakeline_schemas import views
from wakeline_schemas.agents import AgentRecord, Checkout, Workplace
from wakeline_schemas.errors import Invalid, NotFound, Unavailable
from wakeline_schemas.events import BuildFinished
from wakeline_schemas.requests import NewProject, NewWorkspace
from wakeline_schemas.settings.chats import BUILDER, CHAT
from wakeline_schemas.values import AgentKey, is_id, moment

_MAIN: Final = "main"


def agent_of(tenant: str, workspace: str, project: str | None = None) -> AgentKey:
    type, name = (CHAT, workspace) if project is None else (BUILDER, f"{workspace}/{project}")
    return AgentKey(tenant, f"{type}_{hashlib.sha256(name.encode()).hexdigest()[:20]}")


async def find(
    platform: Platform, tenant: str, workspace: str, project: str | None = None
) -> History:
    """The chat agent of a workspace, or the builder of a project."""
    kind, id = ("workspace", workspace) if project is None else ("project", project)
    if is_id(workspace) and is_id(id):
        record = await platform.directory.read(key := agent_of(tenant, workspace, project))
        if record is not None and record.is_principal and not record.erased:
            return platform.history(key, record)
    raise NotFound(f"{kind}_not_found", f"There is no {kind} `{id[:200]}`.")


async def create_workspace(platform: Platform, tenant: str, new: NewWorkspace) -> History:
    """Repeating it gives the same workspace."""
    _require_chats(platform)
    key = agent_of(tenant, id := new.id or f"workspace_{platform.sources.token()}")
    wanted = AgentRecord(CHAT, new.owner, new.metadata or {}, platform.sources.now_us())
    wanted = replace(wanted, workplace=Workplace(id, None, new.name))
    record = await platform.directory.read(key) or await platform.directory.create(key, wanted)
    if not is_repeat(record, wanted):
        raise id_taken("workspace", id, record)
    return platform.history(key, record)


async def create_project(
    platform: Platform, tenant: str, workspace: str, new: NewProject
) -> History:
    """Repeating it gives the same project."""
    chat, template = await find(platform, tenant, workspace), new.template or "default"
    _require_chats(platform)
    key = agent_of(tenant, workspace, id := new.id or f"project_{platform.sources.token()}")
    if (record := await platform.directory.read(key)) is None:
        changes = (await Standing.load(platform.store, chat.key)).configuration(chat.record)
        metadata = await metadata_of(chat, changes)
        # The repository comes first, so that a project that exists has one.
        checkout = await _begin_repository(platform, id, template)
        wanted = AgentRecord(BUILDER, chat.record.owner, metadata, platform.sources.now_us())
        wanted = replace(wanted, workplace=Workplace(workspace, checkout, new.name))
        if (record := await platform.directory.create(key, wanted)).project != checkout:
            await platform.sandboxes.erase(checkout.repository)
    place, project = record.workplace, record.project
    if record.erased or not (place and project and record.is_principal):
        raise id_taken("project", id, record)
    if (place.name, project.template) != (new.name, template):
        raise id_taken("project", id, record)
    try:  # an erasure of the workspace looks for projects after it, so one of the two sees this
        await find(platform, tenant, workspace)
    except NotFound:
        await request_erasure(platform, [key], cascade=True)
        raise
    return platform.history(key, record)


async def erase(platform: Platform, principal: History) -> None:
    """A project with its builder's forks, or a workspace with its projects."""
    (tenant, _), place = principal.key, principal.record.workplace
    assert place is not None

    async def erase_projects() -> None:
        if place.project is None:
            async for page in platform.directory.projects(tenant, place.workspace):
                await request_erasure(platform, [builder.key for builder in page], cascade=True)

    await erase_projects()  # first, so that a request which dies here can be made again
    await request_erasure(platform, [principal.key], cascade=True)
    await erase_projects()


async def describe_workspace(platform: Platform, chat: History) -> views.Workspace:
    record, place = chat.record, chat.record.workplace
    assert place is not None
    changes = (await Standing.load(platform.store, chat.key)).configuration(record)
    metadata, created = await metadata_of(chat, changes), moment(record.created_at_us // 1000)
    agent = chat.key.agent
    return views.Workspace(place.workspace, place.name, agent, record.owner, metadata, created)


async def describe_project(platform: Platform, builder: History) -> views.Project:
    place, project = builder.record.workplace, builder.record.project
    assert place is not None and project is not None and project.start is not None
    standing, build = await Standing.load(platform.store, builder.key), None
    if (work := standing.head.control.work) is not None and work.built_at:
        built = (await builder.log.event(work.built_at)).event
        assert isinstance(built, BuildFinished)
        build = views.Build(built.commit, built.status, built.output)
    return views.Project(
        id=project.id,
        workspace=place.workspace,
        name=place.name,
        template=project.template,
        agent=builder.key.agent,
        status=standing.status,
        commit=project.start if work is None else work.commit,
        build=build,
        created_at=moment(builder.record.created_at_us // 1000),
    )


async def _begin_repository(platform: Platform, id: str, template: str) -> Checkout:
    if template not in (templates := templates_of(platform.settings)):
        detail = f"There is no template `{template}`. The templates are: {', '.join(templates)}."
        raise Invalid("unknown_template", detail)
    sandboxes, repository = platform.sandboxes, f"project_{platform.sources.token()}"
    try:
        await sandboxes.create(repository, template)
        first = (await sandboxes.attach(Branch(repository, _MAIN, template))).commit
    except Unavailable:
        with suppress(Unavailable):
            await sandboxes.erase(repository)
        raise
    return Checkout(id, template, repository, _MAIN, first)


def _require_chats(platform: Platform) -> None:
    if platform.settings.chats is None:
        raise Invalid("chats_not_configured", "This service's configuration has no [chats].")
