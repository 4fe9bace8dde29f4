"""What the API answers with."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

from wakeline_schemas.events import WaitingFor
from wakeline_schemas.projections.control import Status
from wakeline_schemas.projections.transcript import TranscriptItem
from wakeline_schemas.results import Result
from wakeline_schemas.values import Budget, BuildStatus, Failure, JsonObject, MessageContent, Usage

T = TypeVar("T")


class Page(Struct, Generic[T]):
    """Pass `next` as `cursor` to go on. It is null at the end."""

    items: list[T]
    next: str | None = None


class Accepted(Struct):
    """It is stored, and cannot be lost."""

    accepted: bool = True


class ForkedFrom(Struct):
    agent: str
    seq: int


class Agent(Struct):
    id: str
    type: str
    owner: str | None
    metadata: JsonObject
    status: Status
    waiting_for: WaitingFor | None
    last_error: Failure | None
    seq: int
    parent: str | None
    forked_from: ForkedFrom | None
    workspace: str | None
    project: str | None
    model: str | None
    budget: Budget
    usage: Usage
    created_at: datetime
    updated_at: datetime


class AgentType(Struct):
    name: str
    revision: str
    model: str
    tools: list[str]


class Message(Struct):
    id: str
    state: Literal["queued", "admitted", "answered"]
    result: Result | None


class Call(Struct):
    id: str
    agent: str
    name: str
    arguments: JsonObject
    waiting_for: Literal["approval", "result"]
    since: datetime
    expires_at: datetime | None


class Schedule(Struct):
    name: str
    content: MessageContent
    next_at: datetime
    every: float | None
    cron: str | None
    timezone: str | None


class Blob(Struct):
    """`blob` and `sha256` are the same."""

    blob: str
    sha256: str
    size: int


class NamedHead(Struct):
    """`event` is the id of the last event."""

    name: str
    seq: int
    event: str | None


class Transcript(Struct):
    """The newest items, oldest first. `next` leads to older ones. Stream after `seq`."""

    items: list[TranscriptItem]
    next: str | None
    seq: int


class ReplayedPrompt(Struct):
    """`verified`: these bytes have the hash that was stored when the request was sent."""

    at: int
    request: Any
    verified: bool


class UsageTotal(Struct):
    """Of `owner`, `type`, `model` and `agent`, it has those that were grouped by."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    credits: float
    owner: str | UnsetType | None = UNSET
    type: str | UnsetType = UNSET
    model: str | UnsetType = UNSET
    agent: str | UnsetType = UNSET


class Workspace(Struct):
    """`agent` is its chat agent."""

    id: str
    name: str
    agent: str
    owner: str | None
    metadata: JsonObject
    created_at: datetime


class Build(Struct):
    """`output` is the end of what it printed, or why it was not run."""

    commit: str
    status: BuildStatus
    output: str


class Project(Struct):
    """`agent` is its builder, whose `status` it has. `commit` is the last that the builder saw."""

    id: str
    workspace: str
    name: str
    template: str
    agent: str
    status: Status
    commit: str
    build: Build | None
    created_at: datetime


class Template(Struct):
    name: str
    description: str
    build: str | None
    network: bool


class Knowledge(Struct):
    name: str
    blob: str
    size: int


class ProjectFile(Struct):
    path: str
    size: int
