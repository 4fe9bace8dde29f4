"""Whom a request acts for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fastapi import Request

from wakeline_infra.keys.tokens import Claims
from wakeline_schemas.access import Kind, Scope
from wakeline_schemas.errors import Forbidden

if TYPE_CHECKING:
    from collections.abc import Callable

    from wakeline_api.access.credentials import Credentials


@dataclass(slots=True)
class Caller:
    credentials: "Credentials"
    kind: Kind
    tenant: str
    key: str | None  # the id of its key, or of the key that signed its token
    secret: str | None = field(default=None, repr=False)
    token: Claims | None = None

    def ending(self, end: "Callable[[], None]") -> AbstractContextManager[None]:
        """For what outlasts a lease: calls `end` if the caller loses its access meanwhile."""
        return self.credentials.ending(self, end)

    def require_key(self, to: str) -> None:
        if self.token is not None:
            raise Forbidden("forbidden_token", f"A browser token cannot {to}.")

    def require_scope(self, scope: Scope) -> None:
        if self.token is not None and scope not in self.token.scopes:
            raise Forbidden("forbidden_scope", f"This token lacks the scope `{scope}`.")


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller
