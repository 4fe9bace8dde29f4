"""Approvals, posted results and schedules."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Any

import msgspec

from wakeline.client.binding import Connected, listing, route
from wakeline.client.request import Request
from wakeline.client.routes.agents import Content
from wakeline_schemas.views import Call, Schedule


class WaitingRoutes(Connected):
    @listing
    def calls(self, agent: str | None = None) -> AsyncGenerator[Call, None]:
        """Those that wait for an approval or a result, of one agent or of all."""
        return self._session.items(
            Call, ("calls",) if agent is None else ("agents", agent, "calls")
        )

    @route
    async def decide(
        self,
        agent: str,
        call: str,
        approved: bool,
        reason: str | None = None,
        *,
        by: str | None = None,
    ) -> None:
        """The first decision stands."""
        body = {"approved": approved, "reason": reason, "by": by}
        path = ("agents", agent, "calls", call, "approval")
        await self._session.fetch(Request("POST", path, body=body))

    @route
    async def post_result(
        self, agent: str, call: str, content: Any, *, is_error: bool = False
    ) -> None:
        """`content` is text, or any JSON. The first result stands."""
        body = {
            "content": msgspec.Raw(b"null") if content is None else content,
            "is_error": is_error,
        }
        path = ("agents", agent, "calls", call, "result")
        await self._session.fetch(Request("POST", path, body=body))

    @listing
    def schedules(self, agent: str) -> AsyncGenerator[Schedule, None]:
        return self._session.items(Schedule, ("agents", agent, "schedules"))

    @route
    async def set_schedule(
        self,
        agent: str,
        name: str,
        content: Content,
        *,
        at: datetime | None = None,
        after: float | None = None,
        every: float | None = None,
        cron: str | None = None,
        timezone: str | None = None,
    ) -> Schedule:
        """Give one of `at`, `after`, `every` and `cron`."""
        timing = {"at": at, "after": after, "every": every, "cron": cron, "timezone": timezone}
        # One that fires once may have fired by the time that it is declared again.
        once = at is not None or after is not None
        path, body = ("agents", agent, "schedules", name), {"content": content, **timing}
        request = Request("PUT", path, body=body, repeatable=not once)
        return await self._session.call(Schedule, request)

    @route
    async def delete_schedule(self, agent: str, name: str) -> None:
        await self._session.fetch(Request("DELETE", ("agents", agent, "schedules", name)))
