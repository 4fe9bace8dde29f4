"""An event loop whose clock jumps to the next timer, and whose callbacks belong to processes.

A callback's process is in its context, so every task and timer inherits its maker's. A dead
process's callbacks are dropped, which is why none of its `finally` blocks runs. A paused one's
are held until it resumes.
"""

import asyncio
import contextvars
from collections import deque
from heapq import heappop, heappush
from itertools import count

_SPINS = 200_000  # callbacks at one instant
_STEPS = 1_000_000  # callbacks in a whole run, of which a seed needs about 10,000


class Process:
    def __init__(self, name):
        self.name = name
        self.dead = False
        self.held = None  # its callbacks, while it is paused

    def context(self):
        context = contextvars.Context()
        context.run(PROCESS.set, self)
        return context

    def pause(self):
        self.held = self.held or []

    def resume(self):
        held, self.held = self.held, None
        asyncio.get_running_loop().ready.extend(held or ())

    @property
    def awake(self):
        return not self.dead and self.held is None


OUTSIDE = Process("outside")  # servers, clients and the faults themselves
PROCESS = contextvars.ContextVar("process", default=OUTSIDE)


class Stuck(Exception):
    """Time cannot go on."""


class _Handle:
    __slots__ = ("arguments", "callback", "context")

    def __init__(self, callback, arguments, context):
        self.callback, self.arguments = callback, arguments
        self.context = contextvars.copy_context() if context is None else context

    def cancel(self):
        self.callback = self.arguments = None


class _Task(asyncio.Task):
    """Hashed by its number and not its address, so that a set of tasks has one order."""

    def __init__(self, coroutine, number, context, **options):
        self.number, self.context = number, context
        super().__init__(coroutine, context=context, **options)

    def __hash__(self):
        return self.number


class VirtualLoop(asyncio.AbstractEventLoop):
    def __init__(self, on_error):
        self.ready = deque()
        self._on_error = on_error
        self._now = 0.0
        self._steps = 0
        self._timers = []
        self._numbers = count()
        self._tasks = {}  # a dead process's too, or collecting them would run their `finally`

    def time(self):
        return self._now

    def call_soon(self, callback, *arguments, context=None):
        self.ready.append(handle := _Handle(callback, arguments, context))
        return handle

    def call_later(self, delay, callback, *arguments, context=None):
        return self.call_at(self._now + delay, callback, *arguments, context=context)

    def call_at(self, when, callback, *arguments, context=None):
        handle = _Handle(callback, arguments, context)
        heappush(self._timers, (when, next(self._numbers), handle))
        return handle

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coroutine, *, name=None, context=None):
        context = contextvars.copy_context() if context is None else context
        task = _Task(coroutine, next(self._numbers), context, loop=self, name=name)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop, context=contextvars.Context())
        return task

    def get_debug(self):
        return False

    def is_closed(self):
        return False

    def call_exception_handler(self, context):
        self._on_error(context["message"], context.get("exception"))

    def run(self, coroutine):
        """Whatever is left at the end is cancelled, and its errors are nobody's concern."""
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            main = self.create_task(coroutine, context=contextvars.Context())
            while not main.done():
                self._run_ready()
                if not main.done():
                    self._next_timer()
            return main.result()
        finally:
            self._on_error = lambda *_: None
            self._cancel_all()
            asyncio._set_running_loop(outer)

    def _run_ready(self):
        ready = self.ready
        for _ in range(_SPINS):
            if not ready:
                return
            handle = ready.popleft()
            process = handle.context.get(PROCESS, OUTSIDE)
            if handle.callback is None:
                continue
            if process.dead:
                process.held = process.held or []
            if process.held is not None:
                process.held.append(handle)
                continue
            self._steps += 1
            try:
                handle.context.run(handle.callback, *handle.arguments)
            except Exception as error:
                self._on_error("A callback raised.", error)
        raise Stuck(f"{process.name} spins, and never waits.")

    def _next_timer(self):
        if not self._timers:
            raise Stuck("Everything waits, and no timer is set.")
        if self._steps > _STEPS:
            raise Stuck("The run works without end.")
        when, _, handle = heappop(self._timers)
        if handle.callback is not None:
            self._now = max(self._now, when)
            self.ready.append(handle)

    def _cancel_all(self):
        self._timers.clear()
        for task in self._tasks:
            process = task.context.get(PROCESS, OUTSIDE)
            process.dead = False
            process.resume()
        while self._tasks:
            for task in list(self._tasks):
                task.cancel()
            self._run_ready()
