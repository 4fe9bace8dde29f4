"""`[chats]`."""

from typing import Final

from wakeline_schemas.settings.section import Section

# The agent types that it adds.
CHAT: Final = "chat"
BUILDER: Final = "builder"


class ChatsSettings(Section, frozen=True, kw_only=True):
    builder_model: str | None = None  # by default, the only model
    chat_model: str | None = None  # by default, the builder's
    approval: bool = False  # each message to a project waits for an approval
