"""Who the caller is, tokens for its browsers, and what it has used."""

from collections.abc import AsyncGenerator, Sequence
from datetime import datetime
from typing import Literal

from wakeline.client.binding import Connected, listing, route
from wakeline.client.request import Request
from wakeline_schemas.access import Access, Scope, Token
from wakeline_schemas.views import UsageTotal


class AccessRoutes(Connected):
    @route
    async def access(self) -> Access:
        """The tenant that this client acts for, and by what right."""
        return await self._session.call(Access, Request("GET", ("access",)))

    @route
    async def token(
        self, agent: str, *, ttl: float | None = None, scopes: Sequence[Scope] | None = None
    ) -> Token:
        """For a browser, and this agent alone."""
        request = Request("POST", ("agents", agent, "tokens"), body={"ttl": ttl, "scopes": scopes})
        return await self._session.call(Token, request)

    @listing
    def usage(
        self,
        *group_by: Literal["owner", "type", "model", "agent"],
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> AsyncGenerator[UsageTotal, None]:
        """Totals to bill from."""
        query = {"from": since, "to": until, "group_by": ",".join(group_by) or None}
        return self._session.items(UsageTotal, ("usage",), query)
