"""Lets a run that is waiting for a model or a tool hear its inbox."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from wakeline_consumers.agent.inbox import Inbox
from wakeline_schemas.errors import Damaged

T = TypeVar("T")


class Interrupted(Exception):
    """The wait was cancelled, because of what came in."""


class Attention:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._reader: asyncio.Task[None] | None = None
        self._read_again = False
        self._wait: tuple[asyncio.Timeout, Callable[[], bool]] | None = None

    def nudge(self) -> None:
        """There may be news. The inbox is read beside whatever the run is doing."""
        self._read_again = True
        if self._reader is None:
            self._reader = asyncio.create_task(self._read())

    def close(self) -> None:
        if self._reader is not None:
            self._reader.cancel()
            self._reader = None  # its traceback would point back here

    async def unless(self, interrupts: Callable[[], bool], wait: Coroutine[Any, Any, T]) -> T:
        """Raises `Interrupted` if `interrupts` holds now, or after any nudge meanwhile."""
        if interrupts():
            wait.close()
            raise Interrupted
        try:
            async with asyncio.timeout(None) as scope:
                self._wait = scope, interrupts
                return await wait
        except TimeoutError:
            if scope.expired():
                raise Interrupted from None
            raise
        finally:
            self._wait = None

    async def _read(self) -> None:
        while self._read_again:
            self._read_again = False
            with suppress(Damaged):  # the run's own next read reports it
                await self._inbox.read()
            if self._wait is not None and self._wait[1]():
                self._wait[0].reschedule(0)
                self._wait = None
        self._reader = None
