"""`[api]`."""

from wakeline_schemas.settings.section import Section


class ApiSettings(Section, frozen=True, kw_only=True):
    cors_origins: list[str] = []
