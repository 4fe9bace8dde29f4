"""What an agent is told of its workplace as a turn begins: knowledge, and a project's files."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Final, NamedTuple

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
from wakeline_schemas.projections.prompt import BYTES_PER_TOKEN

_CUT: Final = "\n[The rest is left out, for want of room.]"


class _Section(NamedTuple):
    before: str
    body: bytes = b""
    after: str = ""


async def brief(context: Context) -> None:
    """Sets `context.briefing`. Raises `ToolsUnavailable` or `Interrupted`."""
    platform, key, place = context.platform, context.agent.key, context.record.workplace
    assert place is not None
    overview = None if place.project is None else await _attach(context, place.project)
    sections: list[_Section] = []
    if context.preset.codebase:
        shared = await platform.knowledge.texts(agent_of(key.tenant, place.workspace))
        sections += _files("The workspace's knowledge files:", shared)
        if place.project is not None and overview is not None:
            builder = agent_of(key.tenant, place.workspace, place.project.id)
            own = await platform.knowledge.texts(builder)
            sections += _files("The project's knowledge files, which go before those:", own)
            sections += _codebase(context, place.project, overview)
    # It names no commit, so that a turn which only edits files leaves a provider's cache whole.
    if not (text := _fitted(sections, _room_bytes(context))):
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


def _codebase(context: Context, project: Checkout, overview: Overview) -> list[_Section]:
    facts = []
    if (template := templates_of(context.platform.settings).get(project.template)) is not None:
        facts.append(f"The build command is: {template.build}" if template.build else "")
        facts.append(f"Commands have {'the' if template.network else 'no'} network.")
    paths = [path if path.isprintable() else _quoted(path) for path in overview.paths]
    if overview.file_count > len(paths):
        paths.append("[There are more. Use list_files and search_files.]")
    listing = _Section("The project's files as this turn began:\n", "\n".join(paths).encode())
    told = _Section("\n".join(filter(None, facts)))
    return [told, listing, *_files("Of those:", overview.context)]


def _files(heading: str, texts: Mapping[str, str]) -> list[_Section]:
    files = [
        _Section(f"<file name={_quoted(name)}>\n", text.encode(), "\n</file>")
        for name, text in texts.items()
    ]
    return [_Section(heading), *files] if files else []


def _room_bytes(context: Context) -> int:
    """No summary shortens a briefing, so it must leave most of the window to the conversation."""
    main = context.main_model
    fallback = main and context.catalog.models.get(main.settings.fallback or "")
    windows = [each.settings.context_window for each in (main, fallback) if each is not None]
    return min(windows, default=0) * BYTES_PER_TOKEN // 3


def _fitted(sections: list[_Section], room_bytes: int) -> bytes:
    """The longest bodies are cut, to one length, so that a long file crowds out no short one."""

    def text(most_bytes: int) -> bytes:
        parts = (each.before + _cut(each.body, most_bytes) + each.after for each in sections)
        return "\n\n".join(parts).encode()

    if len(whole := text(room_bytes)) <= room_bytes:
        return whole
    too_many = bisect_right(range(room_bytes), room_bytes, key=lambda most: len(text(most)))
    return _cut(text(max(too_many - 1, 0)), room_bytes).encode()  # even the names may not fit


def _cut(data: bytes, most_bytes: int) -> str:
    if len(data) <= most_bytes + len(_CUT):
        return data.decode()
    return data[:most_bytes].decode(errors="ignore") + _CUT


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
