"""git, with no settings but these: not the machine's, the user's or a project's."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final, Self

from wakeline_infra.sandbox.programs import SYSTEM_PATH, Ran, readable, run
from wakeline_schemas.errors import Conflict, TooLarge, Unavailable
from wakeline_schemas.limits import MIB

_ENVIRONMENT: Final = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_AUTHOR_NAME": "Wakeline",
    "GIT_AUTHOR_EMAIL": "builder@wakeline.invalid",
    "GIT_COMMITTER_NAME": "Wakeline",
    "GIT_COMMITTER_EMAIL": "builder@wakeline.invalid",
    "LC_ALL": "C.UTF-8",
}
_SETTINGS: Final = {
    "core.hooksPath": "/dev/null",
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.recurseSubmodules": "false",
    "fetch.unpackLimit": "1",
}


class GitFailed(Unavailable):
    pass


@dataclass(frozen=True)
class Git:
    search_path: str = SYSTEM_PATH
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: Path | None = None
    timeout_s: float = 600

    def at(self, folder: Path) -> Self:
        return self.given({"GIT_DIR": str(folder)})

    def on(self, files: Path, index: Path) -> Self:
        env = {"GIT_WORK_TREE": str(files), "GIT_INDEX_FILE": str(index)}
        return replace(self.given(env), cwd=files, timeout_s=120)

    def given(self, env: Mapping[str, str], settings: Mapping[str, str] | None = None) -> Self:
        settings = {**self.settings, **(settings or {})}
        return replace(self, env={**self.env, **env}, settings=settings)

    def attempt(
        self, *arguments: str, most_bytes: int = 64 * MIB, under: tuple[str, ...] = ()
    ) -> Ran:
        if (program := shutil.which("git", path=self.search_path)) is None:
            reason = "Projects need git 2.36 or later. Install it, as with `apt install git`."
            raise Conflict("git_not_installed", reason)
        # Settings go in the environment: one may be a credential, and `ps` shows arguments.
        settings = {**_SETTINGS, **self.settings}
        env = {**_ENVIRONMENT, **self.env, "GIT_CONFIG_COUNT": str(len(settings))}
        for n, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        env["PATH"] = f"{self.search_path}:{SYSTEM_PATH}"
        command = [*under, program, *arguments]
        return run(command, env, self.cwd or Path("/"), self.timeout_s, most_bytes)

    def __call__(self, *arguments: str, most_bytes: int = 64 * MIB, what: str = "") -> bytes:
        ran = self.attempt(*arguments, most_bytes=most_bytes)
        if ran.cut:
            reason = f"{what or 'The list of files'} is over the limit of {most_bytes // MIB} MiB."
            raise TooLarge("too_large", reason)
        if ran.status:
            raise GitFailed(f"git {arguments[0]} failed: {ran.error}")
        return ran.output

    def line(self, *arguments: str) -> str:
        return readable(self(*arguments)).strip()

    def names(self, command: str, *arguments: str) -> list[str]:
        return readable(self(command, "-z", *arguments)).split("\0")[:-1]

    def init(self, folder: Path) -> None:
        self.at(folder)("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
