"""One run: the agent's stream in the protocol's words, until the turn ends or needs the caller."""

import re
from collections.abc import Iterable
from contextlib import aclosing, suppress
from typing import Any, Final

import msgspec
from fastapi import Response
from starlette.types import Message, Receive, Scope, Send

from wakeline_api.access import shown
from wakeline_api.access.caller import Caller
from wakeline_api.access.rights import client_tools
from wakeline_api.ag_ui.intake import iteration_of, open_calls
from wakeline_api.ag_ui.run_input import RunAgentInput
from wakeline_api.ag_ui.thread import Thread
from wakeline_api.live import sse
from wakeline_api.live.hub import Hub
from wakeline_api.live.stream import EventStream
from wakeline_infra.control.standing import Standing
from wakeline_infra.trajectory.history import History
from wakeline_schemas import limits
from wakeline_schemas.errors import NotFound, Unavailable
from wakeline_schemas.state import OpenCall
from wakeline_schemas.values import JsonObject, moment

_DATA: Final = re.compile(rb"^data: (.*)", re.MULTILINE)
_SNAPSHOT_ITEMS: Final = 1000
_STILL_WORKING: Final = ("IterationStart", "ToolExecutionStart")
_DECISION: Final = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["approved"],
}
_CUT_SHORT: Final = {
    "type": "RUN_ERROR",
    "code": "stream_ended",
    "message": "The stream ended before the turn did. Run again to catch up.",
}


class Run(Response):
    def __init__(self, hub: Hub, caller: Caller, history: History, run: RunAgentInput) -> None:
        super().__init__()
        self._hub = hub
        self._caller = caller
        self._history = history
        self._about = {"threadId": run.thread_id, "runId": run.run_id}
        self._run = run
        self._asked = next((m.stored_id for m in run.messages[::-1] if m.role == "user"), None)
        self._finished = False

    async def prepare(self) -> None:
        """Apart from the stream, so that a failure here is still a problem document."""
        history = self._history
        standing = await Standing.load(self._hub.platform.store, history.key)
        self._seq, self._thread = standing.head.seq, Thread(self._run, iteration_of(standing))
        started = {"type": "RUN_STARTED", **self._about}
        self._unsent = _frames([started, *self._thread.begin(await self._transcript())])
        last = await history.log.last_commit()
        self._stream = EventStream(self._hub, self._caller, history, self._seq, last)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def translated(message: Message) -> None:
            if message["type"] == "http.response.body":
                body = await self._translate(message["body"], not message.get("more_body"))
                message = {**message, "body": body}
            await send(message)
            if self._finished:
                self._stream.end()

        await self._stream(scope, receive, translated)

    async def _transcript(self) -> list[JsonObject]:
        items, size_bytes = [], 0
        async with aclosing(self._history.transcript_back(self._seq)) as found:
            async for taken in found:
                size_bytes += len(encoded := msgspec.json.encode(taken))
                items.append(item := msgspec.json.decode(encoded))
                is_full = len(items) == _SNAPSHOT_ITEMS or size_bytes > limits.PAGE_BYTES
                if is_full or self._thread.has(item):
                    break
        seen: list[JsonObject] = self._seen(shown.transcript, {"items": items[::-1]})["items"]
        return seen

    async def _translate(self, body: bytes, is_last: bool) -> bytes:
        if self._finished:
            return b""
        ending, found = None, _DATA.findall(body)
        may_rest = not found  # the stream has just opened, or has long been quiet
        for data in found:
            frame = self._seen(shown.event, msgspec.json.decode(data))
            self._unsent += _frames(self._thread.take(frame))
            if "seq" in frame:
                self._seq, may_rest = frame["seq"], frame["type"] not in _STILL_WORKING
            if frame["type"] == "AgentDone" and self._asked in frame["message_ids"]:
                ending = self._ending_of(frame)
                break
        if ending is None and is_last:
            ending = _CUT_SHORT
        elif ending is None and may_rest:
            with suppress(Unavailable, NotFound):  # an erasure ends the stream
                ending = await self._ending_at_rest()
        if ending is not None:
            self._finished = True
            self._unsent += _frames([*self._thread.close(), ending])
        body, self._unsent = self._unsent, b""
        return body or (b"" if found else sse.PING)

    async def _ending_at_rest(self) -> JsonObject | None:
        platform, key = self._hub.platform, self._history.key
        standing = await Standing.load(platform.store, key)
        if standing.head.seq != self._seq or standing.status == "running":
            return None
        if standing.status == "waiting":
            return await self._ending_of_wait(standing)
        if standing.head.control.turn is not None:
            return None  # it was stopped, and is about to say so
        with suppress(NotFound):
            if done := (await platform.receipts.progress(key, self._asked or "")).done:
                return self._ending_of(self._seen(shown.event, msgspec.to_builtins(done)))
        return self._finish("success")

    async def _ending_of_wait(self, standing: Standing) -> JsonObject | None:
        """None while it waits for what the front end has no part in: a retry, or an http tool."""
        calls, control = open_calls(standing), standing.head.control
        if asked := [_interrupt(id, c) for id, c in calls.items() if c.stage == "approval"]:
            return self._finish("interrupt", interrupts=asked)
        theirs = await client_tools(self._hub.platform, self._history)
        if pending := [
            id for id, open in calls.items() if open.stage == "result" and open.call.name in theirs
        ]:
            return self._finish("success", pendingToolCallIds=pending)
        if control.turn is not None and control.turn.waiting_for == "budget":
            error = msgspec.to_builtins(control.last_error)
            return {"type": "RUN_ERROR", **self._seen(shown.failure, error)}
        return None

    def _ending_of(self, done: JsonObject) -> JsonObject:
        if done["status"] == "failed":
            return {"type": "RUN_ERROR", **done["error"]}
        return self._finish("success" if done["status"] == "completed" else "cancelled")

    def _finish(self, outcome: str, **fields: object) -> JsonObject:
        return {"type": "RUN_FINISHED", **self._about, "outcome": {"type": outcome, **fields}}

    def _seen(self, view: shown.View, value: Any) -> Any:
        return value if self._caller.token is None else view(value)


def _interrupt(id: str, open: OpenCall) -> JsonObject:
    interrupt = {
        "id": id,
        "reason": "tool_call",
        "message": f"Approve the call of {open.call.name}?",
        "toolCallId": id,
        "responseSchema": _DECISION,
        "metadata": {"call": open.call.call},
    }
    return interrupt | ({} if open.expires_ms is None else {"expiresAt": moment(open.expires_ms)})


def _frames(events: Iterable[JsonObject]) -> bytes:
    return b"".join(map(sse.data, events))
