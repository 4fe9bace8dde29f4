"""An agent's line of history: its own log, after those of the agents that it was forked from."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Final

from wakeline_infra.store.port import Store
from wakeline_infra.trajectory.blobs import Blobs
from wakeline_infra.trajectory.log import MAIN, Log
from wakeline_schemas import events as ev
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.commits import Placed, StoredCommit, Stretch
from wakeline_schemas.errors import Damaged, Erased, Invalid
from wakeline_schemas.projections.conversation import Conversation
from wakeline_schemas.projections.line import Line
from wakeline_schemas.projections.transcript import BackwardTranscript, TranscriptItem
from wakeline_schemas.values import AgentKey

FindRecord = Callable[[AgentKey], Awaitable[AgentRecord | None]]

_BOUNDARIES: Final = (ev.IterationEnd, ev.AgentDone)


class History:
    def __init__(self, store: Store, find: FindRecord, key: AgentKey, record: AgentRecord) -> None:
        self._store = store
        self._find = find
        self.key = key
        self.record = record
        self.log = Log(store, key, MAIN, 0 if record.fork is None else record.fork.seq)

    async def events(self, after: int, until: int) -> AsyncGenerator[Placed, None]:
        """Oldest first, inherited and reverted ones too."""
        spans = []
        async for log, last in self._spans(until):
            spans.append((log, last))
            if log.base <= after:
                break
        for log, last in reversed(spans):
            async for placed in log.events(max(after, log.base), last):
                yield placed

    async def events_back(self, seq: int) -> AsyncGenerator[Placed, None]:
        """Newest first, inherited and reverted ones too."""
        async for log, last in self._spans(seq):
            async for placed in log.events_back(last):
                yield placed

    async def line_back(self, seq: int) -> AsyncGenerator[Stretch, None]:
        """Newest first, stepping over what was reverted."""
        history: History | None = self
        while history is not None and seq > 0:
            if seq <= (log := history.log).base:
                history = await history._source()
                continue
            start, seq = seq, log.base
            async with aclosing(log.commits_back(start)) as found:
                async for first, _, commit in found:
                    events = commit.events[: start - first + 1]
                    if ev.Revert not in map(type, events):
                        yield Stretch(first, commit.at_ms, events)
                        continue
                    reverts = [(i, e.to) for i, e in enumerate(events, 1) if type(e) is ev.Revert]
                    passed, seq = reverts[-1]
                    yield Stretch(first + passed, commit.at_ms, events[passed:])
                    # A fork that goes back into what it inherited still has its preset.
                    if seq <= log.base and log.base:
                        forked = await log.event(log.base + 1)
                        yield Stretch(forked.seq, forked.at_ms, [forked.event])
                    break

    async def transcript_back(self, seq: int) -> AsyncGenerator[TranscriptItem, None]:
        transcript = BackwardTranscript()
        async with aclosing(self.line_back(seq)) as found:
            async for stretch in found:
                for item in transcript.take(stretch):
                    yield item

    async def event(self, seq: int) -> Placed:
        async for log, _ in self._spans(seq):
            return await log.event(seq)
        raise Damaged(f"{self.key} has no event at {seq}.")

    async def conversation(self, until: int) -> Conversation:
        """It reads back no further than the newest summary."""
        line = Line()
        async with aclosing(self.line_back(until)) as found:
            async for stretch in found:
                line.take(stretch)
                if line.complete:
                    break
        return line.conversation()

    async def last_boundary(self, last: StoredCommit | None) -> int | None:
        """Up to the log's `last` commit. A revert or a fork leaves the agent at one too."""
        ends = (*_BOUNDARIES, ev.Revert, ev.ThreadForkConfig)
        if last is not None and isinstance(last.commit.events[-1], ends):
            return last.last_seq
        return await _first(self.events_back(last.last_seq if last else self.log.base), ends)

    async def require_boundary(self, seq: int) -> None:
        end = await self.log.last_seq()
        if 0 < seq <= end and isinstance((await self.event(seq)).event, _BOUNDARIES):
            return
        before = await _first(self.events_back(min(seq, end)), _BOUNDARIES)
        after = await _first(self.events(seq, end), _BOUNDARIES)
        nearest = " and ".join(str(each) for each in (before, after) if each is not None)
        raise Invalid(
            "not_a_boundary",
            f"{seq} is not an IterationEnd or an AgentDone. "
            + (f"The nearest: {nearest}." if nearest else "There is none yet."),
        )

    async def blob(self, digest: str) -> bytes | None:
        """A fork reads its ancestors' blobs."""
        history: History | None = self
        while history is not None:
            if (data := await Blobs(self._store).get(history.key, digest)) is not None:
                return data
            history = await history._source()
        return None

    async def named_blob(self, digest: str) -> bytes:
        """One that stored data names, and that therefore exists until its owner is erased."""
        if (data := await self.blob(digest)) is not None:
            return data
        history: History | None = self
        while history is not None:
            if await history.log.is_sealed():
                raise Erased
            history = await history._source()
        raise Damaged(f"The blob {digest} of {self.key} is missing.")

    async def _source(self) -> "History | None":
        if (fork := self.record.fork) is None:
            return None
        if (record := await self._find(key := AgentKey(self.key.tenant, fork.source))) is None:
            raise Damaged(f"{self.key} is a fork of {fork.source}, which does not exist.")
        return History(self._store, self._find, key, record)

    async def _spans(self, seq: int) -> AsyncGenerator[tuple[Log, int], None]:
        """Each log that holds a part of the history up to `seq`, newest first, and its end."""
        history: History | None = self
        while history is not None and seq > 0:
            if seq > history.log.base:
                yield history.log, seq
                seq = history.log.base
            history = await history._source()


async def _first(events: AsyncGenerator[Placed, None], types: tuple[type, ...]) -> int | None:
    async with aclosing(events):
        async for placed in events:
            if isinstance(placed.event, types):
                return placed.seq
    return None
