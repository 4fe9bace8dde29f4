"""How often a key or a token may call this node."""

import asyncio
import math
from typing import Final

from wakeline_infra.recent import Recent
from wakeline_schemas.errors import RateLimited

_CALLERS: Final = 50_000


class RateLimit:
    """Each caller has a bucket that holds a second's worth of requests."""

    def __init__(self, per_s: float, setting: str) -> None:
        self._per_s = per_s
        self._most = max(1.0, per_s)
        self._detail = f"Over the limit of {per_s:g} requests a second: `api.{setting}`."
        self._buckets: Recent[str, tuple[float, float]] = Recent(_CALLERS)

    def take(self, caller: str) -> None:
        now = asyncio.get_running_loop().time()
        left, then = self._buckets.get(caller) or (self._most, now)
        left = min(self._most, left + (now - then) * self._per_s)
        if left < 1:
            raise RateLimited(self._detail, math.ceil((1 - left) / self._per_s))
        self._buckets.put(caller, (left - 1, now))
