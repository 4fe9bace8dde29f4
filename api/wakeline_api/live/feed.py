"""One agent's stream on one API node, however many listen to it. It does no I/O.

It is at a `seq`, and moves only to the commit that follows, so frames that are lost, late or
repeated cannot make a gap or a repeat. Nothing is committed while a model streams. So a partial
is shown only while the feed stands at its `IterationStart`, and the next commit, whichever run
writes it, either stores the partial or discards it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from wakeline_api.live import sse
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.events import AgentWaiting
from wakeline_schemas.frames import Delta, Streamed


@dataclass(slots=True)
class _Partial:
    opening: Delta
    pieces: list[str]
    characters: int


class Feed:
    def __init__(self, agent: str, last: StoredCommit | None, base: int = 0) -> None:
        self._agent = agent
        self._partials: dict[str, _Partial] = {}
        self._listeners: list[Callable[[bytes], None]] = []
        self.seq = base  # a fork exists a moment before its first commit, which follows this
        self.at_rest = not base  # the last commit left it idle, or waiting
        if last is not None:
            self._move_to(last)

    def listen(self, listener: Callable[[bytes], None]) -> None:
        """The listener has every event up to `seq`. It gets the open partials at once, folded."""
        self._listeners.append(listener)
        for partial in self._partials.values():
            listener(sse.opened(partial.opening, "".join(partial.pieces)))

    def forget(self, listener: Callable[[bytes], None]) -> None:
        self._listeners.remove(listener)

    def take_commit(self, stored: StoredCommit) -> None:
        if stored.seq != self.seq + 1:
            return
        events = list(stored.placed(self._agent))
        closed = {placed.id for placed in events}
        frames = [sse.discarded(id) for id in self._partials if id not in closed]
        self._partials.clear()
        self._move_to(stored)
        self._send(b"".join([*frames, *(sse.stored(placed) for placed in events)]))

    def take_output(self, frame: Streamed) -> bool:
        """False if something that came before it is missing."""
        if frame.iteration != self.seq:
            return frame.iteration < self.seq
        delta = frame.delta
        if (partial := self._partials.get(delta.id)) is None:
            if delta.offset == 0:
                self._partials[delta.id] = _Partial(delta, [delta.text], len(delta.text))
                self._send(sse.opened(delta, delta.text))
            return delta.offset == 0
        if delta.offset > partial.characters:
            return False
        if text := delta.text[partial.characters - delta.offset :]:
            partial.pieces.append(text)
            partial.characters += len(text)
            self._send(sse.appended(delta, text))
        return True

    def _move_to(self, stored: StoredCommit) -> None:
        self.seq = stored.last_seq
        idle = (state := stored.commit.control) is not None and state.turn is None
        self.at_rest = idle or isinstance(stored.commit.events[-1], AgentWaiting)

    def _send(self, frames: bytes) -> None:
        for listener in self._listeners:
            listener(frames)
