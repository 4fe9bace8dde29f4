"""Errors as RFC 9457 problem documents. This is the one place that maps them to HTTP."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Final

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wakeline_infra import metrics
from wakeline_schemas import errors

log = logging.getLogger(__name__)

MEDIA_TYPE: Final = "application/problem+json"

_RETRY_AFTER_S: Final = 2
_CHALLENGE: Final = 'Bearer realm="wakeline"'
_STATUSES: Final[Mapping[type[errors.Refused], int]] = {
    errors.Malformed: 400,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
}


class Problem(msgspec.Struct):
    """`code` is stable. `detail` is for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str


def problem_for(error: Exception) -> Response:
    match error:
        case errors.Unauthenticated():
            return _problem(401, error.code, str(error), {"WWW-Authenticate": _CHALLENGE})
        case errors.RateLimited():
            return _problem(429, error.code, str(error), {"Retry-After": str(error.retry_after_s)})
        case errors.Refused():
            return _problem(
                next(code for kind, code in _STATUSES.items() if isinstance(error, kind)),
                error.code,
                str(error),
            )
        case errors.Unavailable():
            return _problem(503, "unavailable", str(error), {"Retry-After": str(_RETRY_AFTER_S)})
        case RequestValidationError():
            first = error.errors()[0]
            return _problem(422, "invalid_request", f"`{first['loc'][-1]}`: {first['msg']}.")
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return _problem(error.status_code, code, f"{error.detail}.", error.headers)
        case ClientDisconnect():
            return _problem(400, "incomplete_body", "The connection closed inside the body.")
    metrics.CRASHES.labels("request").inc()
    if isinstance(error, errors.Damaged):
        log.error("%s", error)
        return _problem(500, "damaged", str(error))
    return _problem(500, "internal_error", "The server failed. Its log has the reason.")


def answer_with_problems(app: FastAPI) -> None:
    async def handle(_request: Request, error: Exception) -> Response:
        return problem_for(error)

    expected = errors.WakelineError, RequestValidationError, HTTPException, ClientDisconnect
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, handle)


def _problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    problem = Problem("about:blank", HTTPStatus(status).phrase, status, code, detail)
    return Response(msgspec.json.encode(problem), status, headers, MEDIA_TYPE)
