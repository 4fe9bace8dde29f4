"""The sandboxes of this machine: which call runs when, and when a sandbox goes."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, TypeVar
from weakref import WeakValueDictionary

from wakeline_infra.config import Config
from wakeline_infra.config.sandbox_rules import is_server
from wakeline_infra.sandbox import history, names
from wakeline_infra.sandbox.calls import in_thread
from wakeline_infra.sandbox.commands import Commands
from wakeline_infra.sandbox.git import Git
from wakeline_infra.sandbox.homes import Folder, Home, Server
from wakeline_infra.sandbox.isolation import Isolation
from wakeline_infra.sandbox.port import Action, Branch, Built, Changed, Done, File, Overview
from wakeline_infra.sandbox.programs import SYSTEM_PATH
from wakeline_infra.sandbox.repository import MAIN, MIRROR, Repository
from wakeline_infra.sandbox.sandbox import Sandbox
from wakeline_infra.sandbox.templates import templates_of
from wakeline_schemas.errors import Conflict, Invalid, WakelineError
from wakeline_schemas.settings.sandbox import TemplateSettings

log = logging.getLogger(__name__)

T = TypeVar("T")

_READERS: Final = 8
_SWEEP_S: Final = 60
# A project outlives its template's removal from the configuration.
_NO_TEMPLATE: Final = TemplateSettings(folder="")


@dataclass
class _Place:
    sandbox: Sandbox
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class LocalSandboxes:
    def __init__(self, config: Config, data: Path, environ: Mapping[str, str]) -> None:
        self._settings = settings = config.settings.sandbox
        self._base = config.folder
        self._templates = templates_of(config.settings)
        self._data = data = data.absolute()
        self._root = data / "sandboxes"
        search_path = environ.get("PATH", SYSTEM_PATH)
        self._git = Git(search_path)
        self._private = private = [data, config.folder, Path(environ.get("HOME", data))]
        self._home: Home
        if is_server(settings):
            self._home = Server(settings, environ)
        else:
            private.append(
                homes := config.folder / (settings.repositories or data / "repositories")
            )
            self._home = Folder(homes, self._git)
        isolation = Isolation(settings, [*private, Path.cwd()], search_path)
        self._commands = Commands(settings, isolation)
        # Two pools, so that reading waits for no command.
        self._actors = ThreadPoolExecutor(settings.concurrent_calls, "sandbox")
        self._readers = ThreadPoolExecutor(_READERS, "repository")
        self._repositories: WeakValueDictionary[str, Repository] = WeakValueDictionary()
        self._places: dict[tuple[str, str], _Place] = {}
        self._calls: dict[threading.Event, tuple[str, str | None]] = {}

    async def create(self, repository: str, template: str) -> None:
        if template not in self._templates:
            raise Invalid("unknown_template", f"There is no template {template[:200]!r}.")

        def create(opened: Repository) -> None:
            folder = (self._base / self._templates[template].folder).resolve()
            private = (each.resolve() for each in self._private)
            if not folder.is_dir() or any(each.is_relative_to(folder) for each in private):
                reason = "is missing, or holds the service's configuration or data"
                raise Conflict("unusable_template", f"The folder of {template!r} {reason}.")
            opened.create(folder, f"Begin from the template {template}")

        await self._read(repository, create)

    async def erase(self, repository: str, branch: str | None = None) -> None:
        if branch == MAIN:
            raise Invalid("invalid_branch", f"{MAIN} goes only with its repository.")
        for stop, (of, name) in self._calls.items():
            if of == repository and branch in (None, name):
                stop.set()
        branches = [name for of, name in self._places if of == repository]
        for name in branches if branch is None else [branch]:
            await self._discard(repository, name)
        if branch is None:
            await self._read(repository, Repository.erase)
        else:
            await self._read(repository, lambda opened: opened.erase_branch(branch))

    async def attach(self, branch: Branch) -> Overview:
        opened = self._repository(branch.repository)
        return await self._act(
            branch, lambda _, kind: history.overview(opened, branch, kind.context)
        )

    async def act(self, branch: Branch, action: Action, key: str) -> Done:
        return await self._act(branch, lambda box, template: box.act(branch, template, action, key))

    async def restore(self, branch: Branch, commit: str | None, key: str) -> str:
        opened = self._repository(branch.repository)
        return await self._act(branch, lambda *_: history.restore(opened, branch, commit, key))

    async def build(self, branch: Branch) -> Built:
        return await self._act(branch, lambda box, template: box.build(branch, template))

    async def changed(self, branch: Branch, since: str) -> Changed:
        opened = self._repository(branch.repository)
        return await self._act(branch, lambda *_: history.changed(opened, branch, since))

    async def files(self, branch: Branch, after: str, limit: int) -> list[File]:
        return await self._look(branch, lambda opened: history.files(opened, branch, after, limit))

    async def file(self, branch: Branch, path: str, commit: str | None = None) -> bytes:
        return await self._look(branch, lambda opened: history.file(opened, branch, path, commit))

    async def diff(self, branch: Branch, since: str | None, until: str | None) -> bytes:
        return await self._look(branch, lambda opened: history.diff(opened, branch, since, until))

    async def bundle(self, repository: str) -> bytes:
        return await self._read(repository, history.bundle)

    async def try_out(self) -> None:
        """Raises what a project or a command would be refused with, for want of a program."""

        def work() -> None:
            self._git("version")
            with TemporaryDirectory(dir=self._data) as folder:
                (files := Path(folder) / "files").mkdir()
                self._commands.run(files, "true", False, None)

        await in_thread(self._actors, threading.Event(), work)

    async def remove_idle(self) -> None:
        """Until it is cancelled. It goes by the disk, where an earlier process's sandboxes are."""
        while True:
            await asyncio.sleep(min(_SWEEP_S, self._settings.idle_timeout))
            known = {self._root / of / names.folder_of(name) for of, name in self._places}
            for folder in await asyncio.to_thread(known.union, self._root.glob("*/*")):
                try:
                    await self._remove_if_idle(folder)
                except (WakelineError, OSError) as error:
                    log.warning("The idle sandbox %s was not removed: %s", folder, error)

    async def close(self) -> None:
        for stop in self._calls:
            stop.set()
        for threads in (self._actors, self._readers):
            await asyncio.to_thread(threads.shutdown)

    async def _remove_if_idle(self, folder: Path) -> None:
        used = await asyncio.to_thread(lambda: folder.stat().st_mtime if folder.exists() else 0)
        repository = folder.parent.name
        busy = any(of == repository for of, _ in self._calls.values())
        if busy or time.time() - used < self._settings.idle_timeout:
            return
        if folder.name == MIRROR:
            await self._read(repository, Repository.discard_mirror)
        else:
            await self._discard(repository, names.branch_of(folder.name))

    async def _discard(self, repository: str, branch: str) -> None:
        await self._in_turn(repository, branch, self._readers, Sandbox.discard, last=True)

    async def _act(self, branch: Branch, work: Callable[[Sandbox, TemplateSettings], T]) -> T:
        template = self._templates.get(branch.template, _NO_TEMPLATE)
        return await self._in_turn(
            branch.repository, branch.name, self._actors, lambda box: work(box, template)
        )

    async def _in_turn(
        self,
        repository: str,
        branch: str,
        threads: ThreadPoolExecutor,
        work: Callable[[Sandbox], T],
        last: bool = False,
    ) -> T:
        key, opened = (repository, branch), self._repository(repository)
        folder = opened.folder / names.folder_of(branch)
        stop = threading.Event()
        self._calls[stop] = ("", None) if last else key  # one erasure does not stop another
        try:
            while True:
                if key not in self._places:
                    sandbox = Sandbox(opened, folder, self._settings, self._commands)
                    self._places[key] = _Place(sandbox)
                async with (place := self._places[key]).turn:
                    if self._places.get(key) is place:
                        result = await in_thread(threads, stop, partial(work, place.sandbox))
                        if last:
                            del self._places[key]
                        return result
        finally:
            del self._calls[stop]

    async def _look(self, branch: Branch, work: Callable[[Repository], T]) -> T:
        names.folder_of(branch.name)
        return await self._read(branch.repository, work)

    async def _read(self, repository: str, work: Callable[[Repository], T]) -> T:
        opened = self._repository(repository)
        return await in_thread(self._readers, threading.Event(), partial(work, opened))

    def _repository(self, name: str) -> Repository:
        names.check_repository(name)
        return self._repositories.setdefault(
            name, Repository(name, self._root / name, self._home, self._git)
        )
