"""One module for each resource under `/v1`. Each has a `router`, and is found here."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import APIRouter
from starlette.routing import BaseRoute


def resource(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=f"/v1{prefix}", tags=[tag], generate_unique_id_function=lambda route: route.name
    )


def routes() -> list[BaseRoute]:
    """They are tried in order, so the busiest come first.

    The list is flat, because FastAPI builds each route of an included router again when it is
    first called, and takes several more steps to reach it every time.
    """
    busiest = ["messages", "agents", "history", "stream"]
    names = dict.fromkeys(busiest + [module.name for module in iter_modules(__path__)])
    return [route for name in names for route in import_module(f"{__name__}.{name}").router.routes]
