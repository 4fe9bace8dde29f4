"""The one exception to "nothing is deleted".

A request seals the inbox, which leaves an alarm. The agent's run then stops, and tells whoever
waits for it. `finish` seals the trajectory and blanks the rest, and is repeated until it is done.
Positions and the id stay taken, so neither a paused writer nor a Kafka replay brings it back.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Final, TypeVar

from wakeline_infra.control.ties import Tied, Ties
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.log import INBOX
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.errors import Conflict, Damaged, Erased
from wakeline_schemas.messages import Received
from wakeline_schemas.values import AgentKey

T = TypeVar("T")
R = TypeVar("R")

_NAMED_FORKS: Final = 20
_AT_ONCE: Final = 32

_Generation = dict[AgentKey, Ties]


async def request_erasure(platform: Platform, roots: Sequence[AgentKey], cascade: bool) -> None:
    while True:
        generations = await _reach(platform, roots, cascade)
        if all(await _each(Ties.close, [ties for each in generations for ties in each.values()])):
            break
    # The roots go last, so that a request which dies here can be made again.
    for generation in reversed(generations):
        await _each(partial(_mark, platform), list(generation))


async def _reach(platform: Platform, roots: Sequence[AgentKey], cascade: bool) -> list[_Generation]:
    """The agents, their subagents and, with `cascade`, their forks. Each is after its source."""
    generations: list[_Generation] = []
    members, reached, forks = roots, set(roots), []
    while members:
        generations.append(generation := {key: Ties(platform, key) for key in members})
        found = []
        for children, own_forks in await _each(
            lambda member: _dependents(platform, *member), list(generation.items())
        ):
            found += children + own_forks * cascade
            forks += own_forks
        reached.update(members := [key for key in dict.fromkeys(found) if key not in reached])
    if forks and not cascade:
        named = ", ".join(f"`{fork.agent}`" for fork in list(dict.fromkeys(forks))[:_NAMED_FORKS])
        detail = f"Forks depend on this history: {named}. Erase them first, or pass `cascade=true`."
        raise Conflict("has_forks", detail)
    return generations


async def _dependents(
    platform: Platform, key: AgentKey, ties: Ties
) -> tuple[list[AgentKey], list[AgentKey]]:
    """Its subagents, and its forks."""

    async def fork_of(tied: Tied) -> AgentKey | None:
        record = await platform.directory.read(fork := AgentKey(key.tenant, tied.fork))
        if record is None and tied.recent:
            raise Conflict("has_forks", f"The fork `{tied.fork}` is being made. Try again.")
        return fork if record is not None and _depends_on(record, key) else None

    pages = platform.directory.newest(key.tenant, parent=key.agent)
    children = [child.key async for page in pages for child in page]
    tied = list(dict.fromkeys(await ties.read()))  # a fork that was asked for twice is tied twice
    return children, list(filter(None, await _each(fork_of, tied)))


async def _each(act: Callable[[T], Awaitable[R]], items: Sequence[T]) -> list[R]:
    results: list[R] = []
    for start in range(0, len(items), _AT_ONCE):
        results += await asyncio.gather(*map(act, items[start : start + _AT_ONCE]))
    return results


def _depends_on(record: AgentRecord, source: AgentKey) -> bool:
    return record.fork is not None and record.fork.source == source.agent and not record.erased


async def _take_forks_along(platform: Platform, key: AgentKey, record: AgentRecord) -> None:
    """Those that the request could not see. One that is not there yet finds its id taken."""
    directory = platform.directory
    taken = AgentRecord(record.type, None, {}, platform.sources.now_us(), erased=True)
    for tied in await Ties(platform, key).read():
        fork = AgentKey(key.tenant, tied.fork)
        if _depends_on(await directory.read(fork) or await directory.create(fork, taken), key):
            await _mark(platform, fork)


async def _mark(platform: Platform, key: AgentKey) -> None:
    await platform.post.seal(key)
    await platform.directory.erase(key)


async def finish_erasure(platform: Platform, key: AgentKey) -> None:
    """For an agent whose inbox is sealed. It is safe to repeat."""
    store, directory = platform.store, platform.directory
    if await store.mark(f"erased/{key}") or (record := await directory.read(key)) is None:
        return
    await directory.erase(key)
    await (main := platform.history(key, record).log).seal()
    # With its trajectory sealed it makes no more of these, so none is missed.
    for pages in (directory.newest(key.tenant, parent=key.agent), directory.sides(key)):
        async for page in pages:
            await _each(partial(_mark, platform), [listed.key for listed in page])
    await _take_forks_along(platform, key, record)
    async for entry in (inbox := platform.log(key, INBOX)).blank():
        # What cannot be read must be erased too. `Erased`: another run has just blanked it.
        with suppress(Damaged, Erased):
            for event in (await inbox.holding(entry.seq)).commit.events:
                if isinstance(event, Received):
                    await platform.receipts.forget(key, event)
    async for _ in main.blank():
        pass
    await platform.blobs.erase(key)
    if record.is_principal:
        await platform.knowledge.erase(key)
    await store.scrub()
    # Last, so that a sandbox service that is down holds up none of the rest.
    if record.has_own_branch and (project := record.project) is not None:
        branch = None if record.is_principal else project.branch
        await platform.sandboxes.erase(project.repository, branch)
    await store.raise_mark(f"erased/{key}", 1)
