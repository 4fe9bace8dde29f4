"""What callers send, over HTTP or Kafka."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from wakeline_schemas import limits
from wakeline_schemas.errors import Invalid, Malformed, TooLarge
from wakeline_schemas.text import parse_json
from wakeline_schemas.values import (
    ID_PATTERN,
    ID_RULE,
    NO_BUDGET,
    Budget,
    Id,
    JsonObject,
    Label,
    MessageContent,
    Mode,
    ToolName,
    files_of,
    text_of,
)

_Seq = Annotated[int, Meta(ge=0, le=2**62)]
_Span = Annotated[float, Meta(ge=0, le=limits.SCHEDULE_S)]


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


R = TypeVar("R", bound=Request)


def _check_object(name: str, value: JsonObject | None, most_bytes: int) -> None:
    if value and len(msgspec.json.encode(value)) > most_bytes:
        raise ValueError(f"`{name}` is over the limit of {most_bytes} bytes")


def _check_content(content: MessageContent) -> None:
    # Providers refuse a blank message, and would then refuse every later prompt.
    if not text_of(content).strip():
        raise ValueError("`content` is blank")
    if len(files_of(content)) > limits.MESSAGE_FILES:
        raise ValueError(f"`content` has more than {limits.MESSAGE_FILES} files")


class ClientTool(Request, frozen=True, kw_only=True):
    """A tool that the caller runs itself. It posts each call's result."""

    name: ToolName
    description: str = ""
    parameters: JsonObject | None = None


class NewAgent(Request, frozen=True, kw_only=True):
    type: Id
    id: Id | None = None
    owner: Label | None = None
    metadata: JsonObject | None = None
    instructions: Annotated[str | None, Meta(description="Added to the type's.")] = None
    tools: Annotated[list[ClientTool], Meta(max_length=limits.CLIENT_TOOLS)] | None = None
    budget: Budget | None = None

    def __post_init__(self) -> None:
        _check_object("metadata", self.metadata, limits.METADATA_BYTES)


class AgentPatch(Request, frozen=True, kw_only=True):
    """What is left out stays. `metadata` is replaced whole, and `budget` field by field."""

    instructions: str | None = None
    model: Id | None = None
    budget: Budget = NO_BUDGET
    metadata: JsonObject | None = None

    def __post_init__(self) -> None:
        _check_object("metadata", self.metadata, limits.METADATA_BYTES)


class NewMessage(Request, frozen=True, kw_only=True):
    """With `replaces` and no `content`, the replaced message is sent again."""

    content: MessageContent | None = None
    id: Id | None = None
    mode: Annotated[Mode | None, Meta(description="By default, the agent type's.")] = None
    output_schema: JsonObject | None = None
    replaces: Id | None = None

    def __post_init__(self) -> None:
        if self.content is not None:
            _check_content(self.content)
        elif self.replaces is None:
            raise ValueError("Object missing required field `content`")
        _check_object("output_schema", self.output_schema, limits.SCHEMA_BYTES)


class InboxRecord(NewMessage, frozen=True, kw_only=True):
    """A record of the inbox topic. `agent_type` creates the agent if it is new."""

    tenant: Id | None = None
    sender: Label | None = None
    agent_type: Id | None = None
    owner: Label | None = None
    metadata: JsonObject | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_object("metadata", self.metadata, limits.METADATA_BYTES)
        if self.sender is not None and self.replaces is not None:
            raise ValueError("A record with a `sender` cannot have `replaces`")


class Approval(Request, frozen=True, kw_only=True):
    approved: bool
    reason: Annotated[str, Meta(max_length=4000)] | None = None
    by: Label | None = None


class CallResult(Request, frozen=True, kw_only=True):
    content: Annotated[Any, Meta(description="Text, or any JSON.")]
    is_error: bool = False


class NewSchedule(Request, frozen=True, kw_only=True):
    """It takes one of `at`, `after`, `every` and `cron`. Spans are in seconds."""

    content: MessageContent
    at: Annotated[datetime, Meta(tz=True)] | None = None
    after: _Span | None = None
    every: Annotated[float, Meta(ge=limits.EVERY_S, le=limits.SCHEDULE_S)] | None = None
    cron: Label | None = None
    timezone: Annotated[Label | None, Meta(description="For `cron`. By default, UTC.")] = None

    def __post_init__(self) -> None:
        _check_content(self.content)
        if len(text_of(self.content)) > limits.SCHEDULE_CHARACTERS:
            raise ValueError(f"`content` is over {limits.SCHEDULE_CHARACTERS} characters")
        if sum(each is not None for each in (self.at, self.after, self.every, self.cron)) != 1:
            raise ValueError("Give exactly one of `at`, `after`, `every` and `cron`")
        if self.timezone is not None and self.cron is None:
            raise ValueError("`timezone` goes only with `cron`")


class NewFork(Request, frozen=True, kw_only=True):
    at: Annotated[_Seq | None, Meta(description="By default, the last boundary.")] = None
    id: Id | None = None
    type: Id | None = None
    preset: Id | None = None
    content: MessageContent | None = None

    def __post_init__(self) -> None:
        if self.content is not None:
            _check_content(self.content)


class NewRevert(Request, frozen=True, kw_only=True):
    to: Annotated[_Seq, Meta(description="A boundary, which is kept. 0 is the beginning.")]


class NewWorkspace(Request, frozen=True, kw_only=True):
    """Its chat agent and its builders have its `owner` and `metadata`."""

    name: Label
    id: Id | None = None
    owner: Label | None = None
    metadata: JsonObject | None = None

    def __post_init__(self) -> None:
        _check_object("metadata", self.metadata, limits.METADATA_BYTES)


class NewProject(Request, frozen=True, kw_only=True):
    name: Label
    id: Id | None = None
    template: Id | None = None


def parse_request(data: bytes, request: type[R]) -> R:
    """A JSON body or record. Raises `Refused`, naming the cause."""
    check_size(len(data), size_limit_of(request))
    if not data:
        raise Malformed("invalid_json", "The body is empty. Expected a JSON object.")
    return convert_request(parse_json(decode_text(data, "invalid_json")), request)


def decode_text(data: bytes, code: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Malformed(code, f"The text is not UTF-8, at byte {error.start}.") from None


def size_limit_of(request: type[Request]) -> int:
    carries_content = issubclass(request, NewMessage | NewFork | CallResult)
    return limits.CONTENT_BODY_BYTES if carries_content else limits.BODY_BYTES


def check_size(size_bytes: int, most_bytes: int) -> None:
    if size_bytes > most_bytes:
        raise TooLarge("too_large", f"The body is over the limit of {most_bytes} bytes.")


def convert_request(value: Any, request: type[R]) -> R:
    try:
        return msgspec.convert(value, request)
    except msgspec.ValidationError as error:
        if str(error).startswith("Expected `int") and "got `float`" in str(error):
            with suppress(msgspec.ValidationError):  # to JSON, 20.0 is a whole number
                return msgspec.convert(value, request, strict=False)
        reason = str(error).replace(f"matching regex {ID_PATTERN!r}", ID_RULE)
        raise Invalid("invalid_request", f"{reason[:500]}.") from None
