"""The pages that a node serves: the console at `/`, and the API reference at `/docs`."""

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse


def mount(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def reference() -> Response:
        return RedirectResponse("/openapi.json")
