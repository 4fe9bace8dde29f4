"""Keeps a node that has lost a shard, and does not know yet, off its successor's running tools.

1. A node that is assigned a shard puts its name on the shard's deed.
2. Before it continues an open turn it reads the head, and then the deed.
3. Another's name there means that the turn is probably the successor's, so it waits for a lease.
   By then the bus has told it. If not, the other name was the stale one, and it signs again.

Like a heartbeat, this is a hint. The fence is the safety.
"""

import asyncio
from collections.abc import Iterable
from typing import Final

from wakeline_infra.platform import Platform
from wakeline_infra.store.port import Table

_PARTITION: Final = "deeds"  # an agent's has a `/`


class Deeds:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._name = platform.sources.token().encode()
        self._signings: dict[int, asyncio.Task[None]] = {}
        self._doubted_until: dict[int, float] = {}

    def sign(self, shard: int) -> None:
        put = self._platform.store.put(Table.HEARTBEATS, _PARTITION, str(shard), self._name)
        self._signings[shard] = asyncio.create_task(put)
        self._doubted_until.pop(shard, None)

    def give_up(self, shards: Iterable[int]) -> None:
        for shard in shards:
            if (signing := self._signings.pop(shard, None)) is not None:
                signing.cancel()

    async def doubt_s(self, shard: int) -> float:
        """How long to keep off the shard's open turns."""
        if (signing := self._signings.get(shard)) is None:
            return 0
        await asyncio.wait([signing])
        name = await self._platform.store.get(Table.HEARTBEATS, _PARTITION, str(shard))
        if name in (None, self._name) or self._signings.get(shard) is not signing:
            return 0
        now = asyncio.get_running_loop().time()
        until = self._doubted_until.setdefault(shard, now + self._platform.settings.fleet.lease)
        if until <= now:
            self.sign(shard)
        return max(0, until - now)
