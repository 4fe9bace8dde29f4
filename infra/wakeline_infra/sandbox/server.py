"""The HTTP face of `wakeline sandbox`."""

import asyncio
import hmac
import logging
from contextlib import suppress
from typing import Any, Final

import msgspec
from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from wakeline_infra.sandbox import wire
from wakeline_infra.sandbox.port import Sandboxes
from wakeline_schemas.errors import Refused, Unavailable

log = logging.getLogger(__name__)

_REGISTRY: Final = CollectorRegistry()
ProcessCollector(registry=_REGISTRY)
_CALLS: Final = Counter(
    "wakeline_sandbox_calls", "Calls that ended.", ["method", "outcome"], registry=_REGISTRY
)
_OPEN: Final = Gauge("wakeline_sandbox_open_calls", "Running or waiting.", registry=_REGISTRY)
_SECONDS: Final = Histogram(
    "wakeline_sandbox_call_seconds",
    "A call, with its wait.",
    ["method"],
    buckets=(0.025, 0.1, 0.25, 1, 5, 30, 120, 600),
    registry=_REGISTRY,
)


def build_app(sandboxes: Sandboxes, authorization: str) -> web.Application:
    async def call(request: web.Request) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, authorization.encode()):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        if (method := request.match_info["method"]) not in wire.METHODS:
            raise web.HTTPNotFound
        try:
            types = wire.METHODS[method].arguments
            arguments = msgspec.msgpack.decode(await request.read(), type=types)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise web.HTTPBadRequest(text=f"The arguments do not fit: {error}") from None
        response = web.StreamResponse(headers={"Content-Type": "application/octet-stream"})
        answering = asyncio.create_task(_answer(sandboxes, method, arguments))
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                while not (await asyncio.wait([answering], timeout=wire.BEAT_S))[0]:
                    await response.write(wire.BEAT)
                await response.write_eof(msgspec.msgpack.encode(answering.result()))
        finally:
            answering.cancel()
        return response

    app = web.Application(client_max_size=wire.REQUEST_BYTES + 1)
    app.router.add_post("/v1/{method}", call)
    app.router.add_get("/healthz", _alive)
    app.router.add_get("/readyz", _alive)
    app.router.add_get("/metrics", _metrics)
    return app


async def _answer(sandboxes: Sandboxes, method: str, arguments: tuple[Any, ...]) -> wire.Answer:
    outcome = "cancelled"
    try:
        with _OPEN.track_inprogress(), _SECONDS.labels(method).time():
            result = await getattr(sandboxes, method)(*arguments)
        outcome = "done"
        return wire.Answer(result)
    except Refused as refusal:
        outcome = "refused"
        return wire.Answer(failure=wire.failure_of(refusal))
    except Unavailable as error:
        outcome = "unavailable"
        log.warning("A call of %s can be sent again: %s", method, error)
        return wire.Answer(failure=wire.failure_of(error))
    except Exception:
        outcome = "crashed"
        log.exception("A call of %s failed.", method)
        crash = Unavailable("The sandbox service failed. Its log has the reason.")
        return wire.Answer(failure=wire.failure_of(crash))
    finally:
        _CALLS.labels(method, outcome).inc()


async def _alive(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


async def _metrics(_: web.Request) -> web.Response:
    headers = {"Content-Type": CONTENT_TYPE_LATEST}
    return web.Response(body=generate_latest(_REGISTRY), headers=headers)
