"""The `Store` port on SQLite."""

import sqlite3
from pathlib import Path
from typing import Any, Final, Self

from wakeline_infra.store.port import READ_BYTES, LogEntry, Table
from wakeline_infra.store.sqlite import scrubbing
from wakeline_infra.store.sqlite.writer import Writer, unavailable
from wakeline_schemas.errors import Misconfigured

# Tables keep their rowid: rows then fill pages in order of arrival, and only the index is sorted.
_SCHEMA: Final = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -4096;
PRAGMA wal_autocheckpoint = 8000; -- the writer's own come sooner, unless much is erased
PRAGMA journal_size_limit = 67108864;
CREATE TABLE IF NOT EXISTS logs (
    log TEXT NOT NULL, seq INTEGER NOT NULL, size INTEGER NOT NULL, token TEXT NOT NULL,
    payload BLOB NOT NULL, UNIQUE (log, seq));
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
""" + "".join(
    f"""CREATE TABLE IF NOT EXISTS {table} (
    part TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (part, key));"""
    for table in Table
)

_ENTRIES: Final = "SELECT seq, size, token, payload FROM logs WHERE log = ?"
_FORWARD: Final = f"{_ENTRIES} AND seq >= ? ORDER BY seq LIMIT ?"
_BACKWARD: Final = f"{_ENTRIES} AND seq <= ? ORDER BY seq DESC LIMIT ?"
_END: Final = 2**63 - 1


class SqliteStore:
    def __init__(self, writer: sqlite3.Connection, reader: sqlite3.Connection) -> None:
        self._writer = Writer(writer)
        self._reader = reader  # apart, so that it sees only what is on disk

    @classmethod
    async def open(cls, path: Path) -> Self:
        try:
            writer = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            writer.executescript(_SCHEMA)
            return cls(writer, sqlite3.connect(path, isolation_level=None))
        except sqlite3.Error as error:
            raise Misconfigured(f"Cannot open {path}: {error}.") from None

    async def append(self, log: str, entry: LogEntry) -> str:
        holder: str | None = await self._writer.write(
            "INSERT OR IGNORE INTO logs VALUES (?, ?, ?, ?, ?)",
            (log, *entry),
            "SELECT token FROM logs WHERE log = ? AND seq = ?",
        )
        return entry.token if holder is None else holder

    async def read(self, log: str, seq: int, limit: int) -> list[LogEntry]:
        return self._entries(_FORWARD, (log, seq, limit))

    async def read_back(self, log: str, seq: int | None, limit: int) -> list[LogEntry]:
        return self._entries(_BACKWARD, (log, _END if seq is None else seq, limit))

    async def blank(self, log: str, seq: int) -> None:
        await self._writer.write(
            "UPDATE logs SET payload = x'' WHERE log = ? AND seq = ?", (log, seq), erases=True
        )

    async def claim(self, table: Table, partition: str, key: str, value: bytes) -> bytes:
        holder: bytes | None = await self._writer.write(
            f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)",
            (partition, key, value),
            f"SELECT value FROM {table} WHERE part = ? AND key = ?",
        )
        return value if holder is None else holder

    async def replace(self, table: Table, partition: str, key: str, value: bytes) -> None:
        await self._writer.write(
            f"UPDATE {table} SET value = ? WHERE part = ? AND key = ?", (value, partition, key)
        )

    async def put(self, table: Table, partition: str, key: str, value: bytes) -> None:
        # OR REPLACE would delete the old row, and so move its neighbours: see `scrubbing`.
        await self._writer.write(
            f"INSERT INTO {table} VALUES (?, ?, ?)"
            " ON CONFLICT (part, key) DO UPDATE SET value = excluded.value",
            (partition, key, value),
        )

    async def get(self, table: Table, partition: str, key: str) -> bytes | None:
        rows = self._rows(f"SELECT value FROM {table} WHERE part = ? AND key = ?", (partition, key))
        return rows[0][0] if rows else None

    async def scan(
        self, table: Table, partition: str, after: str, limit: int
    ) -> list[tuple[str, bytes]]:
        return self._rows(
            f"SELECT key, value FROM {table} WHERE part = ? AND key > ? ORDER BY key LIMIT ?",
            (partition, after, limit),
        )

    async def delete(self, table: Table, partition: str, key: str) -> None:
        await self._writer.write(
            f"{scrubbing.removal_from(table)} WHERE part = ? AND key = ?", (partition, key)
        )

    async def drop(self, table: Table, partition: str) -> None:
        await self._writer.write(
            f"{scrubbing.removal_from(table)} WHERE part = ?", (partition,), erases=True
        )

    async def scrub(self) -> None:
        await self._writer.scrub()

    async def raise_mark(self, name: str, value: int) -> None:
        await self._writer.write_soon(
            "INSERT INTO marks VALUES (?, ?)"
            " ON CONFLICT (name) DO UPDATE SET value = max(value, excluded.value)",
            (name, value),
        )

    async def mark(self, name: str) -> int:
        rows = self._rows("SELECT value FROM marks WHERE name = ?", (name,))
        return rows[0][0] if rows else 0

    async def close(self) -> None:
        await self._writer.close()
        self._reader.close()

    def _rows(self, statement: str, values: tuple[Any, ...]) -> list[Any]:
        try:
            return self._reader.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise unavailable(error) from error

    def _entries(self, statement: str, values: tuple[Any, ...]) -> list[LogEntry]:
        entries: list[LogEntry] = []
        size_bytes = 0
        try:
            rows = self._reader.execute(statement, values)
            for row in rows:
                entries.append(LogEntry(*row))
                if (size_bytes := size_bytes + len(row[3])) > READ_BYTES:
                    rows.close()
                    break
        except sqlite3.Error as error:
            raise unavailable(error) from error
        return entries
