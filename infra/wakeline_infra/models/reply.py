"""A model's reply while it is being written."""

import base64
import hashlib
import re
from collections.abc import Callable, Container
from typing import Final, Literal

import msgspec

from wakeline_infra.models.error import ModelError
from wakeline_schemas import limits
from wakeline_schemas.errors import Refused
from wakeline_schemas.events import Block, Content, Thinking, ToolCall
from wakeline_schemas.text import clean, parse_arguments
from wakeline_schemas.values import NO_USAGE, JsonObject

Kind = Literal["Thinking", "Content", "ToolCall"]

# What all three providers accept back, and a URL can hold.
_CALL_ID: Final = re.compile(r"[A-Za-z0-9_-]{1,40}")
# Mistral's API and chat templates give such ids, and refuse a prompt that holds any other.
_STRICT_CALL_ID: Final = re.compile(r"[A-Za-z0-9]{9}")
_NOT_IN_A_NAME: Final = re.compile(r"[^A-Za-z0-9_-]")


class Draft:
    """One block of a reply. It becomes one event. A call's text is its arguments, as JSON."""

    __slots__ = ("_reply", "call", "kind", "name", "opaque", "pieces")

    def __init__(self, reply: "Reply", kind: Kind, call: str = "", name: str = "") -> None:
        self._reply = reply
        self.kind = kind
        self.call = call
        self.name = name
        self.pieces: list[str] = []
        self.opaque: JsonObject | None = None  # stored, and shown to the model again unchanged

    def append(self, text: str) -> None:
        if text:
            self.pieces.append(text)
            self._reply.heard(len(text))


class Reply:
    def __init__(self, token: str = "0", used_call_ids: Container[str] = ()) -> None:
        self.token = token  # of the commit that will store it
        self.drafts: list[Draft] = []
        self.usage = NO_USAGE  # tokens only: the caller adds the price
        self.finish: Literal["stop", "length", "refusal"] = "stop"
        self.progress = 0
        self.on_output: Callable[[], None] | None = None
        self.on_first_block: Callable[[], None] | None = None
        self._used_call_ids = used_call_ids
        self._characters = 0

    def think(self, text: str) -> None:
        """Add to the thinking that is being written, or begin some."""
        self._extend("Thinking", text)

    def say(self, text: str) -> None:
        """Add to the text that is being written, or begin some."""
        self._extend("Content", text)

    def call(self, name: str, arguments: JsonObject | None = None, id: str | None = None) -> Draft:
        """Call a tool. To stream its arguments, leave them out and append them to the result."""
        # Local servers omit or reuse ids, and a model may invent a name that its API refuses.
        if not id or not _CALL_ID.fullmatch(id) or self._is_used(id):
            id = self._new_id(like=id or "")
        draft = self._add(Draft(self, "ToolCall", id, _NOT_IN_A_NAME.sub("_", name[:64]) or "_"))
        if arguments is not None:
            draft.append(msgspec.json.encode(arguments).decode())
        return draft

    def begin(self, kind: Literal["Thinking", "Content"]) -> Draft:
        """A new block, even right after one of the same kind. It is stored even if empty."""
        return self._add(Draft(self, kind))

    def heard(self, characters: int = 0) -> None:
        """Note that the model made progress. A keep-alive is not progress."""
        self.progress += 1
        self._count(characters)
        if self.on_output is not None:
            self.on_output()

    def blocks(self) -> list[Block]:
        return [self._block(draft) for draft in self.drafts]

    def blocks_so_far(self) -> list[Block]:
        """What a stop keeps: all that the user saw, less signatures that would not hold."""
        self.finish = "length"
        for draft in self.drafts:
            draft.opaque = None
        return self.blocks()

    def close(self) -> None:
        """Drafts point back here, and a cycle would keep the conversation alive for long."""
        self.drafts.clear()

    def _block(self, draft: Draft) -> Block:
        text = clean("".join(draft.pieces))
        if draft.opaque is not None:
            # As it will read back from the store, so that a later run renders the same bytes.
            stored = msgspec.json.encode(draft.opaque)
            self._count(len(stored))
            draft.opaque = parse_arguments(stored.decode())
        if draft.kind == "Thinking":
            return Thinking(text, draft.opaque)
        if draft.kind == "Content":
            return Content(text, draft.opaque)
        # With no text at all, a call that was cut off would pass for one with no arguments.
        if self.finish != "stop" and not text.strip():
            return ToolCall(draft.call, draft.name, {}, text, draft.opaque)
        try:
            return ToolCall(draft.call, draft.name, parse_arguments(text), None, draft.opaque)
        except Refused:
            return ToolCall(draft.call, draft.name, {}, text, draft.opaque)

    def _extend(self, kind: Literal["Thinking", "Content"], text: str) -> None:
        if text:
            drafts = self.drafts
            (drafts[-1] if drafts and drafts[-1].kind == kind else self.begin(kind)).append(text)

    def _add(self, draft: Draft) -> Draft:
        if len(self.drafts) == limits.REPLY_BLOCKS:
            raise _too_large(f"{limits.REPLY_BLOCKS} blocks")
        if not self.drafts and self.on_first_block is not None:
            self.on_first_block()
        self.drafts.append(draft)
        self.heard()
        return draft

    def _count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > limits.REPLY_CHARACTERS:
            raise _too_large(f"{limits.REPLY_CHARACTERS} characters")

    def _new_id(self, like: str) -> str:
        id = f"call_{self.token.replace('.', '_')}_{len(self.drafts)}"
        if not _STRICT_CALL_ID.fullmatch(like):
            return id
        return base64.b64encode(hashlib.sha256(id.encode()).digest(), b"Aa")[:9].decode()

    def _is_used(self, call: str) -> bool:
        return call in self._used_call_ids or any(each.call == call for each in self.drafts)


def _too_large(limit: str) -> ModelError:
    return ModelError(f"The reply passed the limit of {limit}.", code="reply_too_large")
