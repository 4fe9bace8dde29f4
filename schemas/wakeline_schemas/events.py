"""The events of a trajectory: what happened, in the order that it happened.

An event holds only its own fields. Its `seq`, `id`, `parent` and `at` come from the commit that
stores it (see `commits`). Which event may follow which is in `projections.control`.
"""

from typing import Literal

from msgspec import Struct

from wakeline_schemas.values import (
    NO_USAGE,
    Budget,
    BuildStatus,
    Changes,
    Failure,
    Grant,
    JsonObject,
    MessageContent,
    Mode,
    Notice,
    Opening,
    Outcome,
    Report,
    Timing,
    TurnStatus,
    Usage,
)

Finish = Literal["stop", "length", "refusal", "interrupted"]
WaitingFor = Literal["approval", "result", "retry", "budget"]


class BaseEvent(Struct, frozen=True, tag=True):
    pass


# From the inbox.


class UserMessage(BaseEvent, frozen=True):
    """Admitted from `position` in the inbox. If `blob` has its text, `content` is an excerpt."""

    message_id: str
    content: MessageContent
    mode: Mode
    position: int
    blob: str | None = None
    output_schema: JsonObject | None = None


class ExternalAgentNotification(BaseEvent, frozen=True):
    """A message from an agent, a schedule or a system. A final one `answers` that many requests."""

    message_id: str
    sender: str
    content: MessageContent
    mode: Mode
    position: int
    kind: Notice = "outside"
    status: TurnStatus | None = None
    blob: str | None = None
    output_schema: JsonObject | None = None
    hops: int = 0
    grant: Grant | None = None
    answers: int = 0
    shown: bool = True  # to the model
    report: Report | None = None  # with a builder's final notice


# Turns and iterations.


class AgentStart(BaseEvent, frozen=True):
    """Opens a turn, under the type's `revision`, as a worker started at `deployed_ms` has it."""

    opening: Opening
    revision: str
    deployed_ms: int


class AgentDone(BaseEvent, frozen=True):
    """Closes a turn, and answers `message_ids`. If `structured`, `text` matches their schema."""

    status: TurnStatus
    text: str
    error: Failure | None
    usage: Usage
    message_ids: list[str]
    structured: bool = False


class AgentWaiting(BaseEvent, frozen=True):
    """The turn stays open, and holds no task."""

    waiting_for: WaitingFor
    message_ids: list[str]
    error: Failure | None = None


class AgentStopped(BaseEvent, frozen=True):
    """Holds until a user or the parent writes after `position`. It drops a pending `compaction`."""

    position: int
    by: str | None
    compaction: int | None


class RunTakenOver(BaseEvent, frozen=True):
    """A new run found a model call or a tool in flight: the run that started it died."""


class IterationStart(BaseEvent, frozen=True):
    """One request goes to the model. `prompt` is the start of the SHA-256 of its bytes."""

    prompt: str
    weight: int  # see `Prompt.weight`


class IterationEnd(BaseEvent, frozen=True):
    """A boundary. `finish` says how the model's reply ended."""

    usage: Usage = NO_USAGE
    finish: Finish = "stop"


# The model.


class Thinking(BaseEvent, frozen=True):
    """`opaque` is what the provider wants back unchanged, such as a signature."""

    text: str
    opaque: JsonObject | None = None


class Content(BaseEvent, frozen=True):
    text: str
    opaque: JsonObject | None = None


class ToolCall(BaseEvent, frozen=True):
    """`unparsed` keeps arguments that were cut off, or were not a JSON object.

    A reply's last call carries its `usage`, so that a crash before `IterationEnd` keeps the bill.
    """

    call: str
    name: str
    arguments: JsonObject
    unparsed: str | None = None
    opaque: JsonObject | None = None
    usage: Usage | None = None


class ModelCallFailed(BaseEvent, frozen=True):
    """The request is made again in `retry_in` seconds. With none, the turn fails.

    With `switches`, it goes to the other of the model and its fallback, and the one that failed
    is left alone for `rests` seconds.
    """

    error: Failure
    retry_in: float | None
    switches: bool = False
    rests: float = 0.0


class OutputRejected(BaseEvent, frozen=True):
    """The reply does not match the turn's schema. The model is told why, and tries again."""

    problem: str


# Tools.


class ToolParametersValidated(BaseEvent, frozen=True):
    call: str


class ToolApprovalRequired(BaseEvent, frozen=True):
    """`key` tells this call from any other that had the same id."""

    call: str
    key: str
    expires_in: float | None


class ToolApprovalDecided(BaseEvent, frozen=True):
    call: str
    approved: bool
    reason: str | None
    by: str | None


class ToolExecutionStart(BaseEvent, frozen=True):
    """Stored before the tool runs. Every attempt gets `key` as its idempotency key."""

    call: str
    key: str


class ToolResultAwaited(BaseEvent, frozen=True):
    """The result will be posted later."""

    call: str
    expires_in: float | None


