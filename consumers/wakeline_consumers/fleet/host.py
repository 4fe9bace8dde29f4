"""Gives an agent a task while it has work, and never two.

Two bounds keep a burst in bounded memory. A task that has only begun to look at its agent counts
against `_LOOKS`. One that goes on to call a model needs a seat. Seats are shared fairly, and an
agent that gets none is suspended at its boundary, with no task, until one is free. So is one whose
share holds more than its part while another waits.
"""

import asyncio
import logging
from collections import OrderedDict
from functools import partial
from typing import Final

from wakeline_consumers.agent.run import RunEnd
from wakeline_consumers.fleet.runner import Runner
from wakeline_consumers.fleet.stay import NOW, Stay
from wakeline_infra import logs, metrics
from wakeline_infra.fairness import FairSlots
from wakeline_infra.platform import Platform
from wakeline_schemas.values import AgentKey

log = logging.getLogger(__name__)

_LOOKS: Final = 256
_SLOW_LOOK_S: Final = 1.0
_MOST_WAITING: Final = 100_000  # for a seat, of one share; past that their alarms bring them back


class Host:
    def __init__(self, platform: Platform, runner: Runner) -> None:
        self._platform = platform
        self._runner = runner
        seats = platform.settings.fleet.max_runs
        self._seats = FairSlots(seats, most_each=seats - seats // 8)
        self._timers: dict[AgentKey, asyncio.TimerHandle] = {}
        self._queue: OrderedDict[AgentKey, Stay] = OrderedDict()  # for a look
        self._looks = 0
        self.stays: dict[AgentKey, Stay] = {}

    def wake(self, key: AgentKey) -> Stay:
        if (stay := self.stays.get(key)) is None:
            stay = self.stays[key] = Stay(key, self._seats, self._began_work)
        stay.nudge()
        if stay.task is None:
            self._queue[key] = stay
            self._start_queued()
        return stay

    async def visit(self, key: AgentKey) -> int | None:
        """Wake the agent, and say when it next needs a look. None: it has nothing left to do."""
        if (stay := self.stays.get(key)) is not None:
            if stay.task is not None:
                stay.nudge()
            return NOW
        # Waiting even for a queued look keeps a long sweep from filling the queue that
        # activations share, and from copying forward the alarms of agents that are idle.
        stay = self.wake(key)
        stay.visitor = asyncio.get_running_loop().create_future()
        return await stay.visitor

    def release(self, gone: set[int]) -> list[Stay]:
        """Let go of the agents of these shards. Returns the stays that must reach a boundary."""
        shard_of = self._platform.alarms.shard_of
        self._runner.forget(lambda key: shard_of(key) in gone)
        for key in [key for key in self._timers if shard_of(key) in gone]:
            self._timers.pop(key).cancel()
        stays = [s for s in self.stays.values() if shard_of(s.key) in gone and not s.leaving]
        for stay in stays:
            stay.leave(self._platform.settings.fleet.short_turn)
            self._queue.pop(stay.key, None)
        for stay in stays:
            if stay.task is None:
                del self.stays[stay.key]
                stay.give_up_seat()
                stay.tell_visitor(NOW)
        return [stay for stay in stays if stay.task is not None]

    def longest_wait_s(self) -> float:
        """Of an agent that was activated and has no task yet, for want of a look or a seat."""
        waiting = (stay.waits_since for stay in self.stays.values() if stay.task is None)
        now = asyncio.get_running_loop().time()
        return now - min(waiting, default=now)

    def _start_queued(self) -> None:
        while self._looks < _LOOKS and self._queue:
            _, stay = self._queue.popitem(last=False)
            self._looks, stay.looking = self._looks + 1, True
            stay.task = asyncio.create_task(self._host(stay))

    def _began_work(self, stay: Stay) -> None:
        if stay.visitor is not None and not stay.visitor.done():
            metrics.RECONCILED.inc()
        self._end_look(stay, NOW)

    def _end_look(self, stay: Stay, look_at_ms: int | None) -> None:
        stay.tell_visitor(look_at_ms)
        if stay.looking:
            self._looks, stay.looking = self._looks - 1, False
            self._start_queued()

    async def _host(self, stay: Stay) -> None:
        look_at_ms: int | None = NOW
        end = None
        logs.AGENT.set(stay.key)
        logs.RUN.set(None)  # a task starts with its creator's, which may be another agent's
        metrics.RUNS.inc()
        slow = asyncio.get_running_loop().call_later(_SLOW_LOOK_S, stay.linger)
        try:
            while stay.nudged and not stay.leaving:
                stay.nudged = False
                end, look_at_ms = await self._runner.look(stay)
        except Exception:
            end, look_at_ms = None, NOW
            log.exception("The run of %s failed.", stay.key)
            metrics.CRASHES.labels("run").inc()
        finally:
            slow.cancel()
            metrics.RUNS.dec()
            stay.task, stay.waits_since = None, asyncio.get_running_loop().time()
            self._end_look(stay, NOW if stay.leaving else look_at_ms)
            if not (end is RunEnd.SUSPENDED and not stay.leaving and self._wait_for_seat(stay)):
                del self.stays[stay.key]
                stay.give_up_seat()
                if not stay.leaving and end is not RunEnd.SUSPENDED:
                    self._set_timer(stay.key, look_at_ms)

    def _wait_for_seat(self, stay: Stay) -> bool:
        assert stay.share is not None
        if stay.seated or self._seats.try_take(stay.share):  # one came free meanwhile
            self._seat(stay)
        elif stay.wakes is None:
            if self._seats.waiting(stay.share) >= _MOST_WAITING and not stay.made_way:
                return False
            stay.wakes = partial(self._seat, stay)
            self._seats.request(stay.share, stay.wakes, first=stay.made_way)
        return True

    def _seat(self, stay: Stay) -> None:
        if stay.wakes is not None and stay.share is not None:
            self._seats.withdraw(stay.share, stay.wakes)
        stay.seated, stay.made_way, stay.wakes = True, False, None
        if not stay.leaving:
            self.wake(stay.key)

    def _set_timer(self, key: AgentKey, at_ms: int | None) -> None:
        """Only what is near gets a timer. The reconciler brings the rest back in time."""
        if (timer := self._timers.pop(key, None)) is not None:
            timer.cancel()
        if at_ms is None:
            return
        alarms = self._platform.alarms
        # After a failure, or a fence, the next try is a period away.
        delay_ms = alarms.period_ms if at_ms == NOW else at_ms - self._platform.sources.now_ms()
        if delay_ms <= 2 * alarms.reach_ms:
            loop = asyncio.get_running_loop()
            self._timers[key] = loop.call_later((delay_ms + 1) / 1000, self._ring, key)

    def _ring(self, key: AgentKey) -> None:
        del self._timers[key]
        self.wake(key)
