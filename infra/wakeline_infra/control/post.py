"""The one way to reach an agent: append to its inbox, then activate it.

HTTP and ingest both deliver here, on any node. The inbox's compare-and-set orders them, and also
keeps an id from being stored twice, though the index of ids is in another partition:

1. A writer indexes the inbox's last commit. Every earlier one was indexed by its successor.
2. It looks its ids up, and appends the new ones right after that commit.
3. If anything came in between, the append is refused, and it starts again.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Final, NamedTuple, get_args
from weakref import WeakValueDictionary

from msgspec.structs import replace

from wakeline_infra import metrics
from wakeline_infra.bus.port import Bus
from wakeline_infra.control.alarms import Alarms
from wakeline_infra.control.receipts import Receipts, fingerprint
from wakeline_infra.recent import Recent
from wakeline_infra.sources import Sources
from wakeline_infra.store.port import Store
from wakeline_infra.trajectory.log import INBOX, Fenced, Log
from wakeline_schemas.commits import AnyEvent, Commit, StoredCommit
from wakeline_schemas.errors import Conflict, Unavailable
from wakeline_schemas.frames import Activation, Watch
from wakeline_schemas.messages import InboxEvent
from wakeline_schemas.values import AgentKey, Mode

_TAILS: Final = 50_000


# One event, or several that stand or fall together with the id of the last.
Letter = InboxEvent | tuple[InboxEvent, ...]


class AnyMode(tuple[InboxEvent, ...]):
    """A letter whose sender left the mode to the agent's type, where a deploy may change it."""


class Delivery(Enum):
    NEW = auto()
    REPEATED = auto()
    CONFLICT = auto()


class _Tail(NamedTuple):
    """The end of an inbox, all of which is indexed."""

    seq: int = 0
    id: str | None = None


def id_conflict(message_id: str) -> Conflict:
    return Conflict("id_conflict", f"The message id `{message_id}` was used for another message.")


class Post:
    def __init__(
        self, store: Store, bus: Bus, alarms: Alarms, receipts: Receipts, sources: Sources
    ) -> None:
        self._store = store
        self._bus = bus
        self._alarms = alarms
        self._receipts = receipts
        self._sources = sources
        self._tails: Recent[AgentKey, _Tail] = Recent(_TAILS)
        self._locks: WeakValueDictionary[AgentKey, asyncio.Lock] = WeakValueDictionary()

    async def deliver(
        self,
        key: AgentKey,
        letters: Sequence[Letter],
        watch: Watch | None = None,
        guard: Callable[[], Awaitable[None]] | None = None,
    ) -> list[Delivery]:
        """Store the new letters as one commit, in order. On return they cannot be lost.

        `guard` may raise to refuse them, and has seen all that they would follow in the inbox.
        """
        bundles = [each if isinstance(each, tuple) else (each,) for each in letters]
        log, shard = Log(self._store, key, INBOX), self._alarms.shard_of(key)
        # The lock only spares this node from racing itself.
        async with self._locks.setdefault(key, asyncio.Lock()):
            while True:
                tail = self._tails.pop(key) or await self._load_tail(key, log)
                deliveries = await self._classify(key, bundles)
                new: list[AnyEvent] = [
                    event
                    for bundle, delivery in zip(bundles, deliveries, strict=True)
                    if delivery is Delivery.NEW
                    for event in bundle
                ]
                if new and guard is not None:
                    await guard()
                commit = Commit(self._sources.now_ms(), tail.id, new)
                stored = StoredCommit(tail.seq + 1, self._sources.token(), commit)
                due_ms = self._alarms.next_period_ms()
                try:
                    # A repeat is activated too: the first attempt may have died just here.
                    await asyncio.gather(
                        self._alarms.write(key, due_ms), *([log.append(stored)] if new else [])
                    )
                except Fenced:
                    continue
                break
            metrics.MESSAGES.inc(len(new))
            await asyncio.gather(
                self._bus.activate(shard, Activation(*key, watch=watch)),
                self._alarms.confirm(shard, {key: due_ms}),
                self._receipts.received(key, stored),
            )
            self._tails.put(key, _Tail(stored.last_seq, stored.last_id) if new else tail)
        return deliveries

    async def seal(self, key: AgentKey) -> None:
        """Nothing is delivered after this, and the agent's next run erases it."""
        shard, due_ms = self._alarms.shard_of(key), self._alarms.next_period_ms()
        await self._alarms.write(key, due_ms)
        await Log(self._store, key, INBOX).seal()
        await self._alarms.confirm(shard, {key: due_ms})
        with suppress(Unavailable):  # the alarm will do
            await self._bus.activate(shard, Activation(*key))

    async def announce(self, watches: Mapping[AgentKey, Watch]) -> None:
        """Ask the worker of these agents, which are all of one shard, for their frames."""
        activations = [Activation(*key, wake=False, watch=each) for key, each in watches.items()]
        await self._bus.activate(self._alarms.shard_of(next(iter(watches))), *activations)

    async def _load_tail(self, key: AgentKey, log: Log) -> _Tail:
        if (stored := await log.last_commit()) is None:
            return _Tail()
        await self._receipts.received(key, stored)
        return _Tail(stored.last_seq, stored.last_id)

    async def _classify(
        self, key: AgentKey, bundles: Sequence[tuple[InboxEvent, ...]]
    ) -> list[Delivery]:
        ids = list(dict.fromkeys(bundle[-1].message_id for bundle in bundles))
        found = await asyncio.gather(*(self._receipts.fingerprint_of(key, id) for id in ids))
        known, deliveries = dict(zip(ids, found, strict=True)), []
        for bundle in bundles:
            if (first := known[(message := bundle[-1]).message_id]) is None:
                known[message.message_id] = fingerprint(message)
                deliveries.append(Delivery.NEW)
                continue
            forms = [message]
            if isinstance(bundle, AnyMode):
                forms = [replace(message, mode=mode) for mode in get_args(Mode)]
            same = first in map(fingerprint, forms)
            deliveries.append(Delivery.REPEATED if same else Delivery.CONFLICT)
        return deliveries
