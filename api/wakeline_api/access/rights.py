"""What a browser token may do. A route that is not listed here refuses it."""

from typing import Final, NamedTuple

from starlette.routing import compile_path

from wakeline_api.access import shown
from wakeline_api.access.caller import Caller
from wakeline_infra.control.post import Letter
from wakeline_infra.control.standing import Standing
from wakeline_infra.keys.tokens import Claims
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.history import History
from wakeline_schemas.access import Scope
from wakeline_schemas.errors import Conflict, Forbidden, NotFound
from wakeline_schemas.events import UserMessage
from wakeline_schemas.messages import FROM_AN_EVENT, RevertReceived
from wakeline_schemas.projections.control import open_calls
from wakeline_schemas.values import files_of


class Right(NamedTuple):
    scope: Scope | None
    view: shown.View | None  # of the answer, or of each frame. None: the route sees to that


_AGENT: Final = "/v1/agents/{agent}"

RIGHTS: Final = {
    ("GET", "/v1/access"): Right(None, None),
    ("GET", _AGENT): Right("read", shown.agent),
    ("GET", f"{_AGENT}/transcript"): Right("read", shown.transcript),
    ("GET", f"{_AGENT}/events"): Right("read", shown.events),
    ("GET", f"{_AGENT}/stream"): Right("read", shown.event),
    ("GET", f"{_AGENT}/calls"): Right("read", shown.calls),
    ("GET", f"{_AGENT}/messages/{{message}}"): Right("read", shown.message),
    ("GET", f"{_AGENT}/blobs/{{sha256}}"): Right("read", None),
    ("POST", f"{_AGENT}/ag-ui"): Right("read", None),
    ("POST", f"{_AGENT}/messages"): Right("send", shown.message),
    ("POST", f"{_AGENT}/blobs"): Right("send", None),
    ("POST", f"{_AGENT}/stop"): Right("stop", None),
    ("POST", f"{_AGENT}/calls/{{call}}/result"): Right("tools", None),
}

_PATTERNS: Final = [(verb, compile_path(path)[0], right) for (verb, path), right in RIGHTS.items()]


def right_to(caller: Caller, token: Claims, method: str, path: str) -> Right:
    for verb, pattern, right in _PATTERNS:
        if verb == method and (found := pattern.fullmatch(path)):
            if (agent := found.groupdict().get("agent", token.agent)) != token.agent:
                raise NotFound("agent_not_found", f"There is no agent `{agent[:200]}`.")
            if right.scope is not None:
                caller.require_scope(right.scope)
            return right
    raise Forbidden("forbidden_token", "A browser token cannot make this call.")


async def require_may_send(caller: Caller, history: History, id: str, letter: Letter) -> None:
    # The next ids of a run follow from its last, and an inbox drops what comes under a used id.
    if id.startswith(FROM_AN_EVENT):
        caller.require_key(f"give a message an id that starts with `{FROM_AN_EVENT}`")
    if caller.token is None or not isinstance(letter, tuple):
        return
    # Replacing a message stops the turn, and replacing a notice would show its text.
    for each in letter:
        if isinstance(each, RevertReceived):
            caller.require_scope("stop")
            if not await _user_message(history, each.to + 1):
                caller.require_key("replace a notice")


async def require_may_read(caller: Caller, history: History, blob: str, at: int | None) -> None:
    """Instructions, metadata and tools' output are blobs too."""
    if caller.token is None:
        return
    message = await _user_message(history, at or 0)
    if not message or blob not in (message.blob, *(f.blob for f in files_of(message.content))):
        caller.require_key("read a blob, unless `at` is the `seq` of a user's message that has it")


async def require_may_post(caller: Caller, platform: Platform, history: History, call: str) -> None:
    """An http tool's result, such as a payment's, is the backend's to give."""
    if caller.token is None:
        return
    control = (await Standing.load(platform.store, history.key)).head.control
    if (waiting := open_calls(control).get(call)) is None:
        raise Conflict("call_closed", "This call is not waiting for a result.")
    if waiting.call.name not in await client_tools(platform, history):
        caller.require_key("post the result of any but a client tool")


async def client_tools(platform: Platform, history: History) -> set[str]:
    """Not a tool that this node does not know, since in a deploy a worker may."""
    own = await platform.prompts.client_tools(history, history.record.tools)
    settings = platform.settings
    type = settings.agents.get(history.record.type)
    # The type's tool wins, should it be given the name of one of the agent's own.
    names = {tool.name for tool in own}.difference(type.tools if type else ())
    return names | {name for name, tool in settings.tools.items() if tool.kind == "client"}


async def _user_message(history: History, seq: int) -> UserMessage | None:
    if not 1 <= seq <= await history.log.last_seq():
        return None
    event = (await history.event(seq)).event
    return event if isinstance(event, UserMessage) else None
