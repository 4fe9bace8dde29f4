"""Who is calling, and tokens for browsers, as the API takes and gives them."""

from datetime import datetime
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct, field

from wakeline_schemas.requests import Request

Kind = Literal["open", "key", "admin", "token"]
Scope = Literal["read", "send", "stop", "tools"]

_LONGEST_TTL_S: Final = 30 * 86400


class Access(Struct):
    """`kind` is `open` until a key has been created."""

    tenant: str
    kind: Kind


class Hidden(Struct, tag=True):
    """What a token gets in place of an event that it may not see."""


class NewToken(Request, frozen=True, kw_only=True):
    ttl: Annotated[float, Meta(gt=0, le=_LONGEST_TTL_S, description="In seconds.")] = 3600
    scopes: Annotated[list[Scope], Meta(min_length=1)] = field(default_factory=lambda: ["read"])


class Token(Struct):
    token: str
    agent: str
    scopes: list[Scope]
    expires_at: datetime
