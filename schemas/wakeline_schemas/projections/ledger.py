"""Folds an agent's dealings with other agents: who is owed an answer, and who holds what.

Credits and spawns are conserved across a tree. A request lends a child some, and its final notice
gives back what is left, or the debt. What reaches a child after that notice follows on its own. So
no counter is shared, and the root bounds them all.
"""

from typing import Final

from wakeline_schemas import events as ev
from wakeline_schemas.state import Awaited, Control, Ledger, Plea
from wakeline_schemas.values import Failure, Grant

EVENTS: Final = (
    ev.AgentSpawned,
    ev.MessageSent,
    ev.StopSent,
    ev.CreditsRequested,
    ev.CreditsOwed,
    ev.CreditsSent,
    ev.CreditsAdded,
)


def apply(control: Control, event: ev.Event, at_ms: int) -> None:
    ledger = control.ledger
    match event:
        case ev.AgentSpawned():
            ledger.awaited[event.child] = Awaited(control.seq)
            ledger.children += 1
            ledger.spawns_used += 1
        case ev.MessageSent(kind="request", grant=Grant() as grant):
            awaited = ledger.awaited.setdefault(event.to, Awaited(0))
            awaited.requests, awaited.reverted = awaited.requests + 1, False
            ledger.lent += grant.credits or 0
            awaited.lent += grant.credits or 0
            ledger.spawns_used += grant.spawns or 0
        case ev.MessageSent(kind="final"):
            ledger.askers.pop(event.to, None)
            if (back := event.grant) is not None:
                ledger.borrowed -= back.credits or 0
                ledger.plea = None
                if ledger.spawns_granted is not None:
                    ledger.spawns_granted -= back.spawns or 0
        case ev.CreditsRequested():
            ledger.plea = "sent"
        case ev.CreditsOwed():
            ledger.starved[event.child] = Plea(event.debt, event.position)
        case ev.CreditsSent(back=True):
            ledger.borrowed -= event.credits or 0
        case ev.CreditsAdded(child=str()):
            ledger.lent -= event.credits or 0
            ledger.settled_to = max(ledger.settled_to, event.position)
        case ev.CreditsSent(credits=0):
            message = f"The subagent {event.to} needs credits, and this agent has none left."
            control.last_error = Failure("credit_limit", message)
        case ev.CreditsSent():
            ledger.starved.pop(event.to, None)
            ledger.lent += event.credits or 0
            if event.to in ledger.awaited:
                ledger.awaited[event.to].lent += event.credits or 0
            if not ledger.starved and control.turn is None and _lacked_credits(control):
                control.last_error = None
        case ev.CreditsAdded():
            # A refusal of a plea that a stop has withdrawn must not keep the next from being sent.
            ledger.plea = "refused" if event.credits == 0 and ledger.plea else None
            _borrow(ledger, event.credits)


def admitted(ledger: Ledger, event: ev.Admitted, opens_turn: bool) -> None:
    if isinstance(event, ev.UserMessage) or event.kind == "outside":
        ledger.spawns_granted = None
        return _begin_chain(ledger)
    if event.kind == "schedule":
        return _begin_chain(ledger)
    ledger.hops = event.hops if opens_turn else max(ledger.hops, event.hops)
    if event.kind == "request":
        ledger.askers[event.sender] = ledger.askers.get(event.sender, 0) + 1
        if event.grant is not None:
            _borrow(ledger, event.grant.credits)
            ledger.plea = None
            ledger.spawns_granted = (ledger.spawns_granted or 0) + (event.grant.spawns or 0)
    elif event.kind == "final" and event.grant is not None:
        _settle(ledger, event, event.grant)
    return None


def stopped(ledger: Ledger) -> None:
    ledger.starved, ledger.plea = {}, None


def reverted(ledger: Ledger, to: int) -> None:
    for awaited in ledger.awaited.values():
        awaited.reverted |= awaited.seq > to


def _lacked_credits(control: Control) -> bool:
    return control.last_error is not None and control.last_error.code == "credit_limit"


def _begin_chain(ledger: Ledger) -> None:
    """The limits bound what one message from outside sets off, not an agent's whole life."""
    ledger.hops = 0
    # A subagent's own schedule must not refill what its parent measured out.
    if ledger.spawns_granted is None:
        ledger.children = ledger.spawns_used = len(ledger.awaited)


def _borrow(ledger: Ledger, credits: float | None) -> None:
    ledger.metered = credits is not None
    ledger.borrowed += credits or 0


def _settle(ledger: Ledger, notice: ev.ExternalAgentNotification, back: Grant) -> None:
    if notice.position > ledger.settled_to:
        ledger.lent -= back.credits or 0
    ledger.spawns_used = max(ledger.children, ledger.spawns_used - (back.spawns or 0))
    if (awaited := ledger.awaited.get(notice.sender)) is not None:
        awaited.requests, awaited.lent = awaited.requests - notice.answers, 0.0
        if awaited.requests <= 0:
            del ledger.awaited[notice.sender]
    # A plea acts on arrival and a notice at a boundary, so this one may be from a later turn.
    if (plea := ledger.starved.get(notice.sender)) and plea.position < notice.position:
        del ledger.starved[notice.sender]
