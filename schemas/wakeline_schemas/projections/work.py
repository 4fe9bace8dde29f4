"""Folds where a builder's branch stands, and what its next final notice has to account for."""

from typing import Final

from wakeline_schemas import events as ev
from wakeline_schemas.state import Control, Work

EVENTS: Final = (ev.FilesCommitted, ev.BuildFinished)


def apply(control: Control, event: ev.FilesCommitted | ev.BuildFinished, at_ms: int) -> None:
    work = control.work = control.work or Work(event.commit)
    work.commit = event.commit
    if isinstance(event, ev.BuildFinished):
        work.built, work.built_at = event.commit, control.seq
    elif control.message_ids:  # or else a revert made the commit
        work.attached = True
        if work.since is None:
            work.since, work.spent_before = event.commit, spent(control)
    else:
        work.since = None


def turn_ended(control: Control) -> None:
    if (work := control.work) is not None:
        work.attached = False
        if not control.ledger.askers:  # an answer that waits for subagents spans turns
            work.since = None


def spent(control: Control) -> float:
    """A subagent's final notice leaves what it spent as lent. Until then, nothing is known."""
    held = sum(each.lent for each in control.ledger.awaited.values())
    return control.usage.credits + control.ledger.lent - held
