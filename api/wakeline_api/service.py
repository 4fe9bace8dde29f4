"""What a route works with."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Final, TypeVar

from fastapi import Query, Request

from wakeline_api.access.caller import caller_of
from wakeline_api.live.hub import Hub
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.history import History
from wakeline_schemas import limits
from wakeline_schemas.errors import Invalid, Unavailable
from wakeline_schemas.messages import InboxEvent
from wakeline_schemas.values import AgentKey
from wakeline_schemas.views import Page

T = TypeVar("T")

Limit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS, description="The most items to return.")]
Cursor = Annotated[str | None, Query(max_length=2048, description="The last page's `next`.")]
Seq = Annotated[int | None, Query(ge=0, le=2**62)]

_DELIVERY_TIMEOUT_S: Final = 10.0
_ROW_CURSOR: Final = re.compile(r"\d{17}\.(?:[0-9a-f]{2})+", re.ASCII)
_NAME_CURSOR: Final = re.compile(r"after-((?:[0-9a-f]{2})+)")


@dataclass(frozen=True, slots=True)
class Service:
    platform: Platform
    hub: Hub


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def tenant_of(request: Request) -> str:
    return caller_of(request).tenant


async def existing(
    request: Request, agent: str, *, cached: bool = False
) -> tuple[Platform, History]:
    """Raises `NotFound` unless the caller's tenant has this agent.

    `cached` is for a route that goes on to the inbox, whose seal tells of an erasure.
    """
    platform, key = service_of(request).platform, AgentKey(tenant_of(request), agent)
    return platform, platform.history(key, await platform.directory.get(key, cached=cached))


@asynccontextmanager
async def delivering(platform: Platform, advice: str = "send it again") -> AsyncIterator[None]:
    """Bounds a write to an inbox, and tells the caller what a failure leaves open."""
    if not platform.bus.connected:
        raise Unavailable("Kafka is out of reach. Nothing was stored.")
    try:
        async with asyncio.timeout(_DELIVERY_TIMEOUT_S):
            yield
    except (Unavailable, TimeoutError) as error:
        reason = str(error) or "The store did not answer in time."
        raise Unavailable(f"{reason} The request may have been stored: {advice}.") from error


async def deliver(platform: Platform, key: AgentKey, event: InboxEvent) -> None:
    async with delivering(platform):
        await platform.post.deliver(key, [event])


def control_id(platform: Platform) -> str:
    return f"!{platform.sources.token()}"


def bad_cursor() -> Invalid:
    return Invalid("invalid_cursor", "`cursor` is not the `next` of a page of this list.")


def cursor_of(row: str) -> str:
    """For an index's row. It is safe to paste into a URL, which an id with `+` in it is not."""
    time, _, rest = row.partition("/")
    return f"{time}.{rest.encode().hex()}"


def row_of(cursor: str | None) -> str:
    if not cursor:
        return ""
    if not _ROW_CURSOR.fullmatch(cursor):
        raise bad_cursor()
    time, _, rest = cursor.partition(".")
    return f"{time}/{bytes.fromhex(rest).decode('ascii', 'replace')}"


def page_by_name(items: dict[str, T], cursor: str | None, limit: int) -> Page[T]:
    if (found := _NAME_CURSOR.fullmatch(cursor or "")) is None and cursor:
        raise bad_cursor()
    after = bytes.fromhex(found[1]) if found else b""
    names = sorted(name for name in items if name.encode() > after)
    next = f"after-{names[limit - 1].encode().hex()}" if names[limit:] else None
    return Page([items[name] for name in names[:limit]], next)
