"""The grammar of a trajectory, and the control state that it folds into.

A trajectory is in one of four places, and each event is legal in only some of them:

    idle      --AgentStart-->      boundary  --AgentDone-->  idle
    boundary  --IterationStart-->  replying  --ToolCall-->   calling
    replying, calling  --IterationEnd, once every call has its result-->  boundary

Messages, summaries and a new opening come in only when idle or at a boundary, and a revert only
when idle. A call goes from called to validated, perhaps through an approval, to started, and
perhaps on to wait for a result. Its one result may end it at any of these. What concerns other
agents, schedules and projects is legal anywhere, and is folded in `ledger`, `schedules` and `work`.

The loop folds each event before it stores it, and every reader folds it again, so one grammar
checks both.
"""

from collections.abc import Callable
from typing import Any, Final, Literal

from wakeline_schemas import events as ev
from wakeline_schemas.commits import AnyEvent, Commit, Unknown
from wakeline_schemas.errors import Damaged
from wakeline_schemas.projections import ledger, schedules, work
from wakeline_schemas.state import Control, Iteration, OpenCall, Stage, Turn
from wakeline_schemas.values import NO_USAGE, TOO_LONG, Usage

Status = Literal["idle", "running", "waiting", "stopped"]

_RANDOM_ID_CHARACTERS: Final = 20  # hosted providers' ids are longer; a shorter one may be counted
_REMEMBERED_IDS: Final = 64


class _Illegal(Exception):
    pass


def apply(control: Control, event: AnyEvent, at_ms: int) -> None:
    """Fold `event` into `control`. Raises `Damaged` if it cannot come next."""
    control.seq += 1
    try:
        _RULES.get(type(event), _foreign)(control, event, at_ms)
    except _Illegal as reason:
        raise Damaged(f"{type(event).__name__} {reason}") from None


def apply_commit(control: Control, commit: Commit) -> None:
    for event in commit.events:
        apply(control, event, commit.at_ms)
    close_commit(control, commit)


def close_commit(control: Control, commit: Commit) -> None:
    """Fold what a commit holds beside its events."""
    control.inbox = commit.inbox or control.inbox
    if commit.bill is not None:
        control.unbilled = {}


def waiting_for(control: Control) -> ev.WaitingFor | None:
    if control.turn is not None:
        return control.turn.waiting_for
    return "budget" if control.ledger.starved else None


def open_calls(control: Control) -> dict[str, OpenCall]:
    turn = control.turn
    return {} if turn is None or turn.iteration is None else turn.iteration.calls


# Places.


def _between_iterations(control: Control) -> None:
    if control.turn is not None and control.turn.iteration is not None:
        raise _Illegal("inside an iteration")


def _in_turn(control: Control) -> Turn:
    if control.turn is None:
        raise _Illegal("outside a turn")
    return control.turn


def _at_boundary(control: Control) -> Turn:
    _between_iterations(control)
    return _in_turn(control)


def _in_iteration(control: Control) -> tuple[Turn, Iteration]:
    if (turn := control.turn) is None or turn.iteration is None:
        raise _Illegal("outside an iteration")
    return turn, turn.iteration


def _call_at(control: Control, call: str, *stages: Stage) -> OpenCall:
    if (found := _in_iteration(control)[1].calls.get(call)) is None:
        raise _Illegal(f"for {call}, which is not an open call")
    if stages and found.stage not in stages:
        raise _Illegal(f"for {call}, whose stage is {found.stage}")
    return found


def _foreign(control: Control, event: AnyEvent | Unknown, at_ms: int) -> None:
    if isinstance(event, Unknown):
        raise _Illegal(f"event {event.fields.get('type')}, from a newer version of Wakeline")
    raise _Illegal("in a trajectory")


# Turns.


def _admitted(control: Control, event: ev.Admitted, at_ms: int) -> None:
    _between_iterations(control)
    ledger.admitted(control.ledger, event, opens_turn=not control.message_ids)
    control.message_ids.append(event.message_id)
    if control.stopped_at is not None and event.position > control.stopped_at:
        control.stopped_at = None
    # If the turn still has to wait, it says so again, for this message's sender.
    if isinstance(event, ev.UserMessage) and control.turn and control.turn.waiting_for == "budget":
        control.turn.waiting_for = None
    if isinstance(event, ev.UserMessage) or event.shown:
        control.owes_reply = True
        control.has_excerpts |= event.blob is not None
        if event.output_schema is not None:
            control.output_schema = event.output_schema


def _agent_start(control: Control, event: ev.AgentStart, at_ms: int) -> None:
    if control.turn is not None or not control.message_ids:
        raise _Illegal("inside a turn, or with no message to answer")
    control.turn, control.opening, control.patched = Turn(), event.opening, False
    control.revision, control.deployed_ms = event.revision, event.deployed_ms


def _agent_waiting(control: Control, event: ev.AgentWaiting, at_ms: int) -> None:
    _in_turn(control).waiting_for = event.waiting_for
    control.last_error = event.error or control.last_error


