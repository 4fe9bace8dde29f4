"""The whole of `wakeline.toml`."""

from msgspec import field

from wakeline_schemas.settings.agents import (
    BUILDER_TOOLS,
    BUILT_IN_TOOLS,
    CHAT_TOOLS,
    PRESETS,
    AgentSettings,
    McpSettings,
    ModelSettings,
    Preset,
    ToolSettings,
)
from wakeline_schemas.settings.api import ApiSettings
from wakeline_schemas.settings.chats import ChatsSettings
from wakeline_schemas.settings.sandbox import SandboxSettings, TemplateSettings
from wakeline_schemas.settings.section import Section
from wakeline_schemas.settings.servers import (
    CassandraSettings,
    FleetSettings,
    KafkaSettings,
    LogSettings,
)
from wakeline_schemas.values import Id, ToolName


class Settings(Section, frozen=True, kw_only=True):
    kafka: KafkaSettings | None = None
    cassandra: CassandraSettings | None = None
    fleet: FleetSettings = field(default_factory=FleetSettings)
    api: ApiSettings = field(default_factory=ApiSettings)
    log: LogSettings = field(default_factory=LogSettings)
    chats: ChatsSettings | None = None
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    templates: dict[Id, TemplateSettings] = {}
    models: dict[Id, ModelSettings] = {}
    tools: dict[ToolName, ToolSettings] = {}
    mcp: dict[ToolName, McpSettings] = {}
    presets: dict[Id, Preset] = {}
    agents: dict[Id, AgentSettings] = {}

    @property
    def built_in_tools(self) -> tuple[str, ...]:
        return (*BUILT_IN_TOOLS, *CHAT_TOOLS, *BUILDER_TOOLS) if self.chats else BUILT_IN_TOOLS

    def preset(self, name: str) -> Preset | None:
        return self.presets.get(name) or PRESETS.get(name)

    def unpriced(self, type: str, model: str | None = None) -> tuple[str, str] | None:
        """A type in the tree that `type` can grow, with a model that it may call at no price.

        Such a model would spend nothing, and so never meet a budget. `model` replaces the root's.
        """
        reached = [type]
        for user in reached:
            agent = self.agents[user]
            reached += [each for each in agent.subagents if each not in reached]
            main = model if model in self.models and user == type else agent.model
            for name in filter(None, (main, agent.compaction.model)):
                for called in filter(None, (name, self.models[name].fallback)):
                    if self.models[called].price is None:
                        return user, called
        return None
