"""What a browser token is shown: the conversation.

Each table names what passes, so a type or a field that is added elsewhere stays hidden until it is
added here. A field that the API promises is emptied instead, so that answers keep their shape.
"""

from collections.abc import Callable
from typing import Any, Final

from wakeline_schemas.values import JsonObject

View = Callable[[Any], Any]


def as_it_is(value: Any) -> Any:
    return value


def _only(names: str = "", **changed: View) -> View:
    views = dict.fromkeys(names.split(), as_it_is) | changed

    def view(value: JsonObject | None) -> JsonObject | None:
        if value is None:
            return None
        return {name: views[name](field) for name, field in value.items() if name in views}

    return view


def _always(value: object) -> View:
    return lambda given: None if given is None else value


def _each(view: View) -> View:
    return lambda values: [view(value) for value in values]


def _page(view: View) -> View:
    return _only("next seq", items=_each(view))


_NO_TEXT, _NO_FIELDS, _NULL = _always(""), _always({}), _always(None)

# A provider's error may quote the prompt.
failure: Final = _only("code", message=_always("The reason is not shown to a browser token."))
_report: Final = _only(
    "project commit files_changed file_count build", build_output=_NO_TEXT, credits=_always(0)
)

_PLACE: Final = "type seq id parent at agent"


def _event(names: str = "", **changed: View) -> View:
    return _only(f"{_PLACE} {names}", **changed)


_EVENTS: Final[dict[str, View]] = {
    "UserMessage": _event("message_id content mode position blob"),
    # What another agent, a schedule or a backend says is meant for the model.
    "ExternalAgentNotification": _event(
        "message_id sender mode position kind status", content=_NO_TEXT, report=_report
    ),
    "AgentStart": _event(opening=_NO_FIELDS, revision=_NO_TEXT, deployed_ms=_always(0)),
    "AgentDone": _event("status text message_ids structured", error=failure, usage=_NO_FIELDS),
    "AgentWaiting": _event("waiting_for message_ids", error=failure),
    "AgentStopped": _event("position by compaction"),
    "IterationStart": _event(prompt=_NO_TEXT, weight=_always(0)),
    "IterationEnd": _event("finish", usage=_NO_FIELDS),
    "Thinking": _event("text"),
    "Content": _event("text"),
    "ToolCall": _event("call name arguments unparsed"),
    "ModelCallFailed": _event("retry_in", error=failure),
    "ToolParametersValidated": _event("call"),
    "ToolApprovalRequired": _event("call expires_in", key=_NO_TEXT),
    "ToolApprovalDecided": _event("call approved", reason=_NULL, by=_NULL),
    "ToolExecutionStart": _event("call", key=_NO_TEXT),
    "ToolResultAwaited": _event("call expires_in"),
    "ToolExecutionEnd": _event("call outcome", content=_NO_TEXT, blob=_NULL),
    "Revert": _event("to"),
    "FilesCommitted": _event("commit"),
    "BuildFinished": _event("commit status", output=_NO_TEXT),
    "PartialOpened": _only("type id", event=_only("type text call name arguments")),
    "PartialDelta": _only("type id field append"),
    "PartialDiscarded": _only("type id"),
}
_hidden: Final = _event(type=_always("Hidden"))  # it keeps its place, so that `seq` has no gaps

_ITEMS: Final[dict[str, View]] = {
    "user": _only("role seq at message_id content blob"),
    "notification": _only(
        "role seq at message_id sender kind status", content=_NO_TEXT, blob=_NULL, report=_report
    ),
    "assistant": _only(
        "role seq at thinking content",
        calls=_each(_only("call name arguments outcome", content=_NO_TEXT, blob=_NULL)),
    ),
    "failure": _only("role seq at", error=failure),
}


def event(value: JsonObject) -> Any:
    """A stored event, or a frame of a partial."""
    return _EVENTS.get(value["type"], _hidden)(value)


def _items(items: list[JsonObject]) -> list[Any]:
    return [_ITEMS[item["role"]](item) for item in items if item["role"] in _ITEMS]


events: Final = _page(event)
transcript: Final = _only("next seq", items=_items)
calls: Final = _page(_only("id agent name arguments waiting_for since expires_at"))
message: Final = _only(
    "id state", result=_only("status text output", error=failure, usage=_NO_FIELDS)
)
agent: Final = _only(
    "id type status waiting_for seq created_at updated_at",
    last_error=failure,
    **dict.fromkeys(["metadata", "budget", "usage"], _NO_FIELDS),
    **dict.fromkeys(["owner", "model", "parent", "forked_from", "workspace", "project"], _NULL),
)
server_problem: Final = _only("type title status code", detail=_always("Try again later."))
