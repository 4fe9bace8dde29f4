"""What becomes of a tool call: at first sight, at a takeover, and at a stop."""

from collections.abc import Callable
from typing import Final

from wakeline_consumers.agent.catalog import Offers
from wakeline_consumers.tools.builtin import BuiltIn
from wakeline_schemas import events as ev
from wakeline_schemas import limits
from wakeline_schemas.errors import Refused
from wakeline_schemas.messages import ApprovalReceived
from wakeline_schemas.state import Iteration, OpenCall, Turn
from wakeline_schemas.text import parse_arguments

_UNKNOWN: Final = (
    "The service was interrupted while this call ran, so its outcome is unknown: it may or may "
    "not have taken effect. Check before you repeat it."
)
_CUT_SHORT: Final = "The call was cancelled while it ran. It may have taken effect."
_NEVER_STARTED: Final = "The call was cancelled, and never started."
_SUPERSEDED: Final = "The user wrote before approving, so the call was cancelled and never started."
_NAMED_TOOLS: Final = 50
NO_RESULT: Final = "No result was posted in time, so the call's outcome is unknown."


def vetting(call: ev.ToolCall, offers: Offers) -> ev.Event:
    """A call that is not valid never runs. The model is told why."""
    if (offer := offers.get(call.name)) is None:
        known = ", ".join(list(offers)[:_NAMED_TOOLS]) or "none"
        problem: str | None = f"There is no such tool. The tools are: {known}."
    elif call.unparsed is not None:
        problem = f"The arguments were cut off, or are not a JSON object. {_fault(call.unparsed)}"
    else:
        problem = offer.tool.problem_with(call.arguments)
    if problem is None:
        return ev.ToolParametersValidated(call.call)
    return ev.ToolExecutionEnd(call.call, "invalid", f"`{call.name}` was not run. {problem}")


def _fault(arguments: str) -> str:
    try:
        parse_arguments(arguments)
    except Refused as error:
        return str(error)
    return "The reply ended before they began."


def withdrawn(call: ev.ToolCall) -> ev.Event:
    content = f"`{call.name}` was not run: the tool is no longer available."
    return ev.ToolExecutionEnd(call.call, "error", content)


def broken(call: ev.ToolCall) -> ev.ToolExecutionEnd:
    content = f"`{call.name}` failed inside the service, and did nothing."
    return ev.ToolExecutionEnd(call.call, "error", content)


def out_of_reach(call: ev.ToolCall, reason: str) -> ev.Event:
    content = f"`{call.name}` was not run, and may work later. {reason}"
    return ev.ToolExecutionEnd(call.call, "error", content)


def decided(answer: ApprovalReceived) -> list[ev.Event]:
    reason = "Nobody approved it in time." if answer.expired else answer.reason
    decision = ev.ToolApprovalDecided(answer.call, answer.approved, reason, answer.by)
    if answer.approved:
        return [decision]
    content = f"The call was denied, and did not run. {reason or ''}".strip()
    return [decision, ev.ToolExecutionEnd(answer.call, "denied", content)]


def superseded(calls: dict[str, OpenCall]) -> list[ev.Event]:
    waiting = [id for id, call in calls.items() if call.stage == "approval"]
    return [ev.ToolExecutionEnd(id, "cancelled", _SUPERSEDED) for id in waiting]


def cancellation(iteration: Iteration) -> list[ev.Event]:
    ends: list[ev.Event] = [
        ev.ToolExecutionEnd(
            id, "cancelled", _CUT_SHORT if call.stage in ("started", "result") else _NEVER_STARTED
        )
        for id, call in iteration.calls.items()
    ]
    return [*ends, ev.IterationEnd(iteration.usage, "stop" if iteration.called else "interrupted")]


def was_in_flight(iteration: Iteration) -> bool:
    """Or else its calls only wait, and any run may pick them up."""
    return not iteration.called or any(each.stage == "started" for each in iteration.calls.values())


def takeover(
    turn: Turn, iteration: Iteration, offers: Offers, is_posted: Callable[[str], bool]
) -> list[ev.Event]:
    """A call that is still started afterwards takes its posted result, or runs again."""
    events: list[ev.Event] = [ev.RunTakenOver()]
    if not iteration.called:
        return [*events, ev.IterationEnd(finish="interrupted")]
    giving_up = turn.takeovers + 1 >= limits.TAKEOVERS
    for id, open in iteration.calls.items():
        tool = offer.tool if (offer := offers.get(open.call.name)) else None
        repeatable = tool is not None and not isinstance(tool, BuiltIn) and tool.repeatable
        if open.stage == "started" and (giving_up or not repeatable) and not is_posted(open.key):
            events.append(ev.ToolExecutionEnd(id, "unknown", _UNKNOWN))
    return events
