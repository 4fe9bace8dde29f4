"""Prompts from logs. The loop, the replay and the checker all build them here."""

from typing import NamedTuple

from wakeline_infra.recent import Recent
from wakeline_infra.store.port import Store
from wakeline_infra.store.schemas import decode
from wakeline_infra.trajectory.blobs import Blobs, digest_of, operator_of
from wakeline_infra.trajectory.history import History
from wakeline_schemas.avro.codec import SETUP, TOOLS
from wakeline_schemas.errors import Damaged, Invalid, NotFound
from wakeline_schemas.events import IterationStart
from wakeline_schemas.projections.conversation import Conversation
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.setup import Setup, ToolDefinition


class Replay(NamedTuple):
    seq: int
    request: bytes
    verified: bool


class NamedSetup(NamedTuple):
    """A setup, with the bytes and the name that it is stored under."""

    setup: Setup
    encoded: bytes
    digest: str

    @classmethod
    def of(cls, setup: Setup) -> "NamedSetup":
        return cls(setup, encoded := SETUP.encode(setup), digest_of(encoded))


class Prompts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._blobs = Blobs(store)
        self._setups: Recent[tuple[str, str], Setup] = Recent(1024)

    async def keep_setup(self, tenant: str, named: NamedSetup) -> str:
        """Store a setup, before any event names it."""
        if self._setups.get((tenant, named.digest)) is None:
            await self._blobs.put(operator_of(tenant), named.encoded)
            # As it reads back, so that every run renders the same bytes.
            self._setups.put((tenant, named.digest), SETUP.decode(named.encoded))
        return named.digest

    async def setup(self, tenant: str, digest: str) -> Setup:
        if (setup := self._setups.get((tenant, digest))) is None:
            if (data := await self._blobs.get(operator_of(tenant), digest)) is None:
                raise Damaged(f"The blob {digest} of {operator_of(tenant)} is missing.")
            self._setups.put((tenant, digest), setup := await decode(self._store, SETUP, data))
        return setup

    async def client_tools(self, history: History, digest: str | None) -> list[ToolDefinition]:
        if digest is None:
            return []
        return (await decode(self._store, TOOLS, await history.named_blob(digest))).tools

    async def current(
        self, history: History, conversation: Conversation, earlier: Prompt | None = None
    ) -> Prompt:
        """`earlier` is extended, unless the conversation has since started differently."""
        prompt = earlier
        if prompt is None or prompt.entries is not conversation.entries:
            prompt = await self._begin(history, conversation)
        for file in conversation.files:
            if file.blob not in prompt.files and file.media_type in prompt.setup.inputs:
                prompt.files[file.blob] = await history.named_blob(file.blob)
        return prompt

    async def replay(self, history: History, at: int | None) -> Replay:
        """The request of the iteration that starts at `at`, or of the last."""
        end = await history.log.last_seq()
        if at is not None and at > end:
            raise NotFound("event_not_found", f"The history ends at {end}.")
        async for placed in history.events_back(end if at is None else at):
            if not isinstance(placed.event, IterationStart):
                continue
            if at not in (None, placed.seq):
                detail = f"Event {at} is not an IterationStart. The one before it is {placed.seq}."
                raise Invalid("not_an_iteration", detail)
            prompt = await self.current(history, await history.conversation(placed.seq))
            return Replay(placed.seq, prompt.body(), prompt.hash() == placed.event.prompt)
        if at is not None:
            raise Invalid("not_an_iteration", f"Event {at} is not an IterationStart.")
        raise NotFound("prompt_not_found", "This agent has not called its model yet.")

    async def _begin(self, history: History, conversation: Conversation) -> Prompt:
        if (opening := conversation.opening).setup is None:
            raise Damaged(f"{history.key} has an iteration, but no setup.")
        blobs = filter(None, (opening.instructions, opening.briefing))
        own = b"\n\n".join(filter(None, [await history.named_blob(each) for each in blobs]))
        setup = await self.setup(history.key.tenant, opening.setup)
        tools = await self.client_tools(history, opening.tools)
        return Prompt(setup, conversation.entries, own.decode(), tools)
