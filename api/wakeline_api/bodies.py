"""JSON in and out, and its place in the OpenAPI document.

Bodies are the same structs that Kafka records and the store use, so FastAPI's own body handling
is left out, and each route declares its types with `documented`.
"""

from collections.abc import Iterable
from typing import Any, Final

import msgspec
from fastapi import Request, Response

from wakeline_api.problems import MEDIA_TYPE, Problem
from wakeline_schemas.access import NewToken
from wakeline_schemas.requests import NewFork, R, check_size, parse_request, size_limit_of

JSON: Final = "application/json"
BYTES: Final = "application/octet-stream"

_REF: Final = "#/components/schemas/{name}"
_documented: Final[list[Any]] = []


def inert(content: bytes | str, media_type: str = BYTES) -> Response:
    """What an agent or a user wrote, which a browser must never run as a page of this origin."""
    headers = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}
    return Response(content, headers=headers, media_type=media_type)


async def read_body(request: Request, type: type[R]) -> R:
    """Whatever the content type says, since `curl -d` says a form."""
    body = await read_bytes(request, size_limit_of(type))
    return parse_request(body or (b"" if _needs_body(type) else b"{}"), type)


async def read_bytes(request: Request, most_bytes: int) -> bytes:
    # The server bounds the length's value, but not its digits, and `int` refuses too many.
    check_size(int(request.headers.get("content-length", "").strip().lstrip("0") or 0), most_bytes)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        check_size(len(body), most_bytes)
    return bytes(body)


def answer(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type=JSON)


def documented(
    returns: Any, takes: Any = None, statuses: Iterable[int] = (200,), media_type: str = JSON
) -> dict[str, Any]:
    """The arguments of a route's decorator."""
    content = {media_type: {"schema": _reference(returns)}}
    problem = {"description": "A problem", "content": {MEDIA_TYPE: {"schema": _reference(Problem)}}}
    responses: dict[int | str, Any] = {status: {"content": content} for status in statuses}
    extra = {}
    if takes is not None:
        extra["requestBody"] = {
            "required": takes is bytes or _needs_body(takes),
            "content": {BYTES if takes is bytes else JSON: {"schema": _reference(takes)}},
        }
    return {
        "status_code": next(iter(responses)),
        "response_class": Response,
        "responses": {**responses, "4XX": problem, 503: problem},
        "openapi_extra": extra,
    }


def components() -> dict[str, Any]:
    return msgspec.json.schema_components(_documented, ref_template=_REF)[1]


def _needs_body(type: Any) -> bool:
    """Where every field has a default, these calls still do something."""
    return type not in (NewFork, NewToken)


def _reference(type: Any) -> dict[str, Any]:
    if type is bytes:
        return {}
    _documented.append(type)
    return msgspec.json.schema_components([type], ref_template=_REF)[0][0]
