"""The conversation as a chat UI shows it: one item for a message, a reply, or a failed turn."""

from datetime import datetime
from typing import Final

from msgspec import Struct

from wakeline_schemas import events as ev
from wakeline_schemas.commits import AnyEvent, Stretch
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
    """Takes stretches newest first, so that the last page costs no more than the first."""

    def __init__(self) -> None:
        self._thinking = self._text = ""
        self._calls: list[CallItem] = []
        self._has_reply = False
        self._results: dict[str, ev.ToolExecutionEnd] = {}

    def take(self, stretch: Stretch) -> list[TranscriptItem]:
        """The items that start in it, newest first."""
        items: list[TranscriptItem] = []
        seq = stretch.seq + len(stretch.events)
        for event in reversed(stretch.events):
            seq -= 1
            if type(event) is ev.Thinking:
                self._thinking, self._has_reply = event.text + self._thinking, True
            elif type(event) is ev.Content:
                self._text, self._has_reply = event.text + self._text, True
            elif type(event) is ev.ToolCall:
                self._calls.append(self._call(event))
                self._has_reply = True
            elif type(event) is ev.ToolExecutionEnd:
                self._results[event.call] = event
            elif type(event) is ev.IterationStart and self._has_reply:
                items.append(self._reply(seq, moment(stretch.at_ms)))
            elif type(event) in _ALONE and (item := _item_of(event, seq, moment(stretch.at_ms))):
                items.append(item)
        return items

    def _call(self, event: ev.ToolCall) -> CallItem:
        call = CallItem(event.call, event.name, event.arguments)
        if (result := self._results.get(call.call)) is not None:
            call.outcome, call.content, call.blob = result.outcome, result.content, result.blob
        return call

    def _reply(self, seq: int, at: datetime) -> AssistantItem:
        item = AssistantItem(seq, at, self._thinking, self._text, self._calls[::-1])
        self._thinking = self._text = ""
        self._calls, self._results, self._has_reply = [], {}, False
        return item


_ALONE: Final = frozenset({ev.UserMessage, ev.ExternalAgentNotification, ev.AgentDone})


def _item_of(event: AnyEvent, seq: int, at: datetime) -> TranscriptItem | None:
    if isinstance(event, ev.UserMessage):
        return UserItem(seq, at, event.message_id, event.content, event.blob)
    if isinstance(event, ev.ExternalAgentNotification):
        said = event.message_id, event.sender, event.content
        return NotificationItem(seq, at, *said, event.kind, event.status, event.blob, event.report)
    if isinstance(event, ev.AgentDone) and event.error and event.status == "failed":
        return FailureItem(seq, at, event.error)
    return None
