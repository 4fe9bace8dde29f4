"""An agent's claim on a task: from an activation until it has nothing left to do."""

import asyncio
from collections.abc import Callable
from typing import Final

from wakeline_consumers.agent.context import Context
from wakeline_infra.fairness import FairSlots, Share
from wakeline_schemas.values import AgentKey

NOW: Final = 0  # as a time to look at an agent again: it has work, or its state is not known


class Stay:
    """It is the `Seat` of its runs. With no task, it waits for a look or for a seat."""

    __slots__ = (
        *("_began_work", "_seats", "_suspend_at", "context", "fenced", "key", "looking"),
        *("made_way", "nudged", "seated", "share", "task", "visitor", "waits_since", "wakes"),
    )

    def __init__(
        self, key: AgentKey, seats: FairSlots, began_work: Callable[["Stay"], None]
    ) -> None:
        self._seats = seats
        self._began_work = began_work
        self._suspend_at: float | None = None
        self.key = key
        self.task: asyncio.Task[None] | None = None
        self.waits_since = asyncio.get_running_loop().time()  # for a task
        self.context: Context | None = None  # while a run is under way
        self.share: Share | None = None  # known once the agent is loaded
        self.nudged = True  # an activation came since the last run began
        self.looking = False  # its task counts against the bound on looks
        self.seated = False
        self.made_way = False  # it gave its seat to another share, and is first in its own line
        self.fenced = False  # another run has committed since its last one
        self.wakes: Callable[[], None] | None = None  # what a free seat will call
        # Learns when the agent next needs a look (None: never), as soon as that is known.
        self.visitor: asyncio.Future[int | None] | None = None

    def nudge(self) -> None:
        self.nudged = True
        if self.context is not None:
            self.context.attention.nudge()

    def leave(self, short_turn_s: float) -> None:
        self._suspend_at = asyncio.get_running_loop().time() + short_turn_s

    @property
    def leaving(self) -> bool:
        return self._suspend_at is not None

    def must_suspend(self) -> bool:
        return (
            self._suspend_at is not None and self._suspend_at <= asyncio.get_running_loop().time()
        )

    def take_seat(self) -> bool:
        assert self.share is not None
        # A turn can last for hours, so a share that came late must not wait for one to end.
        if self.seated and self._seats.has_too_many(self.share):
            self.give_up_seat()
            self.made_way = True
        if not self.seated:
            self.seated = self._seats.try_take(self.share)
        self.busy()
        return self.seated

    def linger(self) -> None:
        """Its look is slow, as when an MCP server hangs. In a seat it holds up no other look."""
        if self.share is not None and (self.seated or self._seats.try_take(self.share)):
            self.seated = True
            self.busy()

    def give_up_seat(self) -> None:
        if self.share is None:
            return
        if self.wakes is not None:
            self._seats.withdraw(self.share, self.wakes)
            self.wakes = None
        if self.seated:
            self.seated = False
            self._seats.release(self.share)

    def busy(self) -> None:
        if self.looking:
            self._began_work(self)

    def tell_visitor(self, look_at_ms: int | None) -> None:
        if self.visitor is not None and not self.visitor.done():
            self.visitor.set_result(look_at_ms)
