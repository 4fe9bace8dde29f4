"""Calls in threads, off the event loop. A call that is cancelled has stopped when it returns."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from wakeline_infra.sandbox.programs import STOP, check_stop
from wakeline_schemas.errors import Unavailable

T = TypeVar("T")


async def in_thread(threads: ThreadPoolExecutor, stop: threading.Event, work: Callable[[], T]) -> T:
    def call() -> T:
        STOP.set(stop)
        check_stop()
        try:
            return work()
        except OSError as error:
            reason = f"The sandbox's disk failed, or the sandbox was deleted: {error.strerror}."
            raise Unavailable(reason) from error

    queued = threads.submit(contextvars.copy_context().run, call)
    running = asyncio.wrap_future(queued)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        queued.cancel()
        # Or else the branch's next call would meet this one's processes.
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        if not running.cancelled():
            running.exception()
        raise
