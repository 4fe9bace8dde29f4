"""What users import: the client, and what they write their own tools and models with.

Each name is loaded on first use, because every `wakeline` command imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeline.client import AsyncClient as AsyncClient
    from wakeline.client import Client as Client
    from wakeline.client import Discarded as Discarded
    from wakeline.client import Event as Event
    from wakeline.client import Partial as Partial
    from wakeline_consumers.tools.decorator import tool as tool
    from wakeline_consumers.tools.interface import ToolRequest as ToolRequest
    from wakeline_infra.models.error import ModelError as ModelError
    from wakeline_infra.models.interface import Model as Model
    from wakeline_infra.models.reply import Reply as Reply
    from wakeline_schemas.entries import Assistant as Assistant
    from wakeline_schemas.entries import ToolResults as ToolResults
    from wakeline_schemas.entries import User as User
    from wakeline_schemas.errors import Conflict as Conflict
    from wakeline_schemas.errors import Forbidden as Forbidden
    from wakeline_schemas.errors import Invalid as Invalid
    from wakeline_schemas.errors import Malformed as Malformed
    from wakeline_schemas.errors import Misconfigured as Misconfigured
    from wakeline_schemas.errors import NotFound as NotFound
    from wakeline_schemas.errors import RateLimited as RateLimited
    from wakeline_schemas.errors import Refused as Refused
    from wakeline_schemas.errors import TooLarge as TooLarge
    from wakeline_schemas.errors import Unauthenticated as Unauthenticated
    from wakeline_schemas.errors import Unavailable as Unavailable
    from wakeline_schemas.errors import WakelineError as WakelineError
    from wakeline_schemas.projections.prompt import Prompt as Prompt
    from wakeline_schemas.values import Usage as Usage
else:
    # Hidden from type checkers, which would take a `__getattr__` to mean that any name exists.
    _HOMES = {
        "AsyncClient": "wakeline.client",
        "Client": "wakeline.client",
        "Discarded": "wakeline.client",
        "Event": "wakeline.client",
        "Partial": "wakeline.client",
        "Conflict": "wakeline_schemas.errors",
        "Forbidden": "wakeline_schemas.errors",
        "Invalid": "wakeline_schemas.errors",
        "Malformed": "wakeline_schemas.errors",
        "Misconfigured": "wakeline_schemas.errors",
        "NotFound": "wakeline_schemas.errors",
        "RateLimited": "wakeline_schemas.errors",
        "Refused": "wakeline_schemas.errors",
        "TooLarge": "wakeline_schemas.errors",
        "Unauthenticated": "wakeline_schemas.errors",
        "Unavailable": "wakeline_schemas.errors",
        "WakelineError": "wakeline_schemas.errors",
        "tool": "wakeline_consumers.tools.decorator",
        "ToolRequest": "wakeline_consumers.tools.interface",
        "ModelError": "wakeline_infra.models.error",
        "Model": "wakeline_infra.models.interface",
        "Reply": "wakeline_infra.models.reply",
        "Assistant": "wakeline_schemas.entries",
        "ToolResults": "wakeline_schemas.entries",
        "User": "wakeline_schemas.entries",
        "Prompt": "wakeline_schemas.projections.prompt",
        "Usage": "wakeline_schemas.values",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
