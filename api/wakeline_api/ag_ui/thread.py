"""The thread as the front end should have it. It does no I/O.

The protocol's events only add to a message. So what a front end missed, or was shown and the
agent never stored, is put right with a snapshot.
"""

from collections.abc import Iterator
from typing import Final

import msgspec

from wakeline_api.ag_ui.run_input import FROM_STORE, RunAgentInput, ThreadMessage, call_id
from wakeline_schemas.values import JsonObject, MessageContent, text_of

Events = Iterator[JsonObject]

_ROLES: Final = {"Thinking": "reasoning", "Content": "assistant"}
_PREFIXES: Final = {"reasoning": "REASONING", "assistant": "TEXT", "user": "TEXT"}


class Thread:
    def __init__(self, run: RunAgentInput, iteration: int) -> None:
        self._run = run
        self._iteration = iteration
        self._messages: dict[str, ThreadMessage] = {}
        self._users = {each.stored_id: each for each in run.messages if each.role == "user"}
        self._answered = self._users.keys() - {each.stored_id for each in run.unanswered()}
        self._results = {each.tool_call_id: each for each in run.messages if each.role == "tool"}
        self._partials: dict[str, str] = {}  # the role of each
        self._stored: dict[str, str] = {}  # this iteration's text, by role
        self._open: ThreadMessage | None = None

    def has(self, item: JsonObject) -> bool:
        """Whether the front end has this item of the transcript, and so all that came before."""
        return item["role"] == "user" and item["message_id"] in self._answered

    def begin(self, items: list[JsonObject]) -> Events:
        """`items` end the transcript, and reach back to one that the front end has, if any."""
        theirs, anchor = self._run.messages, None
        if items and self.has(items[0]):
            anchor = self._users[items[0]["message_id"]]
        for message in theirs:
            if message is anchor or (anchor is None and message.role == "user"):
                break
            self._messages[message.id] = message
        for item in items:
            self._restore(item)
        self._stored = {role: self._reply(role).content or "" for role in _ROLES.values()}
        own = [each for each in theirs if each.role in ("system", "developer", "activity")]
        self._messages |= {each.id: each for each in [*own, *self._run.unanswered()]}
        if list(map(_gist, theirs)) != list(map(_gist, self._messages.values())):
            yield from self._snapshots(theirs)

    def take(self, frame: JsonObject) -> Events:
        match frame:
            case {"type": "PartialOpened", "event": {"type": type, "text": text}}:
                self._partials[frame["id"]] = role = _ROLES[type]
                yield from self._append(self._reply(role), text)
            case {"type": "PartialDelta", "id": id} if id in self._partials:
                yield from self._append(self._reply(self._partials[id]), frame["append"])
            case {"type": "PartialDiscarded", "id": id} if id in self._partials:
                yield from self._correct(self._partials.pop(id))
            case {"type": "Thinking" | "Content" as type, "text": text}:
                yield from self._store(_ROLES[type], text)
            case {"type": "ToolCall"}:
                yield from self._call(frame)
            case {"type": "ToolExecutionEnd"}:
                yield from self._result(frame)
            case {"type": "UserMessage", "message_id": id} if id not in self._users:
                yield from self._append(
                    ThreadMessage(id, "user", metadata=FROM_STORE), _text(frame)
                )
            case {"type": "IterationStart" | "IterationEnd"}:
                yield from self.close()
                self._iteration, self._partials, self._stored = frame["seq"], {}, {}

    def close(self) -> Events:
        if (message := self._open) is not None:
            self._open = None
            yield {"type": f"{_PREFIXES[message.role]}_MESSAGE_END", "messageId": message.id}
            if message.role == "reasoning":
                yield {"type": "REASONING_END", "messageId": message.id}

    def _restore(self, item: JsonObject) -> None:
        found, seq = [], item["seq"]
        if item["role"] == "user":
            stored = ThreadMessage(item["message_id"], "user", _text(item), metadata=FROM_STORE)
            found.append(self._users.get(stored.id, stored))
        elif item["role"] == "assistant":
            if item["thinking"]:
                found.append(ThreadMessage(f"reasoning-{seq}", "reasoning", item["thinking"]))
            calls = [_tool_call(seq, call) for call in item["calls"]] or None
            if (text := item["content"]) or calls:
                found.append(ThreadMessage(f"assistant-{seq}", "assistant", text, None, calls))
            for call in item["calls"]:
                if (id := call_id(seq, call["call"])) in self._results or call["outcome"]:
                    found.append(self._results.get(id) or _tool_message(id, call))
        self._messages |= {message.id: message for message in found}

    def _reply(self, role: str) -> ThreadMessage:
        id = f"{role}-{self._iteration}"
        return self._messages.get(id) or ThreadMessage(id, role)

    def _append(self, message: ThreadMessage, text: str) -> Events:
        if not text:
            return
        prefix, about = f"{_PREFIXES[message.role]}_MESSAGE", {"messageId": message.id}
        if self._open is not message:
            yield from self.close()
            self._open = self._messages[message.id] = message
            if message.role == "reasoning":
                yield {"type": "REASONING_START", **about}
            extra = {"metadata": message.metadata} if message.metadata else {}
            yield {"type": f"{prefix}_START", **about, "role": message.role, **extra}
        message.content = (message.content or "") + text
        yield {"type": f"{prefix}_CONTENT", **about, "delta": text}

    def _store(self, role: str, text: str) -> Events:
        """A partial may lack its last words, or be missing altogether."""
        stored = self._stored[role] = self._stored.get(role, "") + text
        if stored.startswith(shown := (message := self._reply(role)).content or ""):
            yield from self._append(message, stored[len(shown) :])
        elif not shown.startswith(stored):
            yield from self._correct(role)

    def _correct(self, role: str) -> Events:
        yield from self.close()
        theirs, message = list(self._messages.values()), self._reply(role)
        message.content = self._stored.get(role, "")
        if not (message.content or message.tool_calls):
            self._messages.pop(message.id, None)
        yield from self._snapshots(theirs)

    def _call(self, event: JsonObject) -> Events:
        """Whole, and only once it is stored, since a front end may act on it."""
        yield from self.close()
        message, call = self._reply("assistant"), _tool_call(self._iteration, event)
        message.tool_calls = [*(message.tool_calls or []), call]
        self._messages[message.id] = message
        about, name = {"toolCallId": call["id"]}, event["name"]
        yield {
            "type": "TOOL_CALL_START",
            **about,
            "toolCallName": name,
            "parentMessageId": message.id,
        }
        yield {"type": "TOOL_CALL_ARGS", **about, "delta": call["function"]["arguments"]}
        yield {"type": "TOOL_CALL_END", **about}

    def _result(self, event: JsonObject) -> Events:
        if (id := call_id(self._iteration, event["call"])) not in self._results:
            message = _tool_message(id, event)
            self._messages[message.id] = message
            about = {"messageId": message.id, "toolCallId": id, "role": "tool"}
            yield {"type": "TOOL_CALL_RESULT", **about, "content": message.content}

    def _snapshots(self, theirs: list[ThreadMessage]) -> Events:
        ours = list(self._messages.values())
        # The protocol's client keeps all its reasoning unless a snapshot has some.
        if not any(each.role == "reasoning" for each in ours):
            ours += [ThreadMessage(m.id, m.role, "") for m in theirs if m.role == "reasoning"]
        # It also puts what is new to it last. So it first goes back to where the two agree.
        kept = [each.id for each in theirs if each.id in self._messages]
        for index, (id, message) in enumerate(zip(kept, ours, strict=False)):
            if id != message.id:
                yield {"type": "MESSAGES_SNAPSHOT", "messages": ours[:index]}
                break
        yield {"type": "MESSAGES_SNAPSHOT", "messages": ours}


def _gist(message: ThreadMessage) -> object:
    return message.id, message.content or "", len(message.tool_calls or [])


def _text(message: JsonObject) -> str:
    return text_of(msgspec.convert(message["content"], MessageContent))


def _tool_call(iteration: int, call: JsonObject) -> JsonObject:
    function = {"name": call["name"], "arguments": msgspec.json.encode(call["arguments"]).decode()}
    return {"id": call_id(iteration, call["call"]), "type": "function", "function": function}


def _tool_message(id: str, end: JsonObject) -> ThreadMessage:
    return ThreadMessage(f"tool-{id}", "tool", end["content"] or end["outcome"], tool_call_id=id)
