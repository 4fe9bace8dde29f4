"""What Wakeline needs from a database: logs, sorted rows and marks.

An adapter holds statements and driver calls, never a rule. Any call may raise `Unavailable`, and
a write that does may have been applied, or may be applied later. A write that returns is on disk,
and every later read sees it. Reads are bounded: whoever wants more asks again.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Final, NamedTuple, Protocol

from wakeline_schemas.limits import MIB

READ_BYTES: Final = 2 * MIB  # a read ends with the entry that passes this


class LogEntry(NamedTuple):
    """One commit: `size` events, the first of them at `seq`. It is stored whole or not at all."""

    seq: int
    size: int
    token: str  # names the write, so that a writer can recognise its own
    payload: bytes

    @property
    def last_seq(self) -> int:
        return self.seq + self.size - 1


def is_large(page: Iterable[LogEntry]) -> bool:
    return sum(len(entry.payload) for entry in page) > READ_BYTES


class Table(StrEnum):
    """Values by partition and key. A row is written by `claim` or by `put`, never by both."""

    META = "meta"
    AGENTS = "agents"
    DIRECTORY = "directory"
    MESSAGES = "messages"
    BLOBS = "blobs"
    ALARMS = "alarms"
    HEARTBEATS = "heartbeats"
    KEYS = "keys"
    KNOWLEDGE = "knowledge"
    USAGE = "usage"
    CALLS = "calls"  # rows come and go all day, and one that comes back from the dead is harmless


class Store(Protocol):
    async def append(self, log: str, entry: LogEntry) -> str:
        """Store `entry` unless its position is taken. Returns the token that holds the position.

        `entry.seq` follows a stored entry's last event, or is the first of its log.
        """

    async def read(self, log: str, seq: int, limit: int) -> list[LogEntry]:
        """Up to `limit` entries from `seq` on, oldest first. `seq` is as for an append.

        It returns fewer only at the log's end, or if the page `is_large`. So a look at an inbox
        is one request.
        """

    async def read_back(self, log: str, seq: int | None, limit: int) -> list[LogEntry]:
        """Up to `limit` entries that start at or before `seq` (None: the end), newest first.

        It may return fewer though more exist, but returns none only if none exist. `seq` is at
        most the log's last event.
        """

    async def blank(self, log: str, seq: int) -> None:
        """Empty the payload of the entry that starts at `seq`. It keeps its position and token."""

    async def claim(self, table: Table, partition: str, key: str, value: bytes) -> bytes:
        """Store `value` unless the row exists. Returns the row's value, whoever wrote it."""

    async def replace(self, table: Table, partition: str, key: str, value: bytes) -> None:
        """Change a row that `claim` wrote. If there is none, do nothing."""

    async def put(self, table: Table, partition: str, key: str, value: bytes) -> None: ...

    async def get(self, table: Table, partition: str, key: str) -> bytes | None: ...

    async def scan(
        self, table: Table, partition: str, after: str, limit: int
    ) -> list[tuple[str, bytes]]:
        """The first `limit` rows whose key is greater than `after`, in order of the keys' bytes."""

    async def delete(self, table: Table, partition: str, key: str) -> None:
        """Delete a row that `put` wrote."""

    async def drop(self, table: Table, partition: str) -> None:
        """Delete a partition that `put` wrote, and that will not be written again."""

    async def scrub(self) -> None:
        """Get what was blanked, replaced or deleted out of the files, where a client can."""

    async def raise_mark(self, name: str, value: int) -> None:
        """Set a positive number that only grows: a lower value is ignored, whenever it arrives."""

    async def mark(self, name: str) -> int:
        """The highest value so far, or 0."""

    async def close(self) -> None: ...
