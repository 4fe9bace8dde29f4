"""`[api]`."""

from typing import Annotated

from msgspec import Meta

from wakeline_schemas.settings.section import Section

Origin = Annotated[str, Meta(pattern=r"^(\*|[A-Za-z][\w+.-]*://[^\s/*?#@]+/?)$")]
PerSecond = Annotated[float, Meta(ge=0.001, le=1e12)]


class ApiSettings(Section, frozen=True, kw_only=True):
    cors_origins: list[Origin] = []
    rate_limit: PerSecond = 10_000.0  # of each key, on each node
    token_rate_limit: PerSecond = 100.0
