"""Gives the agent what is new in a run's input. Each part is safe to repeat."""

import base64
from contextlib import suppress
from typing import Any, Final

from wakeline_api.access.caller import Caller
from wakeline_api.access.rights import require_may_post, require_may_send
from wakeline_api.ag_ui.run_input import FROM_STORE, Resume, RunAgentInput, ThreadMessage, call_id
from wakeline_api.service import delivering
from wakeline_infra.control import answers
from wakeline_infra.control.post import Delivery, id_conflict
from wakeline_infra.control.sending import compose
from wakeline_infra.control.standing import Standing
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.history import History
from wakeline_schemas.errors import Conflict, Invalid
from wakeline_schemas.requests import Approval, CallResult, NewMessage, convert_request
from wakeline_schemas.state import OpenCall

_MOST_MESSAGES: Final = 100


def open_calls(standing: Standing) -> dict[str, OpenCall]:
    """By the ids that the front end knows."""
    return {call_id(iteration_of(standing), id): call for id, call in standing.calls().items()}


def iteration_of(standing: Standing) -> int:
    turn = standing.head.control.turn
    return turn.iteration.seq if turn and turn.iteration else 0


class Intake:
    def __init__(self, platform: Platform, history: History, caller: Caller) -> None:
        self._platform = platform
        self._history = history
        self._caller = caller

    async def take(self, run: RunAgentInput) -> None:
        if len(unanswered := run.unanswered()) > _MOST_MESSAGES:
            detail = f"A run may bring {_MOST_MESSAGES} messages of the user's."
            raise Invalid("invalid_request", detail)
        # Answers come first, because a message would cancel the approvals.
        calls = open_calls(await Standing.load(self._platform.store, self._history.key))
        for entry in run.resume or []:
            if (call := calls.get(entry.interrupt_id)) and call.stage == "approval":
                await self._decide(call.call.call, entry)
        for message in run.messages:
            if (call := calls.get(message.tool_call_id or "")) and call.stage == "result":
                del calls[message.tool_call_id or ""]
                await self._post(call.call.call, message)
        for message in unanswered:
            await self._send(message, is_last=message is unanswered[-1])

    async def _decide(self, call: str, entry: Resume) -> None:
        if entry.status == "resolved":
            self._caller.require_key("decide a call")
            approval = convert_request(entry.payload, Approval)
        elif self._caller.token is None:
            approval = Approval(approved=False)
        else:
            return  # a client must name every interrupt before it may run again
        with suppress(Conflict):  # the run shows how it was decided
            async with delivering(self._platform):
                await answers.approve(self._platform, self._history, call, approval)

    async def _post(self, call: str, message: ThreadMessage) -> None:
        self._caller.require_scope("tools")
        result = CallResult(
            content=message.error or message.content or "", is_error=bool(message.error)
        )
        with suppress(Conflict):
            await require_may_post(self._caller, self._platform, self._history, call)
            async with delivering(self._platform):
                await answers.post_result(self._platform, self._history, call, result)

    async def _send(self, message: ThreadMessage, is_last: bool) -> None:
        platform, key, id = self._platform, self._history.key, message.stored_id
        if message.metadata == FROM_STORE:
            return
        # Only the last can conflict, or else one edit would refuse every later run.
        if not is_last and await platform.receipts.fingerprint_of(key, id) is not None:
            return
        self._caller.require_scope("send")
        content = message.content
        if isinstance(content, list):
            content = [await self._part(part) for part in content]
        new = convert_request({"content": content}, NewMessage)
        letter = await compose(platform, self._history, id, new)
        await require_may_send(self._caller, self._history, id, letter)
        async with delivering(platform):
            if await platform.post.deliver(key, [letter]) == [Delivery.CONFLICT]:
                raise id_conflict(id)

    async def _part(self, part: Any) -> dict[str, Any]:
        match part:
            case {"type": "text", "text": text}:
                return {"type": "text", "text": text}
            case {"source": {"type": "data", "value": str(encoded), "mimeType": media_type}} | {
                "type": "binary",
                "data": str(encoded),
                "mimeType": media_type,
            }:
                with suppress(ValueError):
                    data = base64.b64decode(encoded, validate=True)
                    blob = await self._platform.blobs.put(self._history.key, data)
                    return {"type": "file", "blob": blob, "media_type": media_type}
        raise Invalid("unreadable_part", "A part must be text, or a file's data in Base64.")
