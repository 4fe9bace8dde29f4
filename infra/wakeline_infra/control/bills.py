"""The charges of a tenant, by the hour. Each has its commit's id, so a repeat adds nothing."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Final

from wakeline_infra.recent import Recent
from wakeline_infra.store.port import Store, Table
from wakeline_infra.store.schemas import decode
from wakeline_infra.store.stripes import Index
from wakeline_schemas.avro.codec import CHARGE
from wakeline_schemas.usage import Charge
from wakeline_schemas.values import NO_USAGE, Usage

_HOUR_MS: Final = 3_600_000
_STRIPES: Final = 8
_PAGE_ROWS: Final = 1000

Group = tuple[str | None, ...]


class Bills:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._noted: Recent[tuple[str, str], bool] = Recent(4096)

    async def add(self, tenant: str, at_ms: int, id: str, charge: Charge) -> None:
        if self._noted.get((tenant, hour := _hour(at_ms))) is None:
            await self._store.put(Table.USAGE, f"{tenant}/hours", hour, b"")
            self._noted.put((tenant, hour), True)
        partition = _index(tenant, hour).partition_of(charge.agent)
        await self._store.put(Table.USAGE, partition, f"{at_ms:015d}/{id}", CHARGE.encode(charge))

    async def totals(
        self, tenant: str, from_ms: int, to_ms: int, by: Sequence[str]
    ) -> dict[Group, Usage]:
        """Of the charges from `from_ms`, and before `to_ms`. `by` names fields of a charge."""
        totals: dict[Group, Usage] = {}
        async for value in self._between(tenant, from_ms, to_ms):
            charge = await decode(self._store, CHARGE, value)
            group = tuple(getattr(charge, field) for field in by)
            totals[group] = totals.get(group, NO_USAGE) + charge.usage
        return totals

    async def _between(self, tenant: str, from_ms: int, to_ms: int) -> AsyncIterator[bytes]:
        start, end = f"{from_ms:015d}", f"{to_ms:015d}"
        after = _hour(from_ms)[:-1]  # an hour's key sorts after any prefix of it
        while hours := await self._store.scan(Table.USAGE, f"{tenant}/hours", after, _PAGE_ROWS):
            for after, _ in hours:
                if after > _hour(to_ms):
                    return
                async for rows in _index(tenant, after).pages(self._store, start, _PAGE_ROWS):
                    for row, value in rows:
                        if row >= end:
                            return
                        yield value
                    await asyncio.sleep(0)  # the embedded store answers without yielding


def _hour(at_ms: int) -> str:
    return f"{at_ms // _HOUR_MS:09d}"


def _index(tenant: str, hour: str) -> Index:
    return Index(Table.USAGE, tenant, hour, _STRIPES)
