"""What a front end posts: the whole thread as it has it, of which only the end is news."""

import hashlib
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Struct

from wakeline_schemas.errors import Invalid
from wakeline_schemas.requests import decode_text
from wakeline_schemas.text import parse_json
from wakeline_schemas.values import JsonObject, is_id

# The metadata of a user's message that the front end was given, and did not write.
FROM_STORE: Final = {"wakeline": "stored"}


class _Open(Struct, rename="camel", omit_defaults=True):
    """Unknown fields pass, since the protocol grows."""


class ThreadMessage(_Open):
    id: str
    role: str
    content: Any = None
    name: str | None = None
    tool_calls: list[JsonObject] | None = None
    tool_call_id: str | None = None
    error: str | None = None
    activity_type: str | None = None
    encrypted_value: str | None = None
    metadata: JsonObject | None = None

    @property
    def stored_id(self) -> str:
        """The protocol allows any text."""
        return as_id(self.id)


class FrontEndTool(_Open):
    name: str
    description: str = ""
    parameters: JsonObject | None = None


class Resume(_Open):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: Annotated[Any, Meta(description="`approved`, and optionally `reason`, `by`.")] = None


class RunAgentInput(_Open):
    thread_id: Annotated[str, Meta(min_length=1)]
    run_id: str
    messages: list[ThreadMessage]
    tools: list[FrontEndTool] | None = None
    resume: list[Resume] | None = None

    def unanswered(self) -> list[ThreadMessage]:
        """The user's messages that nothing of the agent's follows."""
        found = []
        for message in reversed(self.messages):
            if message.role in ("assistant", "reasoning"):
                break
            if message.role == "user":
                found.append(message)
        return found[::-1]


def read_input(body: bytes) -> RunAgentInput:
    try:
        return msgspec.convert(parse_json(decode_text(body, "invalid_json")), RunAgentInput)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_request", f"{str(error)[:500]}.") from None


def as_id(text: str) -> str:
    return text if is_id(text) else f"agui_{hashlib.sha256(text.encode()).hexdigest()[:32]}"


def call_id(iteration: int, call: str) -> str:
    """Some models give every call the same id, and a front end needs them apart."""
    return f"{iteration}:{call}"
