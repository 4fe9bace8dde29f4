"""Runs the checker on what is stored. It only reads, and agents may be running."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.log import INBOX, Log
from wakeline_schemas import events as ev
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Damaged, Erased
from wakeline_schemas.projections.checker import Checker
from wakeline_schemas.values import AgentKey


class Findings(NamedTuple):
    events: int
    violations: list[str]


async def check_agent(platform: Platform, key: AgentKey, record: AgentRecord) -> Findings:
    """With its side trajectories."""
    events, violations = await _check(platform, platform.history(key, record))
    async for page in platform.directory.sides(key):
        for side in page:
            found = await _check(platform, platform.history(side.key, side.record))
            events += found.events
            violations += [f"{side.key.agent}: {each}" for each in found.violations]
    return Findings(events, violations)


async def _all_commits(log: Log) -> AsyncIterator[StoredCommit]:
    """To a forward read, a hole can look like the end."""
    reached, end = log.base, await log.last_seq()
    async for stored in log.commits():
        reached = stored.last_seq
        yield stored
    if reached < end:
        raise Damaged(f"{log.name} cannot be read past {reached}, and ends at {end}.")


async def _check(platform: Platform, history: History) -> Findings:
    violations: list[str] = []
    prompt, events, base = None, 0, history.log.base
    try:
        fork_point = await history.event(base) if base else None
        checker = Checker(fork_point, await history.conversation(base))
        violations = checker.violations
        async for stored in _all_commits(history.log):
            checker.begin_commit(stored)
            for placed in stored.placed():
                checker.add_event(placed)
                events += 1
                match event := placed.event:
                    case ev.IterationStart():
                        prompt = await platform.prompts.current(
                            history, checker.conversation, prompt
                        )
                        checker.check_prompt(placed.seq, event, prompt)
                    case ev.Revert():
                        checker.conversation = await history.conversation(placed.seq)
                    case (
                        ev.ToolExecutionEnd(blob=str(blob))
                        | ev.UserMessage(blob=str(blob))
                        | ev.ExternalAgentNotification(blob=str(blob))
                    ):
                        await history.named_blob(blob)
            checker.end_commit(stored)
        async for stored in _all_commits(platform.log(history.key, INBOX)):
            checker.add_inbox_commit(stored)
        checker.end()
    except Damaged as error:
        violations.append(str(error))
    except Erased:
        if not await platform.log(history.key, INBOX).is_sealed():
            violations.append("A part of its history is blank, but it was not erased.")
    return Findings(events, violations)
