"""What the loop needs from a tool."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.setup import ToolDefinition
from wakeline_schemas.values import JsonObject


class ToolRequest(Struct, frozen=True):
    """One call, and whose it is. `key` is the same on every attempt, and unique to the call."""

    call: str
    name: str
    arguments: JsonObject
    agent: str
    tenant: str
    owner: str | None
    metadata: JsonObject
    key: str


class ToolResult(NamedTuple):
    outcome: Literal["ok", "error", "unknown", "pending"]  # pending: it will be posted later
    content: str  # valid Unicode, for the model to read


class CommittedResult(ToolResult):
    """Of a project's tool that changed files."""

    commit: str


class Tool(Protocol):
    @property
    def definition(self) -> ToolDefinition: ...

    @property
    def repeatable(self) -> bool: ...

    def problem_with(self, arguments: JsonObject) -> str | None:
        """Why the tool cannot run on `arguments`, in words that let a model correct them."""

    async def run(self, request: ToolRequest) -> ToolResult:
        """Never raises, changes nothing in `request`, and ends in bounded time."""


class ToolsUnavailable(WakelineError):
    """A server's tools cannot be listed just now. The text names no URL and no secret."""


class ToolServer(Protocol):
    """Tools that are only known once their server is asked."""

    async def tools(self, tenant: str, owner: str | None) -> Mapping[str, Tool]:
        """By the server's own names, sorted. It is the same object for as long as they hold."""

    async def close(self) -> None: ...
