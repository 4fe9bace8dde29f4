"""Totals to bill from."""

import hashlib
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
from wakeline_schemas.values import NO_USAGE, moment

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
    totals = await service_of(request).platform.bills.totals(tenant_of(request), from_ms, to_ms, by)
    if not by:
        totals.setdefault((), NO_USAGE)
    groups = sorted(totals, key=lambda group: [each or "" for each in group])
    if cursor:  # no group ever goes away
        start = next((at for at, group in enumerate(groups) if _cursor_of(group) == cursor), None)
        if start is None:
            raise bad_cursor()
        groups = groups[start + 1 :]
    items = []
    for group in groups[:limit]:
        fields: dict[str, Any] = asdict(totals[group]) | dict(zip(by, group, strict=True))
        items.append(views.UsageTotal(**fields | {"credits": round(fields["credits"], 9)}))
    return answer(views.Page(items, _cursor_of(groups[limit - 1]) if groups[limit:] else None))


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


def _cursor_of(group: Group) -> str:
    return hashlib.sha256(msgspec.json.encode(group)).hexdigest()[:32]
