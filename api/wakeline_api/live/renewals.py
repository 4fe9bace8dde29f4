"""Renews a node's watches, many in one record, and spread over time."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Final

from wakeline_api.live.follower import Follower
from wakeline_infra.control.post import Post
from wakeline_infra.trajectory.live import WATCH_LASTS_S
from wakeline_schemas.errors import Unavailable

_EVERY_S: Final = WATCH_LASTS_S / 3
_BATCH_WATCHES: Final = 128  # after a failover, each of them leads to a read


async def keep_renewing(post: Post, followers: Collection[Follower]) -> None:
    """`followers` is a view, which changes meanwhile."""
    async with asyncio.TaskGroup() as group:
        while True:
            batches = _batches(followers)
            for batch in batches:
                group.create_task(_renew(post, batch))  # one shard's outage holds up no other
                await asyncio.sleep(_EVERY_S / len(batches))
            if not batches:
                await asyncio.sleep(_EVERY_S)


def _batches(followers: Collection[Follower]) -> list[list[Follower]]:
    by_shard: dict[int, list[Follower]] = {}
    for follower in followers:
        by_shard.setdefault(follower.shard, []).append(follower)
    return [
        each[start : start + _BATCH_WATCHES]
        for _, each in sorted(by_shard.items())
        for start in range(0, len(each), _BATCH_WATCHES)
    ]


async def _renew(post: Post, batch: Sequence[Follower]) -> None:
    try:
        if watches := {each.key: each.renewal() for each in batch if each.streams}:
            await post.announce(watches)
    except Unavailable:  # frames are probably lost too, and the store may still answer
        for follower in batch:
            follower.repair()
