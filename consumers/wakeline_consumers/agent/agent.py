"""A node's copy of one agent. It may be stale: then the first append on top of it is refused."""

from dataclasses import dataclass
from typing import Final, Self

from wakeline_consumers.agent.catalog import Offers
from wakeline_consumers.agent.inbox import Inbox
from wakeline_infra.control.spawning import begin_fork, metadata_of
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.head import Head, load_head
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.log import INBOX
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.errors import Damaged, Erased, NotFound
from wakeline_schemas.projections.conversation import Conversation
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.values import AgentKey, JsonObject

_OVERHEAD_BYTES: Final = 12_000


@dataclass(slots=True)
class Agent:
    key: AgentKey
    record: AgentRecord
    history: History
    head: Head
    inbox: Inbox
    # Only an agent that calls its model, or its tools, needs these.
    conversation: Conversation | None = None
    prompt: Prompt | None = None
    client_offers: Offers | None = None
    project_offers: Offers | None = None
    patched_metadata: tuple[str, JsonObject] | None = None
    # No run on this node has yet made sure of the effects of the last commit.
    cold: bool = True

    @classmethod
    async def load(cls, platform: Platform, key: AgentKey) -> Self:
        if (record := await platform.directory.find(key)) is None:
            raise NotFound("agent_not_found", f"There is no agent {key}.")
        history = platform.history(key, record)
        try:
            head = await load_head(history.log)
        except Damaged:
            if await platform.log(key, INBOX).is_sealed():  # an erasure needs none of its state
                raise Erased from None
            raise
        if head.last is None and record.fork is not None:
            await begin_fork(platform, history)
            head = await load_head(history.log)
        return cls(key, record, history, head, Inbox(platform.log(key, INBOX), head.control.inbox))

    async def metadata(self) -> JsonObject:
        changes = self.head.control.changes
        if changes.metadata is None:
            return self.record.metadata
        if self.patched_metadata is None or self.patched_metadata[0] != changes.metadata:
            self.patched_metadata = changes.metadata, await metadata_of(self.history, changes)
        return self.patched_metadata[1]

    @property
    def weight_bytes(self) -> int:
        # The conversation is held twice, as entries and rendered, and objects add about half.
        rendered = 0 if self.prompt is None else self.prompt.size_bytes
        return _OVERHEAD_BYTES + 3 * rendered + self.inbox.characters
