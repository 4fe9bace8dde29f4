"""Totals to bill from."""

import base64
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Final

import msgspec
from fastapi import Query, Request, Response
from msgspec.structs import asdict

from wakeline_api.bodies import answer, documented
from wakeline_api.routes import resource
from wakeline_api.service import Cursor, Limit, bad_cursor, service_of, tenant_of
from wakeline_infra.control.bills import Group
from wakeline_schemas import views
from wakeline_schemas.errors import Invalid
from wakeline_schemas.values import moment

router: Final = resource("usage")

_FIELDS: Final = ("owner", "type", "model", "agent")
_END_OF_TIME_MS: Final = 10**15 - 1
_A_TIME: Final = "such as 2030-01-31 or 2030-01-31T09:00:00Z. With no offset it is UTC"


@router.get("/usage", **documented(views.Page[views.UsageTotal]))
async def read_usage(
    request: Request,
    since: Annotated[str | None, Query(alias="from", description=f"A time, {_A_TIME}.")] = None,
    until: Annotated[str | None, Query(alias="to", description="It is not included.")] = None,
    group_by: Annotated[
        list[str] | None, Query(description=f"Any of {', '.join(_FIELDS)}. Commas join them.")
    ] = None,
    cursor: Cursor = None,
    limit: Limit = 1000,
) -> Response:
    """Erased agents count. A turn is counted when it ends or waits, and each minute before."""
    by = list(dict.fromkeys(name.strip() for each in group_by or () for name in each.split(",")))
    if not set(_FIELDS).issuperset(by := list(filter(None, by))):
        raise Invalid("invalid_request", f"`group_by` takes any of {', '.join(_FIELDS)}.")
    from_ms, to_ms = _time_ms("from", since, 0), _time_ms("to", until, _END_OF_TIME_MS)
    if from_ms > to_ms:
        raise Invalid("invalid_request", "`from` is after `to`.")
    platform = service_of(request).platform
    listing, after = _place_of(cursor, by) if cursor else (platform.sources.token(), None)
    totals, has_more = await platform.bills.page(
        tenant_of(request), (from_ms, to_ms), tuple(by), listing, after, limit
    )
    items = []
    for group, usage in totals:
        fields: dict[str, Any] = {name: each or None for name, each in zip(by, group, strict=True)}
        fields |= asdict(usage) | {"credits": round(usage.credits, 9)}
        items.append(views.UsageTotal(**fields))
    return answer(views.Page(items, _cursor_of(listing, by, totals[-1][0]) if has_more else None))


def _time_ms(name: str, text: str | None, default: int) -> int:
    if text is None:
        return default
    # The `+` of an offset that was pasted into a URL arrives as a space.
    if len(text) > 16 and text[-6] == " ":
        text = f"{text[:-6]}+{text[-5:]}"
    try:
        at = datetime.fromisoformat(text.upper())
    except ValueError:
        raise Invalid("invalid_request", f"`{name}` must be a time, {_A_TIME}.") from None
    elapsed = at.replace(tzinfo=at.tzinfo or UTC) - moment(0)
    return max(0, -(-elapsed // timedelta(milliseconds=1)))


def _cursor_of(listing: str, by: list[str], group: Group) -> str:
    packed = msgspec.msgpack.encode((listing, by, group))
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def _place_of(cursor: str, by: list[str]) -> tuple[str, Group]:
    try:
        packed = base64.urlsafe_b64decode(f"{cursor}==")
        listing, was_by, group = msgspec.msgpack.decode(packed, type=tuple[str, list[str], Group])
    except (ValueError, msgspec.DecodeError):
        raise bad_cursor() from None
    if was_by != by:
        raise bad_cursor()
    return listing, group
