"""The charges of a tenant, by the hour. Each has its commit's id, so a repeat adds nothing."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator
from operator import itemgetter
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
_KEPT_GROUPS: Final = 200_000

Group = tuple[str, ...]  # "" stands for no owner
Totals = list[tuple[Group, Usage]]


class Bills:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._noted: Recent[tuple[str, str], bool] = Recent(4096)
        self._listings: Recent[object, Totals] = Recent(_KEPT_GROUPS)

    async def add(self, tenant: str, at_ms: int, id: str, charge: Charge) -> None:
        if self._noted.get((tenant, hour := _hour(at_ms))) is None:
            await self._store.put(Table.USAGE, f"{tenant}/hours", hour, b"")
            self._noted.put((tenant, hour), True)
        partition = _index(tenant, hour).partition_of(charge.agent)
        await self._store.put(Table.USAGE, partition, f"{at_ms:015d}/{id}", CHARGE.encode(charge))

    async def page(
        self,
        tenant: str,
        period_ms: tuple[int, int],
        by: tuple[str, ...],
        listing: str,
        after: Group | None,
        limit: int,
    ) -> tuple[Totals, bool]:
        """Totals in order of their groups, and whether more follow. `by` names fields of a charge.

        Any page needs every charge of the period, so those of one `listing` share a reading.
        """
        key = tenant, period_ms, by, listing
        totals = self._listings.pop(key) or await self._totals(tenant, *period_ms, by)
        start = 0 if after is None else bisect_right(totals, after, key=itemgetter(0))
        if has_more := start + limit < len(totals):
            self._listings.put(key, totals, min(len(totals), _KEPT_GROUPS))
        return totals[start : start + limit], has_more

    async def _totals(self, tenant: str, from_ms: int, to_ms: int, by: tuple[str, ...]) -> Totals:
        totals: dict[Group, Usage] = {} if by else {(): NO_USAGE}
        async for value in self._between(tenant, from_ms, to_ms):
            charge = await decode(self._store, CHARGE, value)
            group = tuple(getattr(charge, field) or "" for field in by)
            totals[group] = totals.get(group, NO_USAGE) + charge.usage
        return sorted(totals.items(), key=itemgetter(0))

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
