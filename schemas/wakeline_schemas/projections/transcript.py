"""The conversation as a chat UI shows it: one item for a message, a reply, or a failed turn."""

from datetime import datetime

from msgspec import Struct

from wakeline_schemas import events as ev
from wakeline_schemas.commits import Placed
from wakeline_schemas.entries import Assistant
from wakeline_schemas.values import (
    Failure,
    JsonObject,
    MessageContent,
    Notice,
    Outcome,
    Report,
    TurnStatus,
    moment,
)


class Item(Struct, tag_field="role"):
    seq: int
    at: datetime


class UserItem(Item, tag="user"):
    """If `blob` names the whole text, `content` is an excerpt."""

    message_id: str
    content: MessageContent
    blob: str | None


class NotificationItem(Item, tag="notification"):
    message_id: str
    sender: str
    content: MessageContent
    kind: Notice
    status: TurnStatus | None
    blob: str | None
    report: Report | None


class CallItem(Struct):
    """`outcome` and `content` are null while the call runs."""

    call: str
    name: str
    arguments: JsonObject
    outcome: Outcome | None = None
    content: str | None = None
    blob: str | None = None


class AssistantItem(Item, tag="assistant"):
    thinking: str
    content: str
    calls: list[CallItem]


class FailureItem(Item, tag="failure"):
    error: Failure


TranscriptItem = UserItem | NotificationItem | AssistantItem | FailureItem


class BackwardTranscript:
    """Takes events newest first, so that the last page costs no more than the first."""

    def __init__(self) -> None:
        self._blocks: list[ev.Block] = []
        self._results: dict[str, ev.ToolExecutionEnd] = {}

    def take(self, placed: Placed) -> TranscriptItem | None:
        """The item that starts at this event, if one does."""
        event, seq = placed.event, placed.seq
        if isinstance(event, ev.Block):
            self._blocks.append(event)
        elif isinstance(event, ev.ToolExecutionEnd):
            self._results[event.call] = event
        elif isinstance(event, ev.IterationStart) and self._blocks:
            return self._reply(seq, moment(placed.at_ms))
        elif isinstance(event, ev.UserMessage):
            return UserItem(seq, moment(placed.at_ms), event.message_id, event.content, event.blob)
        elif isinstance(event, ev.ExternalAgentNotification):
            at = moment(placed.at_ms)
            return NotificationItem(
                seq,
                at,
                event.message_id,
                event.sender,
                event.content,
                event.kind,
                event.status,
                event.blob,
                event.report,
            )
        elif isinstance(event, ev.AgentDone) and event.error and event.status == "failed":
            return FailureItem(seq, moment(placed.at_ms), event.error)
        return None

    def _reply(self, seq: int, at: datetime) -> AssistantItem:
        reply = Assistant(self._blocks[::-1])
        calls = [CallItem(each.call, each.name, each.arguments) for each in reply.calls]
        for call in calls:
            if (result := self._results.get(call.call)) is not None:
                call.outcome, call.content, call.blob = result.outcome, result.content, result.blob
        self._blocks, self._results = [], {}
        return AssistantItem(seq, at, reply.thinking, reply.text, calls)
