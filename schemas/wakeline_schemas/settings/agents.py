"""Agent types, and the models, tools and presets that they name."""

from typing import Annotated, Final, Literal

from msgspec import Meta, field

from wakeline_schemas.settings.section import Count, Rate, Seconds, Section, Target, Url
from wakeline_schemas.values import NO_BUDGET, Budget, JsonObject, Notice


class Price(Section, frozen=True, kw_only=True):
    """Credits per million tokens. Cached tokens cost what input does, unless priced."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class ModelSettings(Section, frozen=True, kw_only=True):
    provider: Literal["anthropic", "openai", "openai-chat", "scripted", "python"]
    name: str = ""
    base_url: Url | None = None
    api_key_env: str | None = None
    target: Target | None = None
    context_window: Count = 128_000
    max_output_tokens: Count | None = None
    idle_timeout: Seconds = 120.0
    retry_for: Annotated[float, Meta(ge=0, le=366 * 86400)] = 3600.0
    max_concurrency: Count = 256  # on each worker
    fallback: str | None = None
    inputs: list[Literal["image", "pdf"]] | None = None  # by default, what its provider takes
    price: Price | None = None
    options: JsonObject = {}  # further top-level fields of each request
    headers_env: dict[str, str] = {}  # header name: the variable that holds its value


class ToolSettings(Section, frozen=True, kw_only=True):
    kind: Literal["http", "python", "client"]
    url: Url | None = None
    target: Target | None = None
    description: str | None = None
    parameters: JsonObject | None = None
    repeatable: bool = False
    timeout: Seconds = 600.0
    approval: bool = False
    approval_timeout: Seconds | None = None
    result_timeout: Seconds | None = None  # for a result that is posted later
    secret_env: str | None = None
    headers_env: dict[str, str] = {}


class McpSettings(Section, frozen=True, kw_only=True):
    url: Url | None = None
    command: Annotated[list[str], Meta(min_length=1)] | None = None
    env: dict[str, str] = {}  # the command's variable: the worker's variable that holds its value
    headers_env: dict[str, str] = {}
    credentials_url: Url | None = None
    secret_env: str | None = None  # signs the requests to `credentials_url`
    approval: list[str] = []  # names, or patterns with `*`
    approval_timeout: Seconds | None = None
    repeatable: list[str] = []  # likewise
    timeout: Seconds = 600.0


class Preset(Section, frozen=True, kw_only=True):
    """How a log is projected into a prompt."""

    # Requests are always shown, since each is owed an answer.
    notices: list[Literal["outside", "schedule", "progress", "final"]] = field(
        default_factory=lambda: ["outside", "schedule", "progress", "final"]
    )
    codebase: bool = True
    inherited: Literal["own", "quoted"] = "own"
    frame: str = ""  # told to a fork, after the history that it inherits

    def shows(self, notice: Notice) -> bool:
        return notice == "request" or notice in self.notices


class Compaction(Section, frozen=True, kw_only=True):
    threshold: Annotated[float, Meta(gt=0, le=1)] = 0.6  # of the model's window
    model: str | None = None


class AgentSettings(Section, frozen=True, kw_only=True):
    model: str
    instructions: str = ""
    codebase: list[str] = []  # files, from the configuration's folder, that a preset brings in
    tools: list[str] = []
    subagents: list[str] = []
    may_message: list[str] = []
    mode: Literal["interject", "queue"] = "interject"
    preset: str = "default"
    compaction: Compaction = field(default_factory=Compaction)
    output_schema: JsonObject | None = None
    budget: Budget = NO_BUDGET  # a ceiling for callers


PRESETS: Final = {
    "default": Preset(),
    "subagent": Preset(
        frame="[You are now a background agent, forked from the conversation above. The agent "
        "that held it goes on without you. Do only what the next message asks, and end with your "
        "result: your last reply is what that agent receives.]"
    ),
}
# With [chats], these are built in too.
CHAT_TOOLS: Final = ("list_projects", "read_project", "send_message_to_project")
BUILDER_TOOLS: Final = (
    "list_files",
    "read_file",
    "search_files",
    "write_file",
    "edit_file",
    "run_command",
)
BUILT_IN_TOOLS: Final = (
    "read_output",
    "report_progress",
    "schedule",
    "send_message",
    "spawn_agent",
    "stop_agent",
)