def _agent_stopped(control: Control, event: ev.AgentStopped, at_ms: int) -> None:
    _between_iterations(control)
    control.stopped_at, control.compaction = event.position, None
    ledger.stopped(control.ledger)


def _agent_done(control: Control, event: ev.AgentDone, at_ms: int) -> None:
    _at_boundary(control)
    if event.message_ids != control.message_ids:
        raise _Illegal("for other messages than the turn admitted")
    control.turn, control.message_ids, control.last_error = None, [], event.error
    control.owes_reply, control.output_schema = False, None
    work.turn_ended(control)


# Iterations.


def _iteration_start(control: Control, event: ev.IterationStart, at_ms: int) -> None:
    turn = _at_boundary(control)
    if control.stopped_at is not None:
        raise _Illegal("while the agent is stopped")
    turn.iteration = Iteration(control.seq)
    turn.text, turn.retry_at_ms, turn.waiting_for, turn.superseded = "", 0, None, False
    control.request_weight, control.request_tokens = event.weight, 0


def _thinking(control: Control, event: ev.Thinking, at_ms: int) -> None:
    _in_iteration(control)


def _content(control: Control, event: ev.Content, at_ms: int) -> None:
    _in_iteration(control)[0].text += event.text


def _model_call_failed(control: Control, event: ev.ModelCallFailed, at_ms: int) -> None:
    turn = _in_turn(control)
    if turn.iteration is not None and turn.iteration.called:
        raise _Illegal("after the reply")
    control.last_error, turn.waiting_for = event.error, None
    if not turn.failures:
        turn.failing_since_ms = at_ms
    turn.failures += 1
    turn.too_long = event.error.code == TOO_LONG
    turn.too_longs += turn.too_long
    if event.retry_in is None:
        turn.fatal = event.error
    else:
        turn.retry_at_ms = _later(at_ms, event.retry_in)
    if event.switches:
        turn.on_fallback = not turn.on_fallback
        turn.other_rests_until_ms = _later(at_ms, event.rests)


def _output_rejected(control: Control, event: ev.OutputRejected, at_ms: int) -> None:
    _at_boundary(control).repairs += 1
    control.owes_reply = True


def _taken_over(control: Control, event: ev.RunTakenOver, at_ms: int) -> None:
    turn, iteration = _in_iteration(control)
    iteration.taken_over = True
    turn.takeovers += 1


def _iteration_end(control: Control, event: ev.IterationEnd, at_ms: int) -> None:
    turn, iteration = _in_iteration(control)
    if iteration.calls:
        raise _Illegal("while a call has no result")
    turn.iteration = None
    _spend(control, event.usage)
    _owe(control, event.usage, at_ms)
    if event.finish == "interrupted":
        return
    turn.iterations += 1
    turn.finish, turn.failures, turn.too_long, turn.too_longs = event.finish, 0, False, 0
    control.owes_reply, control.last_error = iteration.called > 0, None
    control.request_tokens = event.usage.tokens - event.usage.output
    # A tool that kills its worker ends as unknown, and is called again: that is not progress.
    if not iteration.taken_over:
        turn.takeovers = 0


def _spend(control: Control, usage: Usage) -> None:
    if usage != NO_USAGE:
        control.usage += usage
        if control.turn is not None:
            control.turn.usage += usage


def _owe(control: Control, usage: Usage, at_ms: int) -> None:
    """Only for the agent's own requests: a summarizer bills its own."""
    if usage != NO_USAGE:
        if not control.unbilled:
            control.unbilled_since_ms = at_ms
        owed = control.unbilled.get(setup := control.opening.setup or "")
        control.unbilled[setup] = usage if owed is None else owed + usage


def _later(at_ms: int, seconds: float) -> int:
    return at_ms + round(seconds * 1000)


# Calls.


def _tool_call(control: Control, event: ev.ToolCall, at_ms: int) -> None:
    iteration = _in_iteration(control)[1]
    if event.call in iteration.calls:
        raise _Illegal(f"that repeats the id {event.call}")
    iteration.calls[event.call] = OpenCall(event)
    iteration.called += 1
    if event.usage is not None:
        iteration.usage = event.usage


def _validated(control: Control, event: ev.ToolParametersValidated, at_ms: int) -> None:
    _call_at(control, event.call, "called").stage = "validated"


def _approval_required(control: Control, event: ev.ToolApprovalRequired, at_ms: int) -> None:
    call = _call_at(control, event.call, "validated")
    call.key = event.key
    _wait(control, call, "approval", at_ms, event.expires_in)


def _approval_decided(control: Control, event: ev.ToolApprovalDecided, at_ms: int) -> None:
    call = _call_at(control, event.call, "approval")
    if event.approved:
        call.stage, call.expires_ms = "cleared", None
        _in_turn(control).waiting_for = None


def _started(control: Control, event: ev.ToolExecutionStart, at_ms: int) -> None:
    call = _call_at(control, event.call, "validated", "cleared")
    call.stage, call.key = "started", event.key


