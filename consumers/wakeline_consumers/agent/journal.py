"""How a run writes: events are folded at once, buffered, and stored a commit at a time."""

import asyncio
from typing import Final

from wakeline_consumers.agent.agent import Agent
from wakeline_consumers.agent.effects import Effects, has_effects, has_outcome, mark_as_sent
from wakeline_infra import metrics
from wakeline_infra.control.waiting import rows_of
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.live import LivePublisher
from wakeline_schemas import limits
from wakeline_schemas.commits import AnyEvent, Commit, StoredCommit, commit_token, event_id
from wakeline_schemas.events import Event, Revert
from wakeline_schemas.projections.control import apply, open_calls
from wakeline_schemas.projections.conversation import Conversation

# A reader folds at most about this many commits to learn an agent's state.
_SNAPSHOT_EVERY_COMMITS: Final = 32
_BILL_EVERY_MS: Final = 60_000  # in a long turn
_FULL_EVENTS: Final = limits.COMMIT_EVENTS // 4


class Journal:
    def __init__(self, platform: Platform, live: LivePublisher, agent: Agent) -> None:
        self._platform = platform
        self._live = live
        self._agent = agent
        self._control = agent.head.control
        self._run = platform.sources.token()
        self._number = 0
        self._events: list[AnyEvent] = []
        self._characters = 0
        self._at_ms = 0
        self._effects: asyncio.Task[None] | None = None
        self._waiting = rows_of(agent.key.agent, self._control)
        self.token = commit_token(self._run, 0)  # of the next commit
        self.has_committed = False

    def next_id(self) -> str:
        return event_id(self.token, len(self._events))

    def append(self, *events: Event) -> None:
        if not self._events:
            self._at_ms = self._platform.sources.now_ms()
        conversation = self._agent.conversation
        for event in events:
            apply(self._control, event, self._at_ms)
            if conversation is not None:
                conversation.apply(event)
        self._events += events

    async def revert(self, event: Revert, *then: Event) -> None:
        self._agent.conversation = self._agent.prompt = None
        self.append(event, *then)
        await self.commit()

    async def conversation(self) -> Conversation:
        if (conversation := self._agent.conversation) is None:
            conversation = await self._agent.history.conversation(self._agent.head.seq)
            for event in self._events:
                conversation.apply(event)
            self._agent.conversation = conversation
        return conversation

    def is_full(self, added_characters: int = 0) -> bool:
        """Whoever adds an unbounded amount counts it here, and commits when this says so."""
        self._characters += added_characters
        return self._characters > limits.COMMIT_CHARACTERS or len(self._events) > _FULL_EVENTS

    def skip_token(self) -> None:
        """Partials were shown under its ids, and no stored event may seem to close them."""
        self._number += 1
        self.token = commit_token(self._run, self._number)

    async def commit(self) -> None:
        """The barrier: on return the events are stored, and their effects are on their way."""
        if not self._events:
            self._characters = 0
            return
        agent, head, platform = self._agent, self._agent.head, self._platform
        if self._effects is not None:
            await self.effects_sent()
        waited, self._waiting = self._waiting, rows_of(agent.key.agent, self._control)
        if added := sorted(self._waiting - waited):
            await asyncio.gather(*(platform.waiting.add(agent.key, r, head.seq + 1) for r in added))

        stored = self._take_commit()
        clock = asyncio.get_running_loop().time
        started = clock()
        entry = await agent.history.log.append(stored)
        metrics.COMMIT_SECONDS.observe(clock() - started)
        metrics.EVENTS.inc(entry.size)
        head.last, self.has_committed = stored, True
        head.commits_since_snapshot = (
            0 if stored.commit.control else head.commits_since_snapshot + 1
        )

        causes = has_effects(stored)
        self._live.committed(agent.key, entry, causes and has_outcome(stored))
        if causes:
            self._effects = asyncio.create_task(Effects(platform, agent).send(stored))
        if ended := sorted(waited - self._waiting):
            await asyncio.gather(*(platform.waiting.remove(agent.key, row) for row in ended))

    async def effects_sent(self) -> None:
        if self._effects is not None:
            await self._effects
            self._effects = None

    async def finish(self) -> None:
        await self.commit()
        await self.effects_sent()
        if self.has_committed and (last := self._agent.head.last) and has_effects(last):
            await mark_as_sent(self._platform, self._agent.key, last)

    def abandon(self) -> None:
        if self._effects is not None:
            self._effects.cancel()

    def _take_commit(self) -> StoredCommit:
        head, inbox, progress = self._agent.head, self._agent.inbox, None
        if inbox.moved:
            progress = self._control.inbox = inbox.progress()
        parent = None if head.last is None else head.last.last_id
        bill = None
        if self._control.unbilled and self._bill_is_due():
            bill, self._control.unbilled = self._control.unbilled, {}
        snapshot = self._control if self._snapshot_is_due() else None
        commit = Commit(self._at_ms, parent, self._events, progress, snapshot, bill)
        stored = StoredCommit(head.seq + 1, self.token, commit)
        self._events, self._characters = [], 0
        self.skip_token()
        return stored

    def _bill_is_due(self) -> bool:
        if (turn := self._control.turn) is None or turn.waiting_for is not None:
            return True
        return self._at_ms - self._control.unbilled_since_ms >= _BILL_EVERY_MS

    def _snapshot_is_due(self) -> bool:
        if open_calls(self._control):
            return False  # it would repeat their arguments
        if (turn := self._control.turn) is None or turn.waiting_for is not None:
            return True  # the log may end here for days
        return self._agent.head.commits_since_snapshot >= _SNAPSHOT_EVERY_COMMITS
