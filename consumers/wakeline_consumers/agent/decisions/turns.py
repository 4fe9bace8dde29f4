"""When a turn ends, and who is told."""

from collections.abc import Mapping
from typing import Final

from wakeline_consumers.agent.decisions import budgets
from wakeline_schemas import events as ev
from wakeline_schemas import limits
from wakeline_schemas.projections.control import open_calls
from wakeline_schemas.state import Control, Turn
from wakeline_schemas.values import NO_USAGE, Failure, Report, TurnStatus

_UNFINISHED: Final[Mapping[ev.Finish, Failure]] = {
    "length": Failure("output_cut_off", "The reply reached the model's output limit."),
    "refusal": Failure("model_refused", "The model refused to answer."),
}
STOPPED: Final = Failure("stopped", "The agent was stopped.")
SUPERSEDED: Final = Failure("superseded", "A message for another turn cancelled an approval.")
REVERTED: Final = Failure("reverted", "The turn was reverted.")


def fatal(turn: Turn) -> Failure | None:
    """Why the turn cannot go on, whatever comes in."""
    if turn.takeovers >= limits.TAKEOVERS:
        message = f"{turn.takeovers} runs in a row died in this turn without making progress."
        return Failure("too_many_takeovers", message)
    return turn.fatal


def unfinished(turn: Turn) -> Failure | None:
    return _UNFINISHED.get(turn.finish)


def answers_without_a_reply(control: Control) -> bool:
    """The notice that a held answer waited for was hidden, so the model has said nothing new."""
    ledger, turn = control.ledger, control.turn
    return turn is not None and not turn.iterations and bool(ledger.askers) and not ledger.awaited


def status_of(error: Failure | None) -> TurnStatus:
    if error is None:
        return "completed"
    return "cancelled" if error in (STOPPED, REVERTED, SUPERSEDED) else "failed"


def ending(
    control: Control,
    parent: str | None,
    error: Failure | None,
    held_answer: str = "",
    report: Report | None = None,
) -> list[ev.Event]:
    """The final notices, and the AgentDone if a turn is open."""
    status, turn = status_of(error), control.turn
    text, usage = ("", NO_USAGE) if turn is None else (turn.text, turn.usage)
    events = _final_notices(control, parent, text or held_answer, error, report)
    if turn is not None:
        structured = error is None and control.output_schema is not None
        ids = list(control.message_ids)
        events.append(ev.AgentDone(status, text, error, usage, ids, structured))
    return events


def _final_notices(
    control: Control, parent: str | None, text: str, error: Failure | None, report: Report | None
) -> list[ev.Event]:
    ledger, status = control.ledger, status_of(error)
    # Work that was passed on to children is not finished. Only children hold an answer up, and
    # they form no cycle, so two agents that ask each other cannot wait for each other.
    if status == "completed" and ledger.awaited:
        return []
    recipients = dict(ledger.askers)
    # The parent hears of every turn in which the model worked, whoever asked for it.
    if (
        parent is not None
        and control.turn is not None
        and (control.turn.iterations or status == "failed")
    ):
        recipients.setdefault(parent, 0)
    reason = "" if error is None else f"{error.message} ({error.code})"
    content = "\n\n".join(filter(str.strip, (reason, text))) or "It ended without a reply."
    return [
        ev.MessageSent(
            to=to,
            kind="final",
            content=None if index else content,
            hops=ledger.hops + 1,
            status=status,
            grant=budgets.given_back(control) if to == parent else None,
            answers=answers,
            report=report,
        )
        for index, (to, answers) in enumerate(recipients.items())
    ]


def progress(control: Control, parent: str | None, content: str) -> list[ev.Event]:
    recipients = dict.fromkeys(filter(None, [parent, *control.ledger.askers]))
    hops = control.ledger.hops + 1
    return [
        ev.MessageSent(to, "progress", None if index else content, hops)
        for index, to in enumerate(recipients)
    ]


def fires_schedules(control: Control) -> bool:
    """Only where a message could be admitted, so that occurrences collapse and never pile up."""
    if control.stopped_at is not None:
        return False
    return (turn := control.turn) is None or (turn.iteration is None and turn.waiting_for is None)


def next_timer_ms(control: Control, backs_off: bool) -> int | None:
    """When an agent that has nothing to do now will have, with no message."""
    times = [call.expires_ms for call in open_calls(control).values()]
    if control.turn is not None and backs_off:
        times.append(control.turn.retry_at_ms)
    if fires_schedules(control):
        times += [schedule.due_ms for schedule in control.schedules.values()]
    return min(filter(None, times), default=None)
