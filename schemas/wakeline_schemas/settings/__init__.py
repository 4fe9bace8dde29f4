"""The keys of `wakeline.toml`."""

from wakeline_schemas.settings.agents import (
    BUILDER_TOOLS,
    BUILT_IN_TOOLS,
    CHAT_TOOLS,
    PRESETS,
    AgentSettings,
    Compaction,
    McpSettings,
    ModelSettings,
    Preset,
    Price,
    ToolSettings,
)
from wakeline_schemas.settings.api import ApiSettings
from wakeline_schemas.settings.chats import ChatsSettings
from wakeline_schemas.settings.root import Settings
from wakeline_schemas.settings.sandbox import SandboxSettings, TemplateSettings
from wakeline_schemas.settings.section import Section, Target, Url
from wakeline_schemas.settings.servers import (
    CassandraSettings,
    FleetSettings,
    KafkaSettings,
    LogSettings,
)

__all__ = [
    "BUILDER_TOOLS",
    "BUILT_IN_TOOLS",
    "CHAT_TOOLS",
    "PRESETS",
    "AgentSettings",
    "ApiSettings",
    "CassandraSettings",
    "ChatsSettings",
    "Compaction",
    "FleetSettings",
    "KafkaSettings",
    "LogSettings",
    "McpSettings",
    "ModelSettings",
    "Preset",
    "Price",
    "SandboxSettings",
    "Section",
    "Settings",
    "Target",
    "TemplateSettings",
    "ToolSettings",
    "Url",
]
