"""The two clients: the same routes, on another wire."""

from typing import Self

from wakeline.client.binding import Awaited, Blocking, route
from wakeline.client.routes.access import AccessRoutes
from wakeline.client.routes.agents import AgentRoutes
from wakeline.client.routes.chats import ChatsRoutes
from wakeline.client.routes.history import HistoryRoutes
from wakeline.client.routes.waiting import WaitingRoutes


class _Routes(AgentRoutes, HistoryRoutes, WaitingRoutes, ChatsRoutes, AccessRoutes):
    @route
    async def close(self) -> None:
        """Close the connections that it keeps."""
        await self._session.wire.close()


class Client(_Routes, Blocking):
    """Each call blocks. Threads may share one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Routes, Awaited):
    """Each call is awaited, and each list is read with `async for`. Tasks may share one."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
