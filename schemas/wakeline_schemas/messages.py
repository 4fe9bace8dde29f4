"""The events of an inbox: everything that can be said to an agent.

Each travels in a lane, and is taken in order within it. `control` acts on arrival, even in the
middle of an iteration. The other lanes wait for a boundary. An id that no caller could choose has
a `!` in it.
"""

from typing import Final, Literal

from msgspec import Struct

from wakeline_schemas.values import (
    Changes,
    Failure,
    Grant,
    JsonObject,
    MessageContent,
    Mode,
    Notice,
    Outcome,
    Report,
    Timing,
    TurnStatus,
    Usage,
    text_of,
)

Lane = Literal["interject", "queue", "compaction", "control"]
LANES: Final[tuple[Lane, ...]] = ("interject", "queue", "compaction", "control")
FROM_AN_EVENT: Final = "from:"  # how the id of what an agent sends begins


class Received(Struct, frozen=True, tag=True):
    message_id: str


class MessageReceived(Received, frozen=True):
    """A `sender` makes it a notice, of `kind`. The other fields are those of its admission."""

    content: MessageContent
    mode: Mode
    sender: str | None = None
    kind: Notice = "outside"
    status: TurnStatus | None = None
    blob: str | None = None
    output_schema: JsonObject | None = None
    hops: int = 0
    grant: Grant | None = None
    answers: int = 0
    report: Report | None = None
    directs: bool = False

    @property
    def ends_a_stop(self) -> bool:
        from_parent = self.kind == "request" and self.grant is not None
        return self.sender is None or from_parent or self.directs

    @property
    def cancels_approvals(self) -> bool:
        return self.sender is None and self.mode == "interject"


class StopReceived(Received, frozen=True):
    by: str | None = None


class ApprovalReceived(Received, frozen=True):
    """A decision, or its expiry. All for one call share an id, so the inbox keeps the first."""

    call: str
    key: str
    approved: bool
    reason: str | None = None
    by: str | None = None
    expired: bool = False


class ResultReceived(Received, frozen=True):
    """A result, or its expiry. All for one call share an id, so the inbox keeps the first."""

    call: str
    key: str
    outcome: Outcome
    content: str
    blob: str | None = None


class ScheduleReceived(Received, frozen=True):
    """With no `content`, it removes the schedule."""

    name: str
    content: MessageContent | None
    timing: Timing
    due_ms: int


class PatchReceived(Received, frozen=True):
    changes: Changes


class RevertReceived(Received, frozen=True):
    to: int


class CreditsAsked(Received, frozen=True):
    child: str
    debt: float


class CreditsGiven(Received, frozen=True):
    """By the parent, or back by `child`."""

    credits: float | None
    child: str | None = None


class CompactionAsked(Received, frozen=True):
    pass


class SummaryReceived(Received, frozen=True):
    start: int
    summary: str
    error: Failure | None
    usage: Usage


InboxEvent = (
    MessageReceived
    | StopReceived
    | ApprovalReceived
    | ResultReceived
    | ScheduleReceived
    | PatchReceived
    | RevertReceived
    | CreditsAsked
    | CreditsGiven
    | CompactionAsked
    | SummaryReceived
)


def lane_of(event: InboxEvent) -> Lane:
    if isinstance(event, MessageReceived):
        return event.mode
    return "compaction" if isinstance(event, CompactionAsked | SummaryReceived) else "control"


def characters_of(event: InboxEvent) -> int:
    if isinstance(event, SummaryReceived):
        return len(event.summary)
    content: MessageContent | None = getattr(event, "content", None)
    return 0 if content is None else len(text_of(content))


def approval_id(key: str) -> str:
    return f"approval!{key}"


def result_id(key: str) -> str:
    return f"result!{key}"
