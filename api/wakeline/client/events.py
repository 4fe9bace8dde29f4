"""Stored events, and the partials that a stream has between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Final, get_args

from wakeline.client.reading import read
from wakeline_schemas import events, messages
from wakeline_schemas.values import JsonObject

Body = events.Event | messages.InboxEvent

_BODIES: Final[dict[str, type[Body]]] = {kind.__name__: kind for kind in get_args(Body)}
_AFTER_A_REPLY: Final = ("IterationEnd", "ModelCallFailed", "RunTakenOver")


@dataclass(frozen=True)
class Event:
    """`json` is all of it, as the server sent it."""

    seq: int
    id: str
    parent: str | None
    at: datetime
    agent: str
    type: str
    json: JsonObject

    @cached_property
    def body(self) -> Body | None:
        """Its own fields, typed. None if its type is newer than this client."""
        return read(self.json, _BODIES[self.type]) if self.type in _BODIES else None


@dataclass(frozen=True)
class Partial:
    """A block that the model is writing: `text` so far, which ends with the new `delta`.

    For a `ToolCall`, `text` is its arguments as unfinished JSON. The event with this `id` is the
    whole block.
    """

    id: str
    type: str
    text: str
    delta: str
    call: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Discarded:
    """The partial with this `id` will not be stored: its model call failed, or its worker died."""

    id: str


Frame = Event | Partial | Discarded


def event_of(json: JsonObject) -> Event:
    return read({**json, "json": json}, Event)


class Folder:
    """Folds deltas into partials. It outlives connections, so that no text is given twice."""

    def __init__(self, after: int) -> None:
        self.seq = after
        self._open: dict[str, Partial] = {}

    def take(self, frame: JsonObject) -> Iterator[Frame]:
        kind, id = frame.get("type"), frame.get("id", "")
        if "seq" in frame:
            yield from self._stored(event_of(frame))
        elif kind == "PartialOpened":
            yield from self._opened(id, frame["event"])
        elif kind == "PartialDelta" and id in self._open:
            yield self._extended(id, frame["append"])
        elif kind == "PartialDiscarded":
            yield from self._discard(id)

    def _stored(self, event: Event) -> Iterator[Frame]:
        # A node that we reconnected to cannot discard partials that it never opened.
        if event.type in _AFTER_A_REPLY:
            for id in list(self._open):
                yield from self._discard(id)
        elif event.id in self._open and "text" in event.json:
            yield from self._discard_unless_continued(event.id, event.json["text"])
        self._open.pop(event.id, None)
        self.seq = event.seq
        yield event

    def _opened(self, id: str, block: JsonObject) -> Iterator[Frame]:
        """After a reconnect, a partial that is still open is sent again from its start."""
        text = block.get("text") or block.get("arguments") or ""
        yield from self._discard_unless_continued(id, text)
        blank = Partial(id, block["type"], "", "", block.get("call"), block.get("name"))
        known = self._open.setdefault(id, blank)
        if known is blank or text != known.text:
            yield self._extended(id, text[len(known.text) :])

    def _extended(self, id: str, delta: str) -> Partial:
        known = self._open[id]
        self._open[id] = replace(known, text=known.text + delta, delta=delta)
        return self._open[id]

    def _discard_unless_continued(self, id: str, text: str) -> Iterator[Discarded]:
        if id in self._open and not text.startswith(self._open[id].text):
            yield from self._discard(id)

    def _discard(self, id: str) -> Iterator[Discarded]:
        if self._open.pop(id, None) is not None:
            yield Discarded(id)


class EventData:
    """Cuts one connection's server-sent events into their data. One that is cut short is dropped.

    It works on bytes, since text has more kinds of line break than the format does.
    """

    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []

    def completed_by(self, chunk: bytes) -> Iterator[bytes]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, self._line = bytes(self._line + end), bytearray()
            if line.startswith(b"data:"):
                self._data.append(line.removeprefix(b"data:"))
            elif self._data and line in (b"", b"\r"):
                data, self._data = b"\n".join(self._data), []
                yield data
        self._line += rest
