"""Reading a history, following it, and branching it."""

from collections.abc import AsyncGenerator

from wakeline.client.binding import Connected, listing, route
from wakeline.client.events import Event, Frame, event_of
from wakeline.client.request import Request, chosen
from wakeline.client.routes.agents import Content
from wakeline_schemas.values import JsonObject
from wakeline_schemas.views import Agent, NamedHead, ReplayedPrompt, Transcript


class HistoryRoutes(Connected):
    @listing
    async def events(
        self, agent: str, *, head: str = "main", after: int = 0, before: int | None = None
    ) -> AsyncGenerator[Event, None]:
        """Oldest first, inherited and reverted ones too."""
        query = {"head": head, "after": after, "before": before}
        async for json in self._session.items(JsonObject, ("agents", agent, "events"), query):
            yield event_of(json)

    @listing
    def stream(self, agent: str, *, after: int = 0) -> AsyncGenerator[Frame, None]:
        """Each event after `after` once, with partials between them. It reconnects by itself."""
        return self._session.frames(("agents", agent, "stream"), after)

    @route
    async def transcript(
        self, agent: str, *, limit: int | None = None, cursor: str | None = None
    ) -> Transcript:
        """The newest items. Stream after its `seq`, and pass its `next` for older ones."""
        query = {"limit": limit, "cursor": cursor}
        request = Request("GET", ("agents", agent, "transcript"), query)
        return await self._session.call(Transcript, request)

    @listing
    def heads(self, agent: str) -> AsyncGenerator[NamedHead, None]:
        return self._session.items(NamedHead, ("agents", agent, "heads"))

    @route
    async def prompt(
        self, agent: str, *, at: int | None = None, head: str = "main"
    ) -> ReplayedPrompt:
        """What the `IterationStart` at `at` sent to the model. By default, the last."""
        request = Request("GET", ("agents", agent, "prompt"), {"at": at, "head": head})
        return await self._session.call(ReplayedPrompt, request)

    @route
    async def fork(
        self,
        agent: str,
        id: str | None = None,
        *,
        at: int | None = None,
        type: str | None = None,
        preset: str | None = None,
        content: Content | None = None,
    ) -> Agent:
        """A new agent that starts from this one's history."""
        id = chosen(id, "agent")
        body = {"id": id, "at": at, "type": type, "preset": preset, "content": content}
        request = Request("POST", ("agents", agent, "forks"), body=body)
        return await self._session.call(Agent, request)

    @route
    async def revert(self, agent: str, to: int) -> None:
        """Go on from an earlier boundary."""
        # A second one would also undo whatever was said between the two.
        request = Request("POST", ("agents", agent, "revert"), body={"to": to}, repeatable=False)
        await self._session.fetch(request)

    @route
    async def compact(self, agent: str) -> None:
        """Summarize the conversation in the background."""
        await self._session.fetch(Request("POST", ("agents", agent, "compact"), repeatable=False))