def _result_awaited(control: Control, event: ev.ToolResultAwaited, at_ms: int) -> None:
    _wait(control, _call_at(control, event.call, "started"), "result", at_ms, event.expires_in)


def _wait(
    control: Control, call: OpenCall, stage: Stage, at_ms: int, expires_in: float | None
) -> None:
    _remember(control, call.call.call)
    call.stage, call.since_ms = stage, at_ms
    call.expires_ms = None if expires_in is None else _later(at_ms, expires_in)


def _remember(control: Control, id: str) -> None:
    """An answer to this call may come at any time, so no later call may have its id."""
    if len(id) < _RANDOM_ID_CHARACTERS and id not in control.waited:
        control.waited = [*control.waited, id][-_REMEMBERED_IDS:]


def _ended(control: Control, event: ev.ToolExecutionEnd, at_ms: int) -> None:
    if event.outcome in ("ok", "unknown"):
        _call_at(control, event.call, "started", "result")
    else:
        _call_at(control, event.call)
    turn, iteration = _in_iteration(control)
    closed = iteration.calls.pop(event.call)
    if closed.stage == "started" and event.outcome in ("cancelled", "unknown"):
        _remember(control, event.call)  # the tool may have meant to post its result
    turn.superseded |= closed.stage == "approval" and event.outcome == "cancelled"
    if not iteration.calls:
        turn.waiting_for = None
    control.has_excerpts |= event.blob is not None


# History.


def _config_changed(control: Control, event: ev.ConfigChanged, at_ms: int) -> None:
    if event.changes is not None:
        control.changes, control.patched = event.changes.over(control.changes), True
        # Whoever changes the model wants it tried now.
        if event.changes.model is not None and (turn := control.turn) is not None:
            turn.retry_at_ms, turn.on_fallback, turn.too_long = 0, False, False
            turn.other_rests_until_ms = 0
    if event.opening is not None:
        _between_iterations(control)
        control.opening, control.patched = event.opening, False


def _forked(control: Control, event: ev.ThreadForkConfig, at_ms: int) -> None:
    if control.seq != 1:
        raise _Illegal("after the start of a log")
    control.seq, control.has_excerpts = event.source_seq + 1, event.has_excerpts


def _reverted(control: Control, event: ev.Revert, at_ms: int) -> None:
    if control.turn is not None or control.message_ids or event.to >= control.seq:
        raise _Illegal("inside a turn, or to the future")
    control.compaction, control.request_weight, control.request_tokens = None, 0, 0
    ledger.reverted(control.ledger, event.to)
    schedules.reverted(control.schedules, event.to)


def _compaction_start(control: Control, event: ev.PromptCompactionStart, at_ms: int) -> None:
    _between_iterations(control)
    if control.compaction is not None:
        raise _Illegal("while another is pending")
    control.compaction = control.seq


def _compaction_end(control: Control, event: ev.PromptCompactionEnd, at_ms: int) -> None:
    _between_iterations(control)
    if event.start != control.compaction or not event.summary.strip():
        raise _Illegal("that is stale or empty")
    control.compaction, control.request_weight, control.request_tokens = None, 0, 0
    _spend(control, event.usage)
    if control.turn is not None:
        control.turn.too_long, control.turn.compaction_failures = False, 0


def _compaction_failed(control: Control, event: ev.PromptCompactionFailed, at_ms: int) -> None:
    _spend(control, event.usage)
    if event.start == control.compaction:
        control.compaction = None
        if control.turn is not None:
            control.turn.compaction_failures += 1


_RULES: Final[dict[type, Callable[[Control, Any, int], None]]] = {
    ev.UserMessage: _admitted,
    ev.ExternalAgentNotification: _admitted,
    ev.AgentStart: _agent_start,
    ev.AgentWaiting: _agent_waiting,
    ev.AgentStopped: _agent_stopped,
    ev.AgentDone: _agent_done,
    ev.IterationStart: _iteration_start,
    ev.Thinking: _thinking,
    ev.Content: _content,
    ev.ModelCallFailed: _model_call_failed,
    ev.OutputRejected: _output_rejected,
    ev.RunTakenOver: _taken_over,
    ev.IterationEnd: _iteration_end,
    ev.ToolCall: _tool_call,
    ev.ToolParametersValidated: _validated,
    ev.ToolApprovalRequired: _approval_required,
    ev.ToolApprovalDecided: _approval_decided,
    ev.ToolExecutionStart: _started,
    ev.ToolResultAwaited: _result_awaited,
    ev.ToolExecutionEnd: _ended,
    ev.ConfigChanged: _config_changed,
    ev.ThreadForkConfig: _forked,
    ev.Revert: _reverted,
    ev.PromptCompactionStart: _compaction_start,
    ev.PromptCompactionEnd: _compaction_end,
    ev.PromptCompactionFailed: _compaction_failed,
    **dict.fromkeys(ledger.EVENTS, ledger.apply),
    **dict.fromkeys(schedules.EVENTS, schedules.apply),
    **dict.fromkeys(work.EVENTS, work.apply),
}
