"""A builder's branch at the end of a turn, and at a revert."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import accumulate
from typing import Final, TypeVar

from wakeline_consumers.agent.attention import Interrupted
from wakeline_consumers.agent.context import Context
from wakeline_infra.chats.branches import branch_of, commit_before
from wakeline_infra.sandbox.port import Branch, Changed
from wakeline_schemas import events as ev
from wakeline_schemas.errors import Refused, Unavailable
from wakeline_schemas.projections.work import spent
from wakeline_schemas.state import Work
from wakeline_schemas.values import Report

log = logging.getLogger(__name__)

T = TypeVar("T")

_STOP_WAITS_S: Final = 5.0
# A report is read by the chat agent, whose model may be small.
_OUTPUT_CHARACTERS: Final = 2000
_PATHS_CHARACTERS: Final = 4000


async def take_stock(context: Context, builds: bool) -> Report:
    """With `builds` it commits, waits out an outage, and may raise `Interrupted`."""
    control, project = context.control, context.record.project
    assert project is not None
    if (work := control.work) is None or work.since is None:  # the turn never reached its files
        commit = work.commit if work else project.start or ""
        return Report(project.id, commit, [], 0, "not_run", "", 0.0)
    branch, changed = branch_of(project), None
    if builds:
        await context.journal.commit()  # the reply is shown, and kept, while the build runs
        context.seat.busy()
        changed = await _ask(context, _changed, context, branch, work)
        await _build(context, branch, work, is_at_head=changed is not None)
        if changed is not None and changed.commit != work.commit:  # it moved before the build
            changed = await _ask(context, _changed, context, branch, work)
    else:
        with suppress(Refused, Unavailable, TimeoutError):
            async with asyncio.timeout(_STOP_WAITS_S):
                changed = await _changed(context, branch, work)
    if control.turn is None and work.since is not None:
        # A held answer ends with no AgentDone, so this is what marks its work as reported.
        context.journal.append(ev.FilesCommitted(work.commit))
    built = await _last_build(context, work)
    return Report(
        project=project.id,
        commit=work.commit,
        files_changed=[] if changed is None else _first(changed.paths),
        file_count=None if changed is None else changed.file_count,
        build="not_run" if built is None else built.status,
        build_output=built.output[-_OUTPUT_CHARACTERS:]
        if built and built.status != "passed"
        else "",
        credits=round(spent(control) - work.spent_before, 9),
    )


async def restore_files(context: Context, position: int, to: int) -> list[ev.Event]:
    """Before the revert is stored, so that a crash in between does both again."""
    platform, project = context.platform, context.record.project
    if project is None or not context.record.has_own_branch or platform.settings.chats is None:
        return []
    await context.journal.commit()
    context.seat.busy()
    commit, key = await commit_before(context.agent.history, to), f"{context.agent.key}/{position}"
    restore = platform.patience.call(platform.sandboxes.restore, branch_of(project), commit, key)
    try:
        head = await context.attention.unless(lambda: context.inbox.sealed, restore)
    except Interrupted:  # the project is being erased
        return []
    except Refused as error:  # asking again would get the same, and hold up all that follows
        log.warning("The revert of %s left its files as they were. %s", context.agent.key, error)
        return []
    return [ev.FilesCommitted(head)]


async def _ask(context: Context, call: Callable[..., Awaitable[T]], *arguments: object) -> T | None:
    """Of the sandbox service, through an outage. None: it refused."""
    try:
        patient = context.platform.patience.call(call, *arguments)
        return await context.attention.unless(context.inbox.interrupts, patient)
    except (Refused, Unavailable) as error:
        log.warning("The work of %s was not measured in full. %s", context.agent.key, error)
        return None


async def _changed(context: Context, branch: Branch, work: Work) -> Changed:
    assert work.since is not None
    if context.platform.settings.chats is None:
        raise Refused("chats_not_configured", "")
    changed = await context.platform.sandboxes.changed(branch, work.since)
    _note(context, work, changed.commit)
    return changed


def _note(context: Context, work: Work, head: str) -> None:
    if head != work.commit:  # a call that was cut short, a subagent or a user made it
        context.journal.append(ev.FilesCommitted(head))


def _first(paths: list[str]) -> list[str]:
    return paths[: sum(end <= _PATHS_CHARACTERS for end in accumulate(map(len, paths)))]


async def _build(context: Context, branch: Branch, work: Work, is_at_head: bool) -> None:
    """A commit that passed is not built again. One that did not may have met a passing fault."""
    last = await _last_build(context, work)
    if context.platform.settings.chats is None or (is_at_head and last and last.status == "passed"):
        return
    if (built := await _ask(context, context.platform.sandboxes.build, branch)) is not None:
        _note(context, work, built.commit)
        context.journal.append(ev.BuildFinished(built.commit, built.status, built.output))
        await context.journal.commit()


async def _last_build(context: Context, work: Work) -> ev.BuildFinished | None:
    """If it was of the commit that the branch is at."""
    if work.built != work.commit:
        return None
    built = (await context.agent.history.log.event(work.built_at)).event
    assert isinstance(built, ev.BuildFinished)
    return built
