"""Delivers what outside producers write to the inbox topic.

A batch counts as read only when each record is in an inbox or on the dead-letter topic. A server
that is down is waited for, and a record that comes again is recognised by its id.
"""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from wakeline_infra import metrics
from wakeline_infra.bus.port import Record
from wakeline_infra.control.post import Delivery, Letter, id_conflict
from wakeline_infra.control.sending import compose
from wakeline_infra.control.types import require_spawnable
from wakeline_infra.platform import Platform
from wakeline_schemas import limits
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.errors import Damaged, Erased, NotFound, Refused
from wakeline_schemas.records import read_record
from wakeline_schemas.requests import InboxRecord
from wakeline_schemas.values import AgentKey

log = logging.getLogger(__name__)

_AGENTS_AT_ONCE: Final = 64


class _Mail(NamedTuple):
    record: Record
    body: InboxRecord


class Ingest:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._slots = asyncio.Semaphore(_AGENTS_AT_ONCE)

    async def handle(self, records: Sequence[Record]) -> None:
        by_agent: dict[AgentKey, list[_Mail]] = {}
        async with asyncio.TaskGroup() as tasks:
            for record in records:
                try:
                    key, body = read_record(record.key, record.value)
                except Refused as error:
                    tasks.create_task(self._bury(record, error))
                else:
                    by_agent.setdefault(key, []).append(_Mail(record, body))
            for key, letters in by_agent.items():
                tasks.create_task(self._deliver_to(key, letters))

    async def _deliver_to(self, key: AgentKey, mail: list[_Mail]) -> None:
        async with self._slots:
            for commit in _commits(mail):
                await self._deliver(key, commit)

    async def _deliver(self, key: AgentKey, mail: list[_Mail]) -> None:
        platform = self._platform
        accepted: list[tuple[Record, str]] = []
        letters: list[Letter] = []
        for record, body in mail:
            id = body.id or f"kafka-{record.origin}"
            try:
                history = platform.history(key, await self._recipient(key, body))
                letters.append(await compose(platform, history, id, body, body.sender))
            except (Refused, Damaged) as error:
                await self._bury(record, error)
            else:
                accepted.append((record, id))
        if not letters:
            return
        try:
            deliveries = await platform.patience.call(platform.post.deliver, key, letters)
        except (Erased, Damaged) as error:  # one agent's damaged inbox must not block a partition
            for record, _ in accepted:
                await self._bury(record, error)
            return
        for (record, id), delivery in zip(accepted, deliveries, strict=True):
            if delivery is Delivery.CONFLICT:
                await self._bury(record, id_conflict(id))

    async def _recipient(self, key: AgentKey, body: InboxRecord) -> AgentRecord:
        if (agent := await self._platform.directory.find(key)) is not None:
            if agent.erased:
                raise Erased
            return agent
        if body.agent_type is None:
            detail = f"There is no agent `{key.agent}`, and the record has no `agent_type`."
            raise NotFound("agent_not_found", detail)
        require_spawnable(self._platform.settings, body.agent_type)
        now_us = self._platform.sources.now_us()
        new = AgentRecord(body.agent_type, body.owner, body.metadata or {}, now_us)
        return await self._platform.directory.create(key, new)

    async def _bury(self, record: Record, error: Refused | Damaged) -> None:
        if (code := getattr(error, "code", "damaged")) == "damaged":
            log.error("%s", error)
        bury = self._platform.bus.publish_dead_letter
        await self._platform.patience.call(bury, record, code, str(error))
        metrics.DEAD_LETTERS.labels(code).inc()


def _commits(mail: list[_Mail]) -> Iterator[list[_Mail]]:
    commit: list[_Mail] = []
    size_bytes = 0
    for each in mail:
        # A record that replaces another must find it delivered.
        full = size_bytes > limits.COMMIT_BYTES or len(commit) == limits.TURN_MESSAGES
        if commit and (full or each.body.replaces is not None):
            yield commit
            commit, size_bytes = [], 0
        commit.append(each)
        size_bytes += len(each.record.value or b"")
    yield commit
