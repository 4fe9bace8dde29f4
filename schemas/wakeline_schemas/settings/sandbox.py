"""`[sandbox]` and `[templates.NAME]`."""

from msgspec import field

from wakeline_schemas.settings.section import Count, Seconds, Section, Url


class SandboxSettings(Section, frozen=True, kw_only=True):
    url: Url | None = None  # of `wakeline sandbox`; without it, sandboxes are in this process
    token_env: str = "WAKELINE_SANDBOX_TOKEN"
    repositories: str | None = None  # a folder, or a git server's URL with {repository} in it
    git_credentials_env: str | None = None  # holds `user:password` for that server
    toolchains: list[str] = field(default_factory=list)  # more folders that commands may read
    idle_timeout: Seconds = 3600.0
    concurrent_calls: Count = 16
    # Of one command.
    command_timeout: Seconds = 300.0
    memory_mb: Count = 2048
    processes: Count = 256  # threads count too
    tmp_mb: Count = 512
    file_mb: Count = 1024
    # Of the files that one call adds or changes.
    commit_mb: Count = 50
    commit_files: Count = 10_000


class TemplateSettings(Section, frozen=True, kw_only=True):
    folder: str
    description: str = ""
    build: str | None = None  # a shell command
    network: bool = False
    # The project's files that its builder is always shown.
    context: list[str] = field(default_factory=lambda: ["AGENTS.md"])
