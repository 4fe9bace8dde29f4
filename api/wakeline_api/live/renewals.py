"""Renews a node's watches, many in one record, and spread over time."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from typing import Final

from wakeline_api.live.follower import Follower
from wakeline_infra import metrics
from wakeline_infra.control.post import Post
from wakeline_infra.trajectory.live import RENEW_EVERY_S
from wakeline_schemas.errors import Unavailable

log = logging.getLogger(__name__)

_BATCH_WATCHES: Final = 128  # after a failover, each of them leads to a read


async def keep_renewing(post: Post, followers: Collection[Follower]) -> None:
    """`followers` is a view, which changes meanwhile."""
    async with asyncio.TaskGroup() as group:
        while True:
            batches = _batches(followers)
            # Each has a task, so that neither a shard's outage nor a slow loop delays the next.
            for index, batch in enumerate(batches):
                group.create_task(_renew(post, batch, RENEW_EVERY_S * index / len(batches)))
            await asyncio.sleep(RENEW_EVERY_S)


def _batches(followers: Collection[Follower]) -> list[list[Follower]]:
    by_shard: dict[int, list[Follower]] = {}
    for follower in followers:
        by_shard.setdefault(follower.shard, []).append(follower)
    return [
        each[start : start + _BATCH_WATCHES]
        for _, each in sorted(by_shard.items())
        for start in range(0, len(each), _BATCH_WATCHES)
    ]


async def _renew(post: Post, batch: Sequence[Follower], after_s: float) -> None:
    await asyncio.sleep(after_s)
    try:
        if watches := {each.key: each.renewal() for each in batch if each.streams}:
            await post.announce(watches)
    except Exception as error:
        if not isinstance(error, Unavailable):
            log.exception("Watches could not be renewed.")
            metrics.CRASHES.labels("stream").inc()
        for follower in batch:  # frames are probably lost too, and the store may still answer
            follower.repair()
