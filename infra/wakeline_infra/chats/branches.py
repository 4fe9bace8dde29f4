"""Where a line of history and a git branch meet."""

import hashlib
import re
from contextlib import aclosing

from msgspec.structs import replace

from wakeline_infra.sandbox.port import Branch
from wakeline_infra.trajectory.history import History
from wakeline_schemas import events as ev
from wakeline_schemas.agents import Checkout, Workplace


def branch_of(project: Checkout) -> Branch:
    return Branch(project.repository, project.branch, project.template, project.start)


async def commit_at(history: History, seq: int) -> str | None:
    """None: the first. Each turn begins by noting its commit, so this reads back one at most."""
    async with aclosing(history.line_back(seq)) as found:
        async for stretch in found:
            for event in reversed(stretch.events):
                if isinstance(event, ev.FilesCommitted):
                    return event.commit
    return None


async def commit_before(history: History, seq: int) -> str | None:
    """What a revert to `seq` restores. A push made before the next message is no work to undo."""
    asked = False
    async with aclosing(history.events(seq, await history.log.last_seq())) as later:
        async for placed in later:
            match placed.event:
                case ev.FilesCommitted(commit) if asked:
                    return commit
                case ev.UserMessage() | ev.ExternalAgentNotification(kind="request" | "outside"):
                    asked = True
                case ev.ConfigChanged() | ev.PromptCompactionStart() | ev.PromptCompactionEnd():
                    continue
                case _:  # anything else, such as a subagent's notice, may come after work
                    break
    return await commit_at(history, seq)


async def workplace_of_fork(source: History, at: int, fork: str) -> Workplace | None:
    if (place := source.record.workplace) is None:
        return None
    if (project := place.project) is not None:
        if isinstance(point := (await source.event(at)).event, ev.Revert):
            start = await commit_before(source, point.to)
        else:
            start = await commit_at(source, at)
        project = replace(project, branch=_branch_name(fork), start=start)
    return Workplace(place.workspace, project)


def _branch_name(fork: str) -> str:
    """An id may hold what git refuses, and two that differ in case are one file on some disks."""
    if (name := re.sub(r"[^a-z0-9_-]", "-", fork.lower())) != fork:
        name += f".{hashlib.sha256(fork.encode()).hexdigest()[:12]}"
    return f"forks/{name}"
