"""One module for each resource under `/v1`. Each has a `router`, and is found here."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import APIRouter


def routers() -> list[APIRouter]:
    """Routes are tried in order, so the busiest come first."""
    busiest = ["messages", "agents", "history", "stream"]
    names = dict.fromkeys(busiest + [module.name for module in iter_modules(__path__)])
    return [import_module(f"{__name__}.{name}").router for name in names]
