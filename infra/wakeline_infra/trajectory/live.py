"""The worker's half of live streams: what it publishes, and for whom.

An API node with a listener announces a watch, which expires unless renewed. An agent that nobody
watches publishes nothing. Any frame may be lost, since the node repairs gaps from the store.

A mark stands for the end of a watched log: the token of the last commit, or a random one if this
worker has published none. A renewal that brings another mark is answered with the current one.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from wakeline_infra.bus.port import Bus
from wakeline_infra.models.reply import Reply
from wakeline_infra.sources import Sources
from wakeline_infra.store.port import LogEntry
from wakeline_schemas.commits import event_id
from wakeline_schemas.frames import Committed, Delta, Marked, Streamed, Watch
from wakeline_schemas.text import clean
from wakeline_schemas.values import AgentKey

WATCH_LASTS_S: Final = 15.0
RENEW_EVERY_S: Final = WATCH_LASTS_S / 3
_COALESCE_S: Final = 0.04
_FRAME_BYTES: Final = 256 * 1024
_DELTA_CHARACTERS: Final = _FRAME_BYTES // 4


@dataclass(slots=True)
class _Sent:
    pieces: int = 0
    characters: int = 0


@dataclass(slots=True)
class _Stream:
    iteration: int
    reply: Reply
    sent: list[_Sent] = field(default_factory=list)


class LivePublisher:
    def __init__(self, bus: Bus, sources: Sources) -> None:
        self._bus = bus
        self._sources = sources
        self._watches: dict[AgentKey, dict[tuple[str, str], int]] = {}  # to when they expire
        self._marks: dict[AgentKey, str] = {}
        self._streams: dict[AgentKey, _Stream] = {}
        self._due: dict[AgentKey, _Stream] = {}

    def watch(self, key: AgentKey, watch: Watch) -> None:
        known = watch.node in self._nodes(key, outcome=False)
        expires_ms = self._sources.now_ms() + round(WATCH_LASTS_S * 1000)
        self._watches.setdefault(key, {})[watch.node, watch.wants] = expires_ms
        if watch.wants != "everything":
            return
        if watch.mark != self._marks.get(key):
            self._send_mark(key, watch.node)
        if (stream := self._streams.get(key)) is not None and (watch.resend or not known):
            stream.sent = []  # other nodes skip what they already have, by its offset
            self._send(key, stream)

    def forget_expired(self) -> None:
        now_ms = self._sources.now_ms()
        for key, watches in list(self._watches.items()):
            if max(watches.values()) < now_ms:
                del self._watches[key]
                self._marks.pop(key, None)

    def forget_marks(self, is_stale: Callable[[AgentKey], bool]) -> None:
        self._marks = {key: mark for key, mark in self._marks.items() if not is_stale(key)}

    def doubt(self, key: AgentKey) -> None:
        """The log may hold what this worker has not published."""
        self._marks.pop(key, None)
        for node in self._nodes(key, outcome=False):
            self._send_mark(key, node)

    def committed(self, key: AgentKey, entry: LogEntry, outcome: bool) -> None:
        if key in self._watches:
            self._marks[key] = entry.token
            payload = entry.payload if len(entry.payload) <= _FRAME_BYTES else None
            frame = Committed(*key, entry.seq, entry.size, entry.token, payload)
            for node in self._nodes(key, outcome):
                self._bus.publish_frame(node, frame)

    def reply_began(self, key: AgentKey, iteration: int, reply: Reply) -> None:
        self._streams[key] = stream = _Stream(iteration, reply)
        if key in self._watches and self._nodes(key, outcome=False):
            reply.on_output = partial(self._first_output, key, stream)

    def reply_ended(self, key: AgentKey) -> None:
        self._streams.pop(key).reply.on_output = None

    def _nodes(self, key: AgentKey, outcome: bool) -> dict[str, None]:
        now_ms = self._sources.now_ms()
        return {
            node: None
            for (node, wants), expires_ms in self._watches.get(key, {}).items()
            if expires_ms >= now_ms and (outcome or wants == "everything")
        }

    def _send_mark(self, key: AgentKey, node: str) -> None:
        if key not in self._marks:
            self._marks[key] = self._sources.token()
        self._bus.publish_frame(node, Marked(*key, self._marks[key]))

    def _first_output(self, key: AgentKey, stream: _Stream) -> None:
        """The wait for the first token is the one that people notice, so it is not held back."""
        if any(draft.pieces for draft in stream.reply.drafts):
            self._send(key, stream)

    def _more_output(self, key: AgentKey, stream: _Stream) -> None:
        stream.reply.on_output = None  # until it is sent
        if not self._due:
            asyncio.get_running_loop().call_later(_COALESCE_S, self._send_due)
        self._due[key] = stream

    def _send_due(self) -> None:
        due, self._due = self._due, {}
        for key, stream in due.items():
            if self._streams.get(key) is stream:
                self._send(key, stream)

    def _send(self, key: AgentKey, stream: _Stream) -> None:
        if not (nodes := self._nodes(key, outcome=False)):
            stream.reply.on_output = None
            return
        stream.reply.on_output = partial(self._more_output, key, stream)
        for delta in _take_deltas(stream):
            for node in nodes:
                self._bus.publish_frame(node, Streamed(*key, stream.iteration, delta))


def _take_deltas(stream: _Stream) -> list[Delta]:
    deltas = []
    for index, draft in enumerate(stream.reply.drafts):
        if opening := index == len(stream.sent):
            stream.sent.append(_Sent())
        sent, end = stream.sent[index], len(draft.pieces)
        # Half of a surrogate pair waits for its other half.
        while end > sent.pieces and "\ud800" <= draft.pieces[end - 1][-1] <= "\udbff":
            end -= 1
        text = clean("".join(draft.pieces[sent.pieces : end]))
        for start in range(0, max(len(text), opening), _DELTA_CHARACTERS):
            id, part = event_id(stream.reply.token, index), text[start : start + _DELTA_CHARACTERS]
            offset = sent.characters + start
            deltas.append(Delta(id, draft.kind, draft.call, draft.name, offset, part))
        sent.pieces, sent.characters = end, sent.characters + len(text)
    return deltas
