"""Sending a message, and following it to its answer."""

from typing import Annotated, Final

from fastapi import Header, Query, Request, Response

from wakeline_api import views
from wakeline_api.access.caller import caller_of
from wakeline_api.access.rights import require_may_send
from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import delivering, existing, service_of
from wakeline_infra.control.post import Delivery, Letter, id_conflict
from wakeline_infra.control.receipts import Progress
from wakeline_infra.control.sending import compose
from wakeline_infra.platform import Platform
from wakeline_schemas import limits
from wakeline_schemas.errors import Invalid
from wakeline_schemas.frames import Watch
from wakeline_schemas.requests import NewMessage
from wakeline_schemas.results import result_of
from wakeline_schemas.values import ID_SHAPE, AgentKey, is_id

router: Final = resource("messages")

_Wait = Annotated[
    float | None,
    Query(ge=0, le=limits.WAIT_S, description="Seconds to wait for the message's turn to end."),
]


@router.post(
    "/agents/{agent}/messages", **documented(views.Message, takes=NewMessage, statuses=[202, 200])
)
async def send_message(
    request: Request,
    agent: str,
    wait: _Wait = None,
    idempotency_key: Annotated[str | None, Header()] = None,
) -> Response:
    """Once this answers, the message cannot be lost. With `wait`, 200 means that it is answered."""
    new = await read_body(request, NewMessage)
    platform, history = await existing(request, agent, cached=True)
    key, id = history.key, _id_of(new, idempotency_key) or f"msg_{platform.sources.token()}"
    letter = await compose(platform, history, id, new)
    await require_may_send(caller := caller_of(request), history, id, letter)
    if not wait:
        is_new = await _deliver(platform, key, id, letter, None)
        progress = Progress("queued") if is_new else await platform.receipts.progress(key, id)
        return _answer(id, progress, 202 if wait is None else None)
    with service_of(request).hub.waiter(key, id) as waiter, caller.ending(waiter.give_up):
        is_new = await _deliver(platform, key, id, letter, waiter.watch)
        return _answer(id, await waiter.wait(wait, watched=is_new))


@router.get("/agents/{agent}/messages/{message}", **documented(views.Message, statuses=[200, 202]))
async def read_message(request: Request, agent: str, message: str, wait: _Wait = None) -> Response:
    """With `wait`, 202 means that time ran out, or that the agent started waiting."""
    platform, history = await existing(request, agent, cached=True)
    key = history.key
    if not wait:
        progress = await platform.receipts.progress(key, message)
        return _answer(message, progress, 200 if wait is None else None)
    hub, caller = service_of(request).hub, caller_of(request)
    with hub.waiter(key, message) as waiter, caller.ending(waiter.give_up):
        return _answer(message, await waiter.wait(wait, watched=False))


def _id_of(new: NewMessage, header: str | None) -> str | None:
    if header is None:
        return new.id
    header = header.strip('"')  # the header's standard quotes it, and most clients do not
    if not is_id(header):
        raise Invalid("invalid_request", f"`Idempotency-Key` must be {ID_SHAPE}.")
    if new.id not in (None, header):
        raise Invalid("invalid_request", "`id` and `Idempotency-Key` differ. Give one of them.")
    return header


async def _deliver(
    platform: Platform, key: AgentKey, id: str, letter: Letter, watch: Watch | None
) -> bool:
    """Whether the message is new."""
    async with delivering(platform, f"send it again with the id `{id}`"):
        (delivery,) = await platform.post.deliver(key, [letter], watch)
    if delivery is Delivery.CONFLICT:
        raise id_conflict(id)
    return delivery is Delivery.NEW


def _answer(id: str, progress: Progress, status: int | None = None) -> Response:
    result = None if progress.done is None else result_of(progress.done)
    return answer(views.Message(id, progress.state, result), status or (200 if result else 202))
