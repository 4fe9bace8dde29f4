"""Following an agent live."""

from typing import Annotated, Final

from fastapi import Header, Request, Response

from wakeline_api.access.caller import caller_of
from wakeline_api.bodies import documented
from wakeline_api.live.stream import EventStream
from wakeline_api.routes import resource
from wakeline_api.service import Seq, existing, service_of
from wakeline_schemas.errors import Invalid

router: Final = resource("history")


@router.get("/agents/{agent}/stream", **documented(bytes, media_type="text/event-stream"))
async def stream_events(
    request: Request,
    agent: str,
    after: Seq = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=2**62)] = None,
) -> Response:
    """Stored events after `after`, then new ones as they come, with partials between them."""
    _, history = await existing(request, agent)
    # A browser that reconnects repeats the URL, and adds the header.
    after = (after or 0) if last_event_id is None else last_event_id
    last = await history.log.last_commit()
    if after > (end := 0 if last is None else last.last_seq):
        raise Invalid("beyond_history", f"Cannot stream after {after}: the history ends at {end}.")
    return EventStream(service_of(request).hub, caller_of(request), history, after, last)
