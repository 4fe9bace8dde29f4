"""What Wakeline needs from a broker.

An adapter holds client calls and encodings, never a rule. A call that publishes returns once the
broker has acknowledged, or raises `Unavailable` within a few seconds; the record may then still
arrive. Subscriptions are context managers, and entering one returns once it is listening.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from wakeline_schemas.frames import Activation, Frame


class Record(NamedTuple):
    """A record of the inbox topic, as some outside producer wrote it."""

    origin: str  # "partition-offset-timestamp": the same each time that it is delivered
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


class Member(Protocol):
    """One node's place in the fleet. Each shard belongs to one member at a time."""

    async def assigned(self, shards: Collection[int]) -> None: ...

    async def revoked(self, shards: Collection[int]) -> None:
        """No other member gets the shards until this returns, unless they were lost already."""

    def activated(self, activation: Activation) -> None:
        """Returns at once: an agent never runs inside a poll."""


class Bus(Protocol):
    @property
    def connected(self) -> bool:
        """False while the broker is known to be out of reach. It costs nothing to ask."""

    async def activate(self, shard: int, *activations: Activation) -> None:
        """Tell the member that has `shard`. Those sent while no member has it may be lost."""

    def join_fleet(self, member: Member) -> AbstractAsyncContextManager[None]:
        """Leaving revokes the member's shards. They may be assigned after entering has returned."""

    def publish_frame(self, node: str, frame: Frame) -> None:
        """Send to the API node named `node`, in order, without waiting. It may be lost."""

    def read_frames(
        self, node: str, receive: Callable[[Frame], None]
    ) -> AbstractAsyncContextManager[None]:
        """Get the frames sent to `node` from now on, and perhaps some sent to other nodes."""

    def read_inbox(
        self, handle: Callable[[Sequence[Record]], Awaitable[None]]
    ) -> AbstractAsyncContextManager[None]:
        """Share the inbox topic with other readers, in batches, in order within a partition.

        A batch counts as read only when `handle` has returned. If it raises, or the reader ends
        first, the batch is delivered again.
        """

    async def publish_dead_letter(self, record: Record, code: str, reason: str) -> None: ...

    async def publish_result(self, agent: str, value: bytes) -> None: ...

    async def close(self) -> None: ...
