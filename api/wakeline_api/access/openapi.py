"""What the gate asks for, in the OpenAPI document."""

from typing import Any, Final

from wakeline_api.access.rights import RIGHTS
from wakeline_schemas import limits
from wakeline_schemas.values import ID_PATTERN

_SCHEMES: Final = {
    "key": {
        "type": "http",
        "scheme": "bearer",
        "description": "From `wakeline keys create`. None is needed until one has been created.",
    },
    "token": {"type": "http", "scheme": "bearer", "description": "A browser token."},
    "token_in_query": {
        "type": "apiKey",
        "in": "query",
        "name": "token",
        "description": "A browser token, where a header cannot be set.",
    },
}
_TENANT: Final = {
    "name": "Wakeline-Tenant",
    "in": "header",
    "description": "The tenant that an admin key acts for. By default, `default`.",
    "schema": {"type": "string", "pattern": ID_PATTERN, "maxLength": limits.ID_CHARACTERS},
}


def describe_access(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = _SCHEMES
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["security"] = security = [{"key": list[str]()}]
            if (right := RIGHTS.get((method.upper(), path))) is not None:
                scopes = [] if right.scope is None else [str(right.scope)]
                security += [{"token": scopes}, {"token_in_query": scopes}]
            if _TENANT not in (parameters := operation.setdefault("parameters", [])):
                parameters.append(_TENANT)
