"""What an agent is told of its workplace as a turn begins: knowledge, and a project's files."""

from collections.abc import Mapping

import msgspec

from wakeline_consumers.agent.context import Context
from wakeline_consumers.tools.interface import ToolsUnavailable
from wakeline_infra.chats.branches import branch_of
from wakeline_infra.chats.workspaces import agent_of
from wakeline_infra.sandbox.port import Overview
from wakeline_infra.sandbox.templates import templates_of
from wakeline_infra.trajectory.blobs import digest_of
from wakeline_schemas.agents import Checkout
from wakeline_schemas.errors import Refused, Unavailable
from wakeline_schemas.events import FilesCommitted


async def brief(context: Context) -> None:
    """Sets `context.briefing`. Raises `ToolsUnavailable` or `Interrupted`."""
    platform, key, place = context.platform, context.agent.key, context.record.workplace
    assert place is not None
    overview = None if place.project is None else await _attach(context, place.project)
    sections = []
    if context.preset.codebase:
        shared = await platform.knowledge.texts(agent_of(key.tenant, place.workspace))
        sections += _files("The workspace's knowledge files:", shared)
        if place.project is not None and overview is not None:
            builder = agent_of(key.tenant, place.workspace, place.project.id)
            own = await platform.knowledge.texts(builder)
            sections += _files("The project's knowledge files, which go before those:", own)
            sections += _codebase(context, place.project, overview)
    # It names no commit, so that a turn which only edits files leaves a provider's cache whole.
    if not (text := "\n\n".join(sections).encode()):
        context.briefing = None
    elif digest_of(text) != context.briefing:
        context.briefing = await platform.blobs.put(key, text)
    if overview is not None:
        context.journal.append(FilesCommitted(overview.commit))


async def _attach(context: Context, project: Checkout) -> Overview:
    context.seat.busy()
    try:
        attach = context.platform.sandboxes.attach(branch_of(project))
        return await context.attention.unless(context.inbox.interrupts, attach)
    except (Unavailable, Refused) as error:
        raise ToolsUnavailable(f"The project's sandbox is not ready. {error}") from None


def _codebase(context: Context, project: Checkout, overview: Overview) -> list[str]:
    facts = []
    if (template := templates_of(context.platform.settings).get(project.template)) is not None:
        facts.append(f"The build command is: {template.build}" if template.build else "")
        facts.append(f"Commands have {'the' if template.network else 'no'} network.")
    paths = [path if path.isprintable() else _quoted(path) for path in overview.paths]
    if overview.file_count > len(paths):
        paths.append("[There are more. Use list_files and search_files.]")
    listing = "\n".join(["The project's files as this turn began:", *paths])
    return ["\n".join(filter(None, facts)), listing, *_files("Of those:", overview.context)]


def _files(heading: str, texts: Mapping[str, str]) -> list[str]:
    files = [f"<file name={_quoted(name)}>\n{text}\n</file>" for name, text in texts.items()]
    return [heading, *files] if files else []


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