class ToolExecutionEnd(BaseEvent, frozen=True):
    """A call's one result. If `blob` names the whole of it, `content` is an excerpt."""

    call: str
    outcome: Outcome
    content: str
    blob: str | None = None


# Other agents. Each of these reaches its recipient's inbox as an effect.


class AgentSpawned(BaseEvent, frozen=True):
    """With `fork_at`, the child starts from this agent's history up to there."""

    child: str
    agent_type: str
    budget: Budget
    fork_at: int | None


class MessageSent(BaseEvent, frozen=True):
    """Only what passes between a parent and its child has a `grant`.

    With no `content`, it has that of the one before it: a long answer to many is stored once.
    """

    to: str
    kind: Literal["request", "progress", "final"]
    content: str | None
    hops: int
    status: TurnStatus | None = None
    grant: Grant | None = None
    answers: int = 0
    report: Report | None = None
    directs: bool = False  # a chat agent sent it to a builder


class StopSent(BaseEvent, frozen=True):
    to: str


class CreditsRequested(BaseEvent, frozen=True):
    """This agent and its children have spent what its parent lent it, and `debt` more."""

    debt: float


class CreditsOwed(BaseEvent, frozen=True):
    """A child asked for credits, at `position` in the inbox."""

    child: str
    debt: float
    position: int


class CreditsSent(BaseEvent, frozen=True):
    """0 tells the child that there are none for now, and None that it needs none.

    `back`: they go to the parent, since no final notice is coming to carry them.
    """

    to: str
    credits: float | None
    back: bool = False


class CreditsAdded(BaseEvent, frozen=True):
    """What the parent sent, or what `child` gave back.

    With `position`, they are those of the final notice there, which a stop keeps from coming in.
    """

    credits: float | None
    child: str | None = None
    position: int = 0


# Schedules.


class ScheduleSet(BaseEvent, frozen=True):
    name: str
    content: MessageContent
    timing: Timing
    due_ms: int


class ScheduleRemoved(BaseEvent, frozen=True):
    name: str


class ScheduleFired(BaseEvent, frozen=True):
    """The content of the `ScheduleSet` at `set_at` goes to the agent's own inbox."""

    name: str
    set_at: int
    next_ms: int | None


# Projects.


class FilesCommitted(BaseEvent, frozen=True):
    """The head of the agent's branch: as a turn begins, and after a tool or a revert moved it."""

    commit: str


class BuildFinished(BaseEvent, frozen=True):
    """The template's build, at the end of a turn."""

    commit: str
    status: BuildStatus
    output: str


# History.


class ConfigChanged(BaseEvent, frozen=True):
    """A caller made `changes`, or prompts have another `opening` from here on."""

    opening: Opening | None = None
    changes: Changes | None = None


class ThreadForkConfig(BaseEvent, frozen=True):
    """A fork's first event. It has its preset's rules, so that a replay needs no configuration.

    A summarizer has `piece_bytes`: it reads what it inherits in pieces of at most that size.
    """

    source: str
    source_seq: int
    preset: str
    notices: list[str]
    inherited: Literal["own", "quoted"]
    frame: str
    has_excerpts: bool = False
    piece_bytes: int | None = None


class Revert(BaseEvent, frozen=True):
    """The conversation goes on from `to`. It drops a pending `compaction`."""

    to: int
    compaction: int | None = None


class PromptCompactionStart(BaseEvent, frozen=True):
    """A summarizer is forked here, and the agent goes on."""

    opening: Opening


class PromptCompactionEnd(BaseEvent, frozen=True):
    """From here on, `summary` stands in for everything before the event at `start`."""

    start: int
    summary: str
    usage: Usage


class PromptCompactionFailed(BaseEvent, frozen=True):
    """The summarizer failed, wrote nothing, or came too late. Only its cost is kept."""

    start: int
    error: Failure
    usage: Usage


Block = Thinking | Content | ToolCall
Admitted = UserMessage | ExternalAgentNotification

# The Avro writer searches this list from the front, so the frequent types come first.
Event = (
    IterationStart
    | Thinking
    | Content
    | ToolCall
    | ToolParametersValidated
    | ToolExecutionStart
    | ToolExecutionEnd
    | IterationEnd
    | UserMessage
    | AgentStart
    | AgentDone
    | ExternalAgentNotification
    | ModelCallFailed
    | OutputRejected
    | AgentWaiting
    | AgentStopped
    | RunTakenOver
    | ToolApprovalRequired
    | ToolApprovalDecided
    | ToolResultAwaited
    | AgentSpawned
    | MessageSent
    | StopSent
    | CreditsRequested
    | CreditsOwed
    | CreditsSent
    | CreditsAdded
    | ScheduleSet
    | ScheduleRemoved
    | ScheduleFired
    | ConfigChanged
    | ThreadForkConfig
    | Revert
    | PromptCompactionStart
    | PromptCompactionEnd
    | PromptCompactionFailed
    | FilesCommitted
    | BuildFinished
)
