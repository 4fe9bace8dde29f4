"""The store's port over a `Disk`, with every way to fail that the port allows."""

import asyncio
from itertools import count
from typing import Any, NamedTuple

from tests.simulation.doubles.disk import Disk
from tests.simulation.loop import OUTSIDE, PROCESS, Process
from wakeline_schemas.errors import Unavailable

READS = frozenset({"read", "read_back", "get", "scan", "mark"})
_STAMPED = frozenset({"put", "delete", "drop"})


class Applied(NamedTuple):
    process: Process
    method: str
    arguments: tuple
    result: Any


class FaultyStore:
    """Each of `taps` sees a call just after it is applied, and before its caller does."""

    def __init__(self, chance, disk=None):
        self.disk = disk or Disk()
        self.down = False
        self.taps = []
        self._chance = chance
        self._stamps = count(1)
        self._outside = OUTSIDE.context()

    def __getattr__(self, method):
        getattr(self.disk, method)

        async def call(*arguments):
            return await self._send(method, arguments)

        setattr(self, method, call)
        return call

    async def close(self):
        pass

    def _send(self, method, arguments):
        chance, later = self._chance, asyncio.get_running_loop().call_later
        answer, outside = asyncio.get_running_loop().create_future(), self._outside
        call = PROCESS.get(), method, arguments, next(self._stamps)
        delay_s, writes = 0.0005 + 0.003 * chance.random(), method not in READS
        if self.down or chance.strikes("store: fail", method):
            later(delay_s + 0.1, _time_out, answer, context=outside)
        elif writes and chance.strikes("store: apply, then time out", method):
            later(delay_s, self._apply, None, *call, context=outside)
            later(chance.span(0.01, 2), _time_out, answer, context=outside)
        elif writes and chance.strikes("store: time out, then apply late", method):
            later(timeout_s := chance.span(0.01, 2), _time_out, answer, context=outside)
            later(timeout_s + chance.span(0.001, 10), self._apply, None, *call, context=outside)
        else:
            delay_s += chance.span(0.02, 3) if chance.strikes("store: slow", method) else 0
            later(delay_s, self._apply, answer, *call, context=outside)
        return answer

    def _apply(self, answer, process, method, arguments, stamp):
        apply = getattr(self.disk, method)
        result = apply(*arguments, stamp) if method in _STAMPED else apply(*arguments)
        applied = Applied(process, method, arguments, result)
        for tap in tuple(self.taps):
            tap(applied)
        if answer is not None and not answer.done():
            answer.set_result(result)


def _time_out(answer):
    if not answer.done():
        answer.set_exception(Unavailable("The store did not answer."))
