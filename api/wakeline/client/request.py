"""One request, as a route describes it."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import msgspec

from wakeline_schemas.errors import Invalid


class Request(NamedTuple):
    """A None in `query` or `body` is left out. A body of bytes is sent as it is."""

    method: str
    path: tuple[str, ...]
    query: Mapping[str, Any] = {}
    body: Mapping[str, Any] | bytes | None = None
    repeatable: bool = True  # sending it twice does what sending it once does

    def target(self) -> str:
        for name in self.path:
            # Even escaped, these lead to another route: deleting `..` would delete the parent.
            if name in ("", ".", "..") or "/" in name:
                raise Invalid("invalid_request", f"{name!r} cannot be an id or a name.")
        query = {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in _given(self.query).items()
        }
        path = "/".join(quote(name, safe="", errors="replace") for name in self.path)
        return f"/v1/{path}?{urlencode(query, errors='replace')}".removesuffix("?")

    def content(self) -> bytes | None:
        if self.body is None or isinstance(self.body, bytes):
            return self.body
        try:
            return msgspec.json.encode(_given(self.body))
        except (TypeError, UnicodeEncodeError) as error:
            raise Invalid("invalid_request", f"The body cannot be JSON: {error}.") from None


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def chosen(id: str | None, prefix: str) -> str:
    """With an id, a repeat is the same request."""
    return f"{prefix}_{os.urandom(12).hex()}" if id is None else id
