"""Agents, their messages and their blobs."""

from collections.abc import AsyncGenerator, Sequence

from wakeline.client.binding import Connected, listing, route
from wakeline.client.request import Request, chosen
from wakeline_schemas.projections.control import Status
from wakeline_schemas.requests import ClientTool
from wakeline_schemas.values import Budget, JsonObject, Mode, Part
from wakeline_schemas.views import Agent, AgentType, Blob, Message

Content = str | Sequence[Part | JsonObject]


class AgentRoutes(Connected):
    @listing
    def types(self) -> AsyncGenerator[AgentType, None]:
        return self._session.items(AgentType, ("types",))

    @route
    async def spawn(
        self,
        type: str,
        id: str | None = None,
        *,
        owner: str | None = None,
        metadata: JsonObject | None = None,
        instructions: str | None = None,
        tools: Sequence[ClientTool | JsonObject] | None = None,
        budget: Budget | JsonObject | None = None,
    ) -> Agent:
        """Create an agent. `instructions` are added to its type's."""
        body = {
            "type": type,
            "id": chosen(id, "agent"),
            "owner": owner,
            "metadata": metadata,
            "instructions": instructions,
            "tools": tools,
            "budget": budget,
        }
        return await self._session.call(Agent, Request("POST", ("agents",), body=body))

    @route
    async def agent(self, agent: str) -> Agent:
        return await self._session.call(Agent, Request("GET", ("agents", agent)))

    @listing
    def agents(
        self,
        *,
        owner: str | None = None,
        type: str | None = None,
        parent: str | None = None,
        forked_from: str | None = None,
        status: Status | None = None,
    ) -> AsyncGenerator[Agent, None]:
        """Newest first."""
        query = {
            "owner": owner,
            "type": type,
            "parent": parent,
            "forked_from": forked_from,
            "status": status,
        }
        return self._session.items(Agent, ("agents",), query)

    @route
    async def change(
        self,
        agent: str,
        *,
        instructions: str | None = None,
        model: str | None = None,
        budget: Budget | JsonObject | None = None,
        metadata: JsonObject | None = None,
    ) -> Agent:
        """What is left out stays. It applies before the next model call."""
        body = {
            "instructions": instructions,
            "model": model,
            "budget": budget,
            "metadata": metadata,
        }
        return await self._session.call(Agent, Request("PATCH", ("agents", agent), body=body))

    @route
    async def erase(self, agent: str, *, cascade: bool = False) -> None:
        """Erase it and its subagents. With `cascade`, their forks too."""
        await self._session.fetch(Request("DELETE", ("agents", agent), {"cascade": cascade}))

    @route
    async def send(
        self,
        agent: str,
        content: Content | None = None,
        *,
        id: str | None = None,
        wait: float | None = None,
        mode: Mode | None = None,
        output_schema: JsonObject | None = None,
        replaces: str | None = None,
    ) -> Message:
        """With `wait`, it has a `result` unless that many seconds pass or the agent must wait."""
        body = {
            "content": content,
            "id": chosen(id, "msg"),
            "mode": mode,
            "output_schema": output_schema,
            "replaces": replaces,
        }
        request = Request("POST", ("agents", agent, "messages"), {"wait": wait}, body)
        return await self._session.call(Message, request)

    @route
    async def message(self, agent: str, message: str, *, wait: float | None = None) -> Message:
        request = Request("GET", ("agents", agent, "messages", message), {"wait": wait})
        return await self._session.call(Message, request)

    @route
    async def stop(self, agent: str) -> None:
        """Cancel its turn, its queued messages and its subagents."""
        await self._session.fetch(Request("POST", ("agents", agent, "stop")))

    @route
    async def upload(self, agent: str, data: bytes | bytearray | memoryview) -> Blob:
        """Store a file, for a message to name."""
        request = Request("POST", ("agents", agent, "blobs"), body=bytes(memoryview(data)))
        return await self._session.call(Blob, request)

    @route
    async def blob(self, agent: str, sha256: str, *, at: int | None = None) -> bytes:
        """A browser token gives `at`, the `seq` of the user's message that has the blob."""
        request = Request("GET", ("agents", agent, "blobs", sha256), {"at": at})
        return await self._session.fetch(request)
