"""From a driver's thread to the event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any


class Handoff:
    """Settles futures from any thread. Outcomes that arrive together wake the loop once."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._outcomes: deque[tuple[asyncio.Future[Any], object]] = deque()
        self._waking = False
        self._thread = threading.get_ident()

    def future(self) -> asyncio.Future[Any]:
        return self.loop.create_future()

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """On the event loop, and at once if that is where this is called."""
        if threading.get_ident() == self._thread:
            function(*arguments)
        else:
            with suppress(RuntimeError):  # The loop is closed, so nobody waits.
                self.loop.call_soon_threadsafe(function, *arguments)

    def settle(self, future: asyncio.Future[Any], outcome: object) -> None:
        """The outcome becomes the result, even if it is an error: the waiter knows what it is."""
        self._outcomes.append((future, outcome))
        if not self._waking:
            self._waking = True
            self.call(self._deliver)

    def _deliver(self) -> None:
        # Cleared first, so an outcome is either seen below or wakes the loop again.
        self._waking = False
        while self._outcomes:
            future, outcome = self._outcomes.popleft()
            if not future.done():
                future.set_result(outcome)
