"""The small types that events, messages and settings share."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Final, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from wakeline_schemas import limits

DEFAULT_TENANT: Final = "default"
TOO_LONG: Final = "context_window_exceeded"  # the code of a failure that compaction can cure

# Ids go into URLs, Kafka keys and store keys, where "/" separates them. `\Z` would not be a
# valid pattern in the OpenAPI document, and `$` alone lets a final line break through.
ID_PATTERN: Final = r"^[A-Za-z0-9_][A-Za-z0-9_.:@=+~-]*(?!\n)$"
ID_RULE: Final = "of ASCII letters, digits and `_.:@=+~-` that starts with a letter, digit or `_`"
ID_SHAPE: Final = f"1 to {limits.ID_CHARACTERS} characters {ID_RULE}"

Id = Annotated[str, Meta(pattern=ID_PATTERN, max_length=limits.ID_CHARACTERS)]
Label = Annotated[str, Meta(min_length=1, max_length=256)]
Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
ToolName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}(?!\n)$")]
JsonObject = dict[str, Any]
Mode = Literal["interject", "queue"]
Outcome = Literal["ok", "error", "invalid", "denied", "cancelled", "unknown"]
# `outside` is from another system. The last three are from other agents.
Notice = Literal["outside", "schedule", "request", "progress", "final"]
BuildStatus = Literal["passed", "failed", "not_run"]
TurnStatus = Literal["completed", "failed", "cancelled"]


def is_id(text: str) -> bool:
    return len(text) <= limits.ID_CHARACTERS and re.match(ID_PATTERN, text) is not None


class AgentKey(NamedTuple):
    tenant: str
    agent: str

    def __str__(self) -> str:
        return f"{self.tenant}/{self.agent}"


class TextPart(Struct, frozen=True, tag="text", forbid_unknown_fields=True):
    text: str


class FilePart(Struct, frozen=True, tag="file", forbid_unknown_fields=True):
    """An image or a PDF that was uploaded as a blob."""

    blob: Digest
    media_type: Label
    name: Label | None = None


Part = TextPart | FilePart
MessageContent = str | list[Part]


def text_of(content: MessageContent) -> str:
    """A file appears by its name alone."""
    return content if isinstance(content, str) else "\n\n".join(map(text_of_part, content))


def text_of_part(part: Part) -> str:
    return part.text if isinstance(part, TextPart) else f"[File: {part.name or part.media_type}]"


def files_of(content: MessageContent) -> list[FilePart]:
    return [] if isinstance(content, str) else [p for p in content if isinstance(p, FilePart)]


class Budget(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is left out is the type's, or else the default."""

    iterations_per_turn: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    credits: Annotated[float, Meta(ge=0, le=1e15)] | None = None
    depth: Annotated[int, Meta(ge=0, le=100)] | None = None
    children: Annotated[int, Meta(ge=0, le=1000)] | None = None
    descendants: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    hops: Annotated[int, Meta(ge=1, le=10**9)] | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def over(self, base: "Budget") -> "Budget":
        return replace(base, **self.given())


NO_BUDGET: Final = Budget()
DEFAULT_BUDGET: Final = Budget(
    iterations_per_turn=500, depth=3, children=50, descendants=500, hops=100
)


class Grant(Struct, frozen=True):
    """What a request lends a child, or a final notice gives back. None: it is not metered."""

    credits: float | None = None
    spawns: int | None = None


class Timing(Struct, frozen=True):
    """How a schedule repeats. With neither field, it does not."""

    every: float | None = None
    cron: str | None = None
    timezone: str | None = None


class Opening(Struct, frozen=True):
    """The blobs that a prompt starts with: the type's setup, and what the agent adds to it."""

    setup: str | None = None
    instructions: str | None = None
    tools: str | None = None
    briefing: str | None = None  # a workspace's knowledge, and a project's files


class Changes(Struct, frozen=True):
    """What callers changed since the agent was created. `instructions` and `metadata` are blobs."""

    instructions: str | None = None
    model: str | None = None
    metadata: str | None = None
    budget: Budget = NO_BUDGET

    def over(self, base: "Changes") -> "Changes":
        return Changes(
            self.instructions or base.instructions,
            self.model or base.model,
            self.metadata or base.metadata,
            self.budget.over(base.budget),
        )


class Usage(Struct, frozen=True, gc=False):
    """Tokens, and what they cost. `input` leaves out the tokens that a cache read or wrote."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    credits: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.credits + other.credits,
        )

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


NO_USAGE: Final = Usage()


class Report(Struct, frozen=True):
    """What came of a builder's work, by git, the build and the bill, and not by its own word.

    `files_changed` are the first of `file_count`, which is None if git could not be asked.
    """

    project: str
    commit: str
    files_changed: list[str]
    file_count: int | None
    build: BuildStatus
    build_output: str
    credits: float


class Failure(Struct, frozen=True):
    code: str
    message: str


_EPOCH: Final = datetime.fromtimestamp(0, UTC)


def moment(at_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at_ms)
