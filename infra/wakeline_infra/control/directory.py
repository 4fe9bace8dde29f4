"""Agents' permanent rows, and the indexes that list them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Final, NamedTuple

from msgspec.structs import replace

from wakeline_infra.recent import Recent
from wakeline_infra.store.port import Store, Table
from wakeline_infra.store.schemas import decode
from wakeline_infra.store.stripes import Index
from wakeline_infra.trajectory.blobs import digest_of
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.avro.codec import AGENT
from wakeline_schemas.errors import NotFound
from wakeline_schemas.values import AgentKey, is_id

_STRIPES: Final = 8
_END_OF_TIME_US: Final = 10**17  # keys count down from it, so that the newest comes first
_CACHE_BYTES: Final = 16 * 1024 * 1024
_PAGE_ROWS: Final = 64


class Listed(NamedTuple):
    row: str
    key: AgentKey
    record: AgentRecord


Pages = AsyncGenerator[list[Listed], None]


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._records: Recent[AgentKey, AgentRecord] = Recent(_CACHE_BYTES)
        self._tenants: Recent[str, bool] = Recent(4096)

    async def find(self, key: AgentKey) -> AgentRecord | None:
        """It may not know yet that the agent was erased. Its sealed logs will say so."""
        return self._records.get(key) or await self.read(key)

    async def read(self, key: AgentKey) -> AgentRecord | None:
        value = await self._store.get(Table.AGENTS, str(key), "")
        return None if value is None else await self._remember(key, value)

    async def get(self, key: AgentKey, *, cached: bool = False) -> AgentRecord:
        """The agent that a caller or a model has named."""
        record = await (self.find if cached else self.read)(key) if is_id(key.agent) else None
        if record is None or record.erased:
            raise NotFound("agent_not_found", f"There is no agent `{key.agent[:200]}`.")
        return record

    async def create(self, key: AgentKey, record: AgentRecord) -> AgentRecord:
        """Returns the agent that has the id afterwards, which may be another's."""
        # The row comes last, so an agent that exists is listed. Index rows that a crash or a lost
        # race leaves behind match no agent's row, and are skipped.
        await asyncio.gather(
            *(
                self._store.put(index.table, index.partition_of(key.agent), _row(key, record), b"")
                for index in _indexes_of(key.tenant, record)
            ),
            self._note_tenant(key.tenant),
        )
        value = await self._store.claim(Table.AGENTS, str(key), "", AGENT.encode(record))
        return await self._remember(key, value)

    async def erase(self, key: AgentKey) -> None:
        """The id stays taken, and so do the links that the rest of the erasure follows."""
        if (record := await self.read(key)) is None or record.erased:
            return
        await asyncio.gather(
            *(
                self._store.delete(index.table, index.partition_of(key.agent), _row(key, record))
                for index in _indexes_of(key.tenant, record)
            )
        )
        blank = replace(record, owner=None, metadata={}, instructions=None, tools=None, erased=True)
        if record.workplace is not None:
            blank = replace(blank, workplace=replace(record.workplace, name=""))
        await self._store.replace(Table.AGENTS, str(key), "", AGENT.encode(blank))
        self._records.pop(key)

    def newest(
        self,
        tenant: str,
        *,
        parent: str | None = None,
        forked_from: str | None = None,
        owner: str | None = None,
        type: str | None = None,
        after: str = "",
        page: int = _PAGE_ROWS,
    ) -> Pages:
        """By the first of the filters that is given, or else all."""
        index = _index(tenant, parent=parent, source=forked_from, owner=owner, type=type)
        return self._pages(index, after, page)

    def workspaces(self, tenant: str, after: str = "", page: int = _PAGE_ROWS) -> Pages:
        """Their chat agents."""
        return self._pages(_index(tenant, workspaces=""), after, page)

    def projects(
        self, tenant: str, workspace: str, after: str = "", page: int = _PAGE_ROWS
    ) -> Pages:
        """Their builders."""
        return self._pages(_index(tenant, projects=workspace), after, page)

    def sides(self, key: AgentKey, after: str = "", page: int = _PAGE_ROWS) -> Pages:
        return self._pages(_index(key.tenant, side=key.agent), after, page)

    async def tenants(self) -> AsyncIterator[str]:
        after = ""
        while rows := await self._store.scan(Table.META, "tenants", after, 1000):
            for after, _ in rows:
                yield after

    async def _pages(self, index: Index, after: str, page: int) -> Pages:
        async for rows in index.pages(self._store, after, page):
            keys = [AgentKey(index.tenant, row.partition("/")[2]) for row, _ in rows]
            records = await asyncio.gather(*map(self.find, keys))
            yield [
                Listed(row, key, record)
                for (row, _), key, record in zip(rows, keys, records, strict=True)
                if record is not None and not record.erased and _row(key, record) == row
            ]

    async def _note_tenant(self, tenant: str) -> None:
        if self._tenants.get(tenant) is None:
            await self._store.put(Table.META, "tenants", tenant, b"")
            self._tenants.put(tenant, True)

    async def _remember(self, key: AgentKey, value: bytes) -> AgentRecord:
        record = await decode(self._store, AGENT, value)
        self._records.put(key, record, len(value) + 1024)
        return record


def _index(tenant: str, **by: str | None) -> Index:
    for field, value in by.items():
        if value is not None:
            stripes = _STRIPES if field in ("owner", "type", "workspaces") else 1
            # An erasure takes the owner away, and a partition's name can linger in the files.
            name = digest_of(value.encode())[:32] if field == "owner" else value
            return Index(Table.DIRECTORY, tenant, f"{field}/{name}", stripes)
    return Index(Table.DIRECTORY, tenant, "all", _STRIPES)


def _indexes_of(tenant: str, record: AgentRecord) -> list[Index]:
    if record.summarizes:
        return [_index(tenant, side=record.parent)]
    by = {"type": record.type, "owner": record.owner, "parent": record.parent}
    if record.fork is not None:
        by["source"] = record.fork.source
    if record.is_principal and (place := record.workplace) is not None:
        by |= {"projects": place.workspace} if place.project else {"workspaces": ""}
    return [_index(tenant), *(_index(tenant, **{f: v}) for f, v in by.items() if v is not None)]


def _row(key: AgentKey, record: AgentRecord) -> str:
    return f"{_END_OF_TIME_US - record.created_at_us:017d}/{key.agent}"
