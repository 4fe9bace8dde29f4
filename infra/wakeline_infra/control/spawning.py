"""New agents: spawned by a caller, or forked from another's history."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

import msgspec

from wakeline_infra.chats.branches import branch_of, workplace_of_fork
from wakeline_infra.config.schema import compile_schema
from wakeline_infra.control.sending import require_readable_by
from wakeline_infra.control.standing import Standing
from wakeline_infra.control.ties import Ties
from wakeline_infra.control.types import (
    model_of,
    require_budget,
    require_prices,
    require_spawnable,
    require_type,
)
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.blobs import digest_of
from wakeline_infra.trajectory.head import Head, load_head
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.log import MAIN, Fenced
from wakeline_schemas.agents import AgentRecord, ForkPoint
from wakeline_schemas.avro.codec import TOOLS
from wakeline_schemas.commits import Commit, StoredCommit
from wakeline_schemas.errors import Conflict, Invalid, Unavailable
from wakeline_schemas.events import ThreadForkConfig
from wakeline_schemas.projections.control import apply
from wakeline_schemas.projections.prompt import BYTES_PER_TOKEN
from wakeline_schemas.requests import ClientTool, NewAgent, NewFork
from wakeline_schemas.settings import BUILT_IN_TOOLS, AgentSettings, Preset, Settings
from wakeline_schemas.setup import ClientTools, ToolDefinition
from wakeline_schemas.state import Control
from wakeline_schemas.values import NO_BUDGET, AgentKey, Changes, JsonObject


class Born(NamedTuple):
    record: AgentRecord
    head: Head | None  # if this very call made the agent, which spares its caller a read


async def spawn(platform: Platform, key: AgentKey, new: NewAgent) -> Born:
    """Repeating it gives the same agent. Another agent under the same id is a conflict."""
    type = require_spawnable(platform.settings, new.type)
    require_budget(platform.settings, new.type, new.budget or NO_BUDGET, None)
    blobs = (new.instructions or "").encode(), _encoded_tools(type, new.tools or [])
    instructions, tools = (digest_of(data) if data else None for data in blobs)
    wanted = AgentRecord(
        type=new.type,
        owner=new.owner,
        metadata=new.metadata or {},
        created_at_us=platform.sources.now_us(),
        instructions=instructions,
        tools=tools,
        budget=new.budget or NO_BUDGET,
    )
    is_new = False
    if (record := await platform.directory.read(key)) is None:
        for data in filter(None, blobs):
            await platform.blobs.put(key, data)
        is_new = (record := await platform.directory.create(key, wanted)) == wanted
    if not is_repeat(record, wanted):
        raise id_taken("agent", key.agent, record)
    return Born(record, Head() if is_new else None)


def is_repeat(record: AgentRecord, wanted: AgentRecord) -> bool:
    wanted = msgspec.structs.replace(wanted, created_at_us=record.created_at_us)
    # As JSON, because to Python 1 and true are equal.
    return msgspec.json.encode(record, order="sorted") == msgspec.json.encode(
        wanted, order="sorted"
    )


def _encoded_tools(type: AgentSettings, tools: list[ClientTool]) -> bytes:
    definitions: dict[str, ToolDefinition] = {}
    for tool in tools:
        if tool.name in (*definitions, *type.tools, *BUILT_IN_TOOLS):
            raise Invalid("invalid_tool", f"The agent has another tool named `{tool.name}`.")
        parameters = tool.parameters or {"type": "object", "properties": {}}
        if parameters.get("type") != "object":
            raise Invalid("invalid_tool", f"The `parameters` of `{tool.name}` must be an object's.")
        compile_schema(parameters)
        definitions[tool.name] = ToolDefinition(tool.name, tool.description, parameters)
    ordered = [definitions[name] for name in sorted(definitions)]
    return TOOLS.encode(ClientTools(ordered)) if tools else b""


async def fork(platform: Platform, source: History, key: AgentKey, new: NewFork) -> Born:
    """It copies nothing. Repeating it gives the same fork, though the source has moved on."""
    type = new.type or source.record.type
    # A subagent's preset frames it as its parent's worker, which a caller's fork of it is not.
    keeps_preset = type == source.record.type and source.record.parent is None
    preset = new.preset or (source.record.preset if keeps_preset else None)
    is_new = False
    if (record := await platform.directory.read(key)) is None:
        wanted = await _fork_record(platform, source, key, new.at, type, preset)
        # Before the fork exists, so that a refusal leaves nothing.
        model = model_of(platform.settings, type, wanted.model)
        await require_readable_by(model, source, new.content or "")
        await Ties(platform, source.key).tie(key.agent)
        is_new = (record := await platform.directory.create(key, wanted)) == wanted
    if (
        record.erased
        or record.fork is None
        or record.parent is not None
        or (record.fork.source, record.type, record.preset) != (source.key.agent, type, preset)
        or new.at not in (None, record.fork.seq)
    ):
        raise id_taken("agent", key.agent, record)
    history, head = platform.history(key, record), None
    if is_new:
        head = await _begin(platform, history)
    else:
        await begin_fork(platform, history)
    if record.project is not None:
        with suppress(Unavailable):  # its first use makes the branch too
            await platform.sandboxes.attach(branch_of(record.project))
    return Born(record, head)


async def _fork_record(
    platform: Platform,
    source: History,
    key: AgentKey,
    at: int | None,
    type: str,
    preset: str | None,
) -> AgentRecord:
    settings, record = platform.settings, source.record
    (require_type if record.workplace else require_spawnable)(settings, type)
    if preset is not None and settings.preset(preset) is None:
        raise Invalid("unknown_preset", f"There is no preset `{preset}`.")
    standing = await Standing.load(platform.store, source.key)
    if at is not None:
        await source.require_boundary(at)
    elif (at := await source.last_boundary(standing.head.last)) is None:
        raise Invalid("not_a_boundary", "The agent has no boundary to fork from yet.")
    changes = standing.configuration(record)
    model = changes.model if type == record.type else None
    if type != record.type and changes.budget.credits is not None:
        require_prices(settings, type, model)
    return AgentRecord(
        type=type,
        owner=record.owner,
        metadata=await metadata_of(source, changes),
        created_at_us=platform.sources.now_us(),
        instructions=changes.instructions,
        tools=record.tools,
        budget=changes.budget,
        model=model,
        preset=preset,
        fork=ForkPoint(source.key.agent, at),
        workplace=await workplace_of_fork(source, at, key.agent),
    )


async def metadata_of(history: History, changes: Changes) -> JsonObject:
    if changes.metadata is None:
        return history.record.metadata
    return msgspec.json.decode(await history.named_blob(changes.metadata), type=JsonObject)


async def begin_fork(platform: Platform, history: History) -> None:
    """Write a fork's one event, unless it is there. Whoever finds it missing may do this."""
    if history.record.fork is not None and await history.log.last() is None:
        await _begin(platform, history)


