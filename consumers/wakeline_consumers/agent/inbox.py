"""An agent's view of its inbox: what it has read and not yet taken, lane by lane."""

from collections import deque
from typing import NamedTuple

from wakeline_infra.trajectory.log import Log
from wakeline_schemas import limits
from wakeline_schemas import messages as msg
from wakeline_schemas.errors import Damaged, Erased
from wakeline_schemas.messages import InboxEvent, Lane, characters_of
from wakeline_schemas.state import InboxProgress
from wakeline_schemas.values import Mode


class _Held(NamedTuple):
    position: int
    at_ms: int
    event: InboxEvent | None  # a long backlog is held by position alone


class Inbox:
    def __init__(self, log: Log, progress: InboxProgress) -> None:
        self._log = log
        self._taken = dict(progress.taken)
        self._at_a_commit = progress.cursor == 0
        self._lanes: dict[Lane, deque[_Held]] = {lane: deque() for lane in msg.LANES}
        self._interjections: deque[int] = deque()  # the held ones that users wrote
        self._interruptions: deque[int] = deque()  # the held stops and reverts
        self._results: set[str] = set()  # the keys of the calls whose results are held
        self.refunds: dict[int, tuple[str, float]] = {}  # in children's held final notices
        self.read_to = progress.cursor
        self.last_stop_ender = 0  # the position of the last message that would end a stop
        self.last_stop_ender_mode: Mode = "interject"
        self.sealed = False
        self.moved = False  # something was taken since `progress` was last asked for
        self.characters = 0

    def holds(self, lane: Lane) -> bool:
        return bool(self._lanes[lane])

    def oldest_mode(self, before: int | None = None) -> Mode | None:
        """That of the oldest held message."""
        interject, queue = self._lanes["interject"], self._lanes["queue"]
        if not interject and not queue:
            return None
        queue_first = bool(queue) and (not interject or queue[0].position < interject[0].position)
        mode: Mode = "queue" if queue_first else "interject"
        return mode if before is None or self._lanes[mode][0].position < before else None

    @property
    def interjected(self) -> bool:
        return bool(self._interjections)

    def holds_result(self, key: str) -> bool:
        return key in self._results

    def interrupts(self) -> bool:
        """Whether what is in flight must be cancelled."""
        return self.sealed or bool(self._interruptions)

    def progress(self) -> InboxProgress:
        self.moved, end = False, self.read_to + 1
        firsts = {lane: held[0].position for lane, held in self._lanes.items() if held}
        urgent = min(
            firsts.get("control", end), self._interjections[0] if self.interjected else end
        )
        return InboxProgress(min(firsts.values(), default=end) - 1, urgent - 1, dict(self._taken))

    async def read(self) -> None:
        """Two reads may overlap."""
        after = self.read_to
        try:
            if not self._at_a_commit:
                after = (await self._log.holding(after)).seq - 1
            async for stored in self._log.commits(after):
                events = list(map(self._checked, stored.commit.events))  # all of them, or none
                for position, event in enumerate(events, stored.seq):
                    if position > self.read_to:
                        self._hold(position, stored.commit.at_ms, event)
                        self.read_to = position
                self._at_a_commit = True
        except Erased:
            self.sealed = True

    async def peek(self, lane: Lane) -> tuple[int, InboxEvent]:
        position, at_ms, event = self._lanes[lane][0]
        if event is None:
            event = self._checked((await self._log.event(position)).event)
            self._lanes[lane][0] = _Held(position, at_ms, event)
            self.characters += characters_of(event)
        return position, event

    def take(self, lane: Lane) -> int:
        """What `peek` gave, and when it was sent. The next commit must hold what it leads to."""
        position, at_ms, event = self._lanes[lane].popleft()
        assert event is not None
        self.characters -= characters_of(event)
        self._taken[lane], self.moved = position, True
        self.refunds.pop(position, None)
        if isinstance(event, msg.ResultReceived):
            self._results.discard(event.key)
        for positions in (self._interjections, self._interruptions):
            if positions and positions[0] == position:
                positions.popleft()
        return at_ms

    def _hold(self, position: int, at_ms: int, event: InboxEvent) -> None:
        if position <= self._taken.get(lane := msg.lane_of(event), 0):
            return
        whole = self.characters < limits.COMMIT_BYTES and len(self._lanes[lane]) < limits.PAGE_ITEMS
        self.characters += characters_of(event) if whole else 0
        self._lanes[lane].append(_Held(position, at_ms, event if whole else None))
        if isinstance(event, msg.MessageReceived):
            if event.cancels_approvals:
                self._interjections.append(position)
            if event.kind == "final" and event.sender and event.grant and event.grant.credits:
                self.refunds[position] = event.sender, event.grant.credits
            if event.ends_a_stop:
                self.last_stop_ender, self.last_stop_ender_mode = position, event.mode
        elif isinstance(event, msg.StopReceived | msg.RevertReceived):
            self._interruptions.append(position)
        elif isinstance(event, msg.ResultReceived):
            self._results.add(event.key)

    def _checked(self, event: object) -> InboxEvent:
        if not isinstance(event, InboxEvent):
            raise Damaged(f"{self._log.name} holds an event that this version does not know.")
        return event
