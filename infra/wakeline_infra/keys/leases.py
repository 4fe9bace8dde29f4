"""Values from the store that are never older than a lease, and seldom waited for."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from wakeline_infra.keys.keyring import LEASE_S

V = TypeVar("V")


class Leases(Generic[V]):
    """What does not exist is not kept, so callers cannot fill it, and a new key works at once."""

    def __init__(self, read: Callable[[str], Awaitable[V | None]]) -> None:
        self._read = read
        self._held: dict[str, tuple[V | None, float]] = {}
        self._reads: dict[str, asyncio.Task[tuple[V | None, float]]] = {}

    async def get(self, name: str) -> V | None:
        now = asyncio.get_running_loop().time()
        value, read_at = self._held.get(name, (None, now - 2 * LEASE_S))
        while now - read_at >= LEASE_S:  # twice, if it joins a read that began too long ago
            value, read_at = await asyncio.shield(self._renewal(name))
        if now - read_at >= LEASE_S / 2:
            self._renewal(name)
        return value

    def _renewal(self, name: str) -> asyncio.Task[tuple[V | None, float]]:
        if (task := self._reads.get(name)) is None:
            task = self._reads[name] = asyncio.create_task(self._renew(name))
            # If nobody waits for it, whoever comes after the lease meets the same failure.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _renew(self, name: str) -> tuple[V | None, float]:
        began = asyncio.get_running_loop().time()
        try:
            found = await self._read(name), began
        finally:
            del self._reads[name]
        if found[0] is not None:
            self._held[name] = found
        return found
