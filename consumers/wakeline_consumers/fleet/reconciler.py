"""Re-drives what activations missed, for one shard.

Every delivery leaves an alarm. When one is due, the agent is looked at. If it has read its whole
inbox, owes no effect and has no timer, the alarm is resolved by being passed. Otherwise it is
copied forward: by `reach_ms`, or to that long before the agent's next timer. So an agent with work
in hand or a timer near always has an alarm within reach, which is what a new owner looks for.
"""

import asyncio
import logging
from typing import Final

from wakeline_consumers.fleet.host import Host
from wakeline_infra import metrics
from wakeline_infra.platform import Platform

log = logging.getLogger(__name__)

_PAST_THE_BEAT_S: Final = 0.002  # a timer may ring a little early


class Reconciler:
    def __init__(self, platform: Platform, host: Host, shard: int) -> None:
        self._alarms = platform.alarms
        self._sources = platform.sources
        self._host = host
        self._shard = shard
        self._cursor_ms = 0  # at most the stored one, which only this shard's owner moves
        self._swept_ms = self._sources.now_ms()
        self.task = asyncio.create_task(self._run())

    def overdue_s(self) -> float:
        """For how long an activation that was lost can have gone unseen, beyond the usual wait."""
        return max(0, self._sources.now_ms() - self._swept_ms - self._alarms.period_ms) / 1000

    async def _run(self) -> None:
        step, period_s = self._take_stock, self._alarms.period_ms / 1000
        while True:
            is_quiet = False
            try:
                is_quiet = await step()
                step, self._swept_ms = self._sweep, self._sources.now_ms()
            except Exception:
                log.exception("The sweep of shard %d failed.", self._shard)
                metrics.CRASHES.labels("reconciler").inc()
            # Quiet shards share a beat, since waking Cassandra costs far more than their reads.
            # Busy ones drift apart, so that their looks do not all queue at once.
            if is_quiet:
                pause_s = period_s - asyncio.get_running_loop().time() % period_s
            else:
                pause_s = period_s * (1 - self._sources.fraction() / 2)
            await asyncio.sleep(pause_s + _PAST_THE_BEAT_S)

    async def _take_stock(self) -> bool:
        """Look at all that the last owner had in hand. It moves no mark, and resolves nothing."""
        alarms, shard = self._alarms, self._shard
        self._cursor_ms = await alarms.cursor(shard)
        # A period more, since the last owner's clock may have been ahead.
        until_ms = max(self._sources.now_ms(), await alarms.limit(shard)) + alarms.reach_ms
        async for keys in alarms.due(shard, self._cursor_ms, until_ms + alarms.period_ms):
            await asyncio.gather(*map(self._host.visit, keys))
        return False

    async def _sweep(self) -> bool:
        """Whether the shard was quiet."""
        alarms, shard, cursor_ms = self._alarms, self._shard, self._cursor_ms
        if await alarms.is_quiet(shard, cursor_ms):
            return True
        limit_ms = await alarms.raise_limit(shard, self._sources.now_ms())
        async for keys in alarms.due(shard, cursor_ms, limit_ms):
            looks = await asyncio.gather(*map(self._host.visit, keys))
            soonest_ms = max(limit_ms + 1, self._sources.now_ms() + alarms.reach_ms)
            copies = {
                key: max(soonest_ms, look_at_ms - alarms.reach_ms)
                for key, look_at_ms in zip(keys, looks, strict=True)
                if look_at_ms is not None
            }
            await alarms.set(shard, copies)
        await alarms.advance(shard, cursor_ms, limit_ms)
        self._cursor_ms = limit_ms
        return False
