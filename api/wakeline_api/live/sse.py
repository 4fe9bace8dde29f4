"""The frames of a stream, as bytes. JSON has no raw line break, so each is one `data:` line."""

from typing import Final

import msgspec

from wakeline_api.views import event_json
from wakeline_schemas.commits import Placed
from wakeline_schemas.frames import Delta

OPENING: Final = b"retry: 1000\n\n"
PING: Final = b": ping\n\n"


def stored(placed: Placed) -> bytes:
    return b"id: %d\ndata: %b\n\n" % (placed.seq, event_json(placed))


def opened(opening: Delta, text: str) -> bytes:
    event = {"type": opening.kind, _field(opening): text}
    if opening.kind == "ToolCall":
        event |= {"call": opening.call, "name": opening.name}
    return data({"type": "PartialOpened", "id": opening.id, "event": event})


def appended(delta: Delta, text: str) -> bytes:
    return data({"type": "PartialDelta", "id": delta.id, "field": _field(delta), "append": text})


def discarded(id: str) -> bytes:
    return data({"type": "PartialDiscarded", "id": id})


def _field(delta: Delta) -> str:
    return "arguments" if delta.kind == "ToolCall" else "text"


def data(value: object) -> bytes:
    return b"data: %b\n\n" % msgspec.json.encode(value)