async def _begin(platform: Platform, history: History) -> Head | None:
    """None if another has done it first."""
    record, settings = history.record, platform.settings
    point = record.fork
    assert point is not None
    name = record.preset or getattr(settings.agents.get(record.type), "preset", "default")
    preset = settings.preset(name) or Preset()
    source_key = AgentKey(history.key.tenant, point.source)
    source, before = await asyncio.gather(
        load_head(platform.log(source_key, MAIN), to_show=True), history.event(point.seq)
    )
    event = ThreadForkConfig(
        source=point.source,
        source_seq=point.seq,
        preset="summarizer" if record.summarizes else name,
        notices=list(preset.notices),
        inherited=preset.inherited,
        frame=preset.frame,
        has_excerpts=source.control.has_excerpts and not record.summarizes,
        piece_bytes=_piece_bytes(settings, record.model) if record.summarizes else None,
    )
    apply(control := Control(), event, now_ms := platform.sources.now_ms())
    commit = Commit(now_ms, before.id, [event], None, control)
    stored = StoredCommit(point.seq + 1, platform.sources.token(), commit)
    try:
        await history.log.append(stored)
    except Fenced:
        return None
    return Head(stored, control)


def _piece_bytes(settings: Settings, model: str | None) -> int:
    """What is left of the window after the reply, less a margin for denser text and escapes."""
    if (found := settings.models.get(model or "")) is None:
        return 0
    window = found.context_window
    tokens = window - min(found.max_output_tokens or window // 5, window // 2)
    return tokens * BYTES_PER_TOKEN * 2 // 3 - 1000


def id_taken(kind: str, id: str, record: AgentRecord) -> Conflict:
    how = "was erased, and its id stays taken" if record.erased else "exists, with another body"
    return Conflict("id_conflict", f"The {kind} `{id}` {how}.")
