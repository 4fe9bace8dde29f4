"""One node's place in the fleet: the shards that it owns, and how it hands their agents over."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from typing import Final

from wakeline_consumers.agent.catalog import Catalog
from wakeline_consumers.fleet.deeds import Deeds
from wakeline_consumers.fleet.hand_over import hand_over
from wakeline_consumers.fleet.host import Host
from wakeline_consumers.fleet.reconciler import Reconciler
from wakeline_consumers.fleet.runner import Runner
from wakeline_infra import metrics
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.live import WATCH_LASTS_S, LivePublisher
from wakeline_schemas.frames import Activation
from wakeline_schemas.values import AgentKey

log = logging.getLogger(__name__)

_QUIET_S: Final = 1.0
_COURTESY_S: Final = 3.0  # for writes that only spare another node a wait, or a takeover


class Fleet:
    def __init__(self, platform: Platform, catalog: Catalog) -> None:
        self._platform = platform
        self._live = LivePublisher(platform.bus, platform.sources)
        self._deeds = Deeds(platform)
        self._host = Host(platform, Runner(platform, self._live, catalog, self._deeds))
        self._reconcilers: dict[int, Reconciler] = {}  # one for each shard that it owns
        self._hand_overs: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """Leaving drains: each run reaches its boundary, or is cut off at `drain_timeout`."""
        metrics.OLDEST_ACTIVATION.set_function(self._oldest_activation_s)
        sweeper = asyncio.create_task(self._forget_watches())
        try:
            async with self._platform.bus.join_fleet(self):
                yield
        finally:
            sweeper.cancel()
            await self.revoked(list(self._reconcilers))
            await self._drain()

    async def assigned(self, shards: Collection[int]) -> None:
        # If the shards were here before, another worker may have committed since.
        self._live.forget_marks(lambda key: self._platform.alarms.shard_of(key) in shards)
        for shard in set(shards) - self._reconcilers.keys():
            self._deeds.sign(shard)
            self._reconcilers[shard] = Reconciler(self._platform, self._host, shard)
        metrics.SHARDS.set(len(self._reconcilers))

    async def revoked(self, shards: Collection[int]) -> None:
        for shard in set(shards) & self._reconcilers.keys():
            self._reconcilers.pop(shard).task.cancel()
        metrics.SHARDS.set(len(self._reconcilers))
        self._deeds.give_up(shards)
        first_beats = []
        for stay in self._host.release(set(shards)):
            first_beats.append(announced := asyncio.Event())
            task = asyncio.create_task(hand_over(self._platform, stay, announced))
            self._hand_overs.add(task)
            task.add_done_callback(self._hand_overs.discard)
        # The new owner must find the heartbeats when it first looks. Thousands take a while.
        with suppress(TimeoutError):
            async with asyncio.timeout(max(_COURTESY_S, self._platform.settings.fleet.lease)):
                for announced in first_beats:
                    await announced.wait()

    def activated(self, activation: Activation) -> None:
        key = AgentKey(activation.tenant, activation.agent)
        if activation.watch is not None:
            self._live.watch(key, activation.watch)
        if activation.wake and self._platform.alarms.shard_of(key) in self._reconcilers:
            self._host.wake(key)

    def _oldest_activation_s(self) -> float:
        overdue_s = map(Reconciler.overdue_s, self._reconcilers.values())
        return max([self._host.longest_wait_s(), *overdue_s])

    async def _drain(self) -> None:
        try:
            timeout_s = self._platform.settings.fleet.drain_timeout
            if self._hand_overs:  # most are over before anyone would wonder
                await asyncio.wait(self._hand_overs, timeout=min(timeout_s, _QUIET_S))
            if self._hand_overs and (timeout_s := timeout_s - _QUIET_S) > 0:
                waiting = len(self._hand_overs), timeout_s
                log.warning("Waiting for %d runs to reach a boundary, for up to %g s.", *waiting)
                await asyncio.wait(self._hand_overs, timeout=timeout_s)
        finally:
            if runs := [stay.task for stay in self._host.stays.values() if stay.task is not None]:
                log.warning("Cut off %d runs before their boundary.", len(runs))
            for task in runs:
                task.cancel()
            if self._hand_overs:
                await asyncio.wait(self._hand_overs, timeout=_COURTESY_S)
            for task in self._hand_overs:
                task.cancel()

    async def _forget_watches(self) -> None:
        while True:
            await asyncio.sleep(WATCH_LASTS_S)
            self._live.forget_expired()
