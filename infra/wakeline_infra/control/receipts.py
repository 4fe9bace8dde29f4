"""The index of message ids: where each message is in the inbox, and which turn answered it."""

import asyncio
import hashlib
from contextlib import suppress
from typing import Final, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from wakeline_infra.control.standing import Standing
from wakeline_infra.store.port import Store, Table
from wakeline_infra.trajectory.blobs import digest_of
from wakeline_infra.trajectory.log import INBOX, MAIN, Log
from wakeline_schemas.commits import StoredCommit
from wakeline_schemas.errors import Damaged, Erased, NotFound
from wakeline_schemas.events import AgentDone, IterationStart, ToolExecutionStart
from wakeline_schemas.messages import ApprovalReceived, InboxEvent, MessageReceived, Received
from wakeline_schemas.values import AgentKey, files_of, is_id, text_of

_RECEIVED: Final = "r"  # holds the fingerprint, then the inbox position
_ANSWERED: Final = "a"  # holds the seq of the AgentDone
_FINGERPRINT_BYTES: Final = 12


class Progress(NamedTuple):
    state: Literal["queued", "admitted", "answered"]
    done: AgentDone | None = None
    agent_waits: bool = False


def fingerprint(event: InboxEvent) -> bytes:
    """Equal for a repeat. It leaves out defaults, so that a new field changes no stored one."""
    if isinstance(event, ApprovalReceived):  # two people may give the same decision
        event = replace(event, reason=None, by=None)
    elif isinstance(event, MessageReceived):  # whether it is an excerpt depends on the model
        whole = event.blob or digest_of(text_of(event.content).encode())
        event = replace(event, content=[*files_of(event.content)], blob=whole)
    fields = {name: value for name, value in asdict(event).items() if value not in (None, 0)}
    encoded = msgspec.json.encode(fields, order="sorted")
    return hashlib.sha256(encoded).digest()[:_FINGERPRINT_BYTES]


def answer_in(stored: StoredCommit, message_id: str) -> AgentDone | None:
    for event in stored.commit.events:
        if isinstance(event, AgentDone) and message_id in event.message_ids:
            return event
    return None


def _partition(key: AgentKey, message_id: str) -> str:
    """A slow writer's row can land after an erasure, so it must not hold what a caller wrote."""
    return f"{key}/{digest_of(message_id.encode())[:32]}"


class Receipts:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def fingerprint_of(self, key: AgentKey, message_id: str) -> bytes | None:
        value = await self._store.get(Table.MESSAGES, _partition(key, message_id), _RECEIVED)
        return None if value is None else value[:_FINGERPRINT_BYTES]

    async def received(self, key: AgentKey, stored: StoredCommit) -> None:
        rows = {
            message.message_id: fingerprint(message) + b"%d" % position
            for position, message in enumerate(stored.commit.events, stored.seq)
            if isinstance(message, InboxEvent)
        }
        await self._put_all(key, _RECEIVED, rows)

    async def answered(self, key: AgentKey, seq: int, done: AgentDone) -> None:
        await self._put_all(key, _ANSWERED, dict.fromkeys(done.message_ids, b"%d" % seq))

    async def forget(self, key: AgentKey, event: Received) -> None:
        """Of an agent's request, only the fact that it arrived is kept: see `reached`."""
        if isinstance(event, MessageReceived) and event.kind == "request":
            await self._put_all(key, _RECEIVED, {event.message_id: b""})
        else:
            await self._store.drop(Table.MESSAGES, _partition(key, event.message_id))

    async def reached(self, key: AgentKey, request_id: str) -> bool:
        """Whether an erased agent got the request, and so answers it, before its inbox was sealed.

        The last commit may not be indexed, but its requests are by the time that it is blank.
        """
        inbox = Log(self._store, key, INBOX)
        with suppress(Erased, Damaged):
            if (seal := await inbox.last_seq()) > 1:
                events = (await inbox.holding(seal - 1)).commit.events
                if any(isinstance(e, Received) and e.message_id == request_id for e in events):
                    return True
        return await self.fingerprint_of(key, request_id) is not None

    async def progress(self, key: AgentKey, message_id: str) -> Progress:
        # The head is read first. An answer is indexed before the next commit, so it is either in
        # the head's commit, or in the index by the time that this reads it.
        standing = await Standing.load(self._store, key)
        head, waits = standing.head, standing.keeps_waiting
        if message_id in head.control.message_ids:
            return Progress("admitted", None, waits)
        if head.last is not None and (done := answer_in(head.last, message_id)):
            return Progress("answered", done)
        rows = {}
        if is_id(message_id):
            rows = dict(await self._store.scan(Table.MESSAGES, _partition(key, message_id), "", 2))
        if _ANSWERED in rows:
            stored = await Log(self._store, key, MAIN).holding(int(rows[_ANSWERED]))
            return Progress("answered", answer_in(stored, message_id))
        if _RECEIVED not in rows:
            raise NotFound("message_not_found", f"There is no message `{message_id[:200]}`.")
        return Progress("queued", None, waits)

    async def is_under_way(self, key: AgentKey, message_id: str) -> bool:
        """Whether it is unanswered, and its agent at work. This costs far less than `progress`."""
        last = await Log(self._store, key, MAIN).last_commit()
        if last is None or type(last.commit.events[-1]) not in (IterationStart, ToolExecutionStart):
            return False
        answered = await self._store.get(Table.MESSAGES, _partition(key, message_id), _ANSWERED)
        return answered is None and answer_in(last, message_id) is None

    async def _put_all(self, key: AgentKey, row: str, values: dict[str, bytes]) -> None:
        puts = [
            self._store.put(Table.MESSAGES, _partition(key, message_id), row, value)
            for message_id, value in values.items()
        ]
        await (puts[0] if len(puts) == 1 else asyncio.gather(*puts))
