"""The ASGI application of a node."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from wakeline_api import console
from wakeline_api.access.gate import guard
from wakeline_api.access.openapi import describe_access
from wakeline_api.bodies import answer, components
from wakeline_api.problems import answer_with_problems
from wakeline_api.routes import routes
from wakeline_api.service import Service
from wakeline_infra.platform import Platform


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document.setdefault("components", {}).setdefault("schemas", {}).update(components())
        describe_access(document)
        return document


def build_app(
    service: Service | None,
    require_ready: Callable[[], Awaitable[None]],
    platform: Platform,
) -> FastAPI:
    """A worker has no `service`. `require_ready` raises `Unavailable`, with the reason."""
    app = _App(
        title="Wakeline",
        version=version("wakeline"),
        openapi_url=None if service is None else "/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    answer_with_problems(app)
    guard(app, platform)

    if service is not None:
        app.state.service = service
        app.router.routes += routes()
        console.mount(app)

    @app.get("/healthz", include_in_schema=False)
    async def health() -> Response:
        return answer({"status": "ok"})

    @app.get("/readyz", include_in_schema=False)
    async def readiness() -> Response:
        await require_ready()
        return answer({"status": "ok"})

    @app.get("/metrics", include_in_schema=False)
    async def read_metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app
