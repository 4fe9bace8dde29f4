"""The `Store` port on Cassandra."""

import asyncio
from collections.abc import Mapping

from wakeline_infra.handoff import Handoff
from wakeline_infra.store.cassandra import cql
from wakeline_infra.store.cassandra.connection import connection_class
from wakeline_infra.store.cassandra.driver import connecting
from wakeline_infra.store.cassandra.keyspace import check_keyspace
from wakeline_infra.store.cassandra.logs import Logs
from wakeline_infra.store.cassandra.marks import Marks
from wakeline_infra.store.cassandra.statements import Statement, Statements
from wakeline_infra.store.port import LogEntry, Table
from wakeline_schemas.settings import CassandraSettings


class CassandraStore:
    @classmethod
    async def open(
        cls, settings: CassandraSettings, environ: Mapping[str, str]
    ) -> "CassandraStore":
        """Raises `Misconfigured` for a keyspace that is missing or unsafe, or `Unavailable`."""
        handoff = Handoff()

        def connect() -> "CassandraStore":
            with connecting(settings, environ, connection_class(handoff)) as session:
                check_keyspace(session, settings)
                # Tells the driver which nodes hold a key.
                session.cluster.refresh_keyspace_metadata(
                    settings.keyspace, max_schema_agreement_wait=0
                )
                return cls(Statements(session, settings.keyspace, handoff))

        return await asyncio.to_thread(connect)

    def __init__(self, statements: Statements) -> None:
        def for_each_table(template: str) -> dict[Table, Statement]:
            return {table: statements.prepare(template, table.value) for table in Table}

        self._statements = statements
        self._logs = Logs(statements)
        self._marks = Marks(statements, cql.MARKS)
        self._claim = for_each_table(cql.CLAIM)
        self._replace = for_each_table(cql.REPLACE)
        self._put = for_each_table(cql.PUT)
        self._get = for_each_table(cql.GET)
        self._scan = for_each_table(cql.SCAN)
        self._delete = for_each_table(cql.DELETE)
        self._drop = for_each_table(cql.DROP)

    async def append(self, log: str, entry: LogEntry) -> str:
        return await self._logs.append(log, entry)

    async def read(self, log: str, seq: int, limit: int) -> list[LogEntry]:
        return await self._logs.read(log, seq, limit)

    async def read_back(self, log: str, seq: int | None, limit: int) -> list[LogEntry]:
        return await self._logs.read_back(log, seq, limit)

    async def blank(self, log: str, seq: int) -> None:
        await self._logs.blank(log, seq)

    async def claim(self, table: Table, partition: str, key: str, value: bytes) -> bytes:
        (row,) = await self._claim[table](_part(partition), key, value)
        return value if row[0] else bytes(row[-1])

    async def replace(self, table: Table, partition: str, key: str, value: bytes) -> None:
        await self._replace[table](value, _part(partition), key)

    async def put(self, table: Table, partition: str, key: str, value: bytes) -> None:
        await self._put[table](_part(partition), key, value)

    async def get(self, table: Table, partition: str, key: str) -> bytes | None:
        rows = await self._get[table](_part(partition), key)
        return bytes(rows[0][0]) if rows else None

    async def scan(
        self, table: Table, partition: str, after: str, limit: int
    ) -> list[tuple[str, bytes]]:
        return await self._scan[table](_part(partition), after, limit)

    async def delete(self, table: Table, partition: str, key: str) -> None:
        await self._delete[table](_part(partition), key)

    async def drop(self, table: Table, partition: str) -> None:
        await self._drop[table](_part(partition))

    async def scrub(self) -> None:
        """Old values leave the nodes' files when those are compacted, which no client can ask."""

    async def raise_mark(self, name: str, value: int) -> None:
        await self._marks.raise_to(name, value)

    async def mark(self, name: str) -> int:
        return await self._marks.get(name)

    async def close(self) -> None:
        await self._statements.close()


def _part(partition: str) -> str:
    # The port allows an empty name, and Cassandra refuses an empty partition key.
    return "/" + partition
