"""Where repositories last: in a folder, or on a git server. To the rest, both are a remote."""

import base64
import fcntl
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Final, Protocol

from wakeline_infra.config.secrets import hide_secrets, read_secret
from wakeline_infra.sandbox.git import Git
from wakeline_infra.sandbox.programs import remove
from wakeline_schemas.settings.sandbox import SandboxSettings

# A push is kept as one pack, so that it has few files to sync.
_DURABLE: Final = """\
[core]
\tfsync = all
[receive]
\tunpackLimit = 1
[gc]
\tautoDetach = false
\tautoPackLimit = 200
"""
_PASSED_ON: Final = {"https_proxy", "http_proxy", "no_proxy", "git_ssl_cainfo", "ssl_cert_file"}


class Home(Protocol):
    def reach(self, git: Git, repository: str) -> Git:
        """With the remote `home`."""

    def lacks(self, repository: str, error: str) -> bool:
        """Whether git's error means that there is no such repository."""

    def hide_secrets(self, error: str) -> str: ...

    def make(self, repository: str) -> None: ...

    def writing(self, repository: str) -> AbstractContextManager[None]:
        """What was pushed inside is durable after it."""

    def purge(self, repository: str) -> None:
        """Drop what no branch holds, if that can be done from here."""

    def remove(self, repository: str) -> bool:
        """False if that cannot be done from here."""


class Folder:
    def __init__(self, root: Path, git: Git) -> None:
        self._root = root
        self._git = git

    def reach(self, git: Git, repository: str) -> Git:
        return git.given({}, {"remote.home.url": str(self._path(repository))})

    def lacks(self, repository: str, error: str) -> bool:
        return not self._path(repository).exists()

    def hide_secrets(self, error: str) -> str:
        return error

    def make(self, repository: str) -> None:
        if (path := self._path(repository)).exists():
            return
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._root / f".{repository}.{uuid.uuid4().hex}"
        try:
            self._git.init(draft)
            with (draft / "config").open("a") as config:
                config.write(_DURABLE)
            _sync(*draft.rglob("*"), draft)
            draft.rename(path)
            _sync(self._root, self._root.parent)
        finally:
            remove(draft)

    @contextmanager
    def writing(self, repository: str) -> Iterator[None]:
        path = self._path(repository)
        with _locked(path, fcntl.LOCK_SH):
            yield
            # git syncs its files, but not the folders that name them.
            folders = (Path(folder) for folder, _, _ in os.walk(path / "refs" / "heads"))
            _sync(path / "objects" / "pack", *folders, path)

    def purge(self, repository: str) -> None:
        # Another service's push has objects that no branch holds yet.
        with _locked(path := self._path(repository), fcntl.LOCK_EX):
            self._git.at(path)("gc", "--quiet", "--prune=now")

    def remove(self, repository: str) -> bool:
        if not self._root.exists():
            return True
        if (path := self._path(repository)).exists():
            path.rename(self._root / f".{repository}.{uuid.uuid4().hex}")
            _sync(self._root)
        for remains in self._root.glob(f".{repository}.*"):
            remove(remains)
        return True

    def _path(self, repository: str) -> Path:
        return self._root / f"{repository}.git"


class Server:
    """It must make a repository when one is first pushed."""

    def __init__(self, settings: SandboxSettings, environ: Mapping[str, str]) -> None:
        self._url = settings.repositories or ""
        self._env = {name: value for name, value in environ.items() if name.lower() in _PASSED_ON}
        self._secrets: list[str] = []
        self._settings = {
            "http.followRedirects": "false",  # the credential would follow too
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "60",
        }
        if variable := settings.git_credentials_env:
            pair = read_secret(variable, environ, "sandbox.git_credentials_env")
            encoded = base64.b64encode(pair.encode()).decode()
            self._settings["http.extraHeader"] = f"Authorization: Basic {encoded}"
            self._secrets = [pair, pair.partition(":")[2], encoded]

    def reach(self, git: Git, repository: str) -> Git:
        url = self._url.replace("{repository}", repository)
        return git.given(self._env, {**self._settings, "remote.home.url": url})

    def lacks(self, repository: str, error: str) -> bool:
        return "fatal: repository '" in error and error.endswith("' not found")

    def hide_secrets(self, error: str) -> str:
        return hide_secrets(error, self._secrets)

    def make(self, repository: str) -> None:
        pass

    def writing(self, repository: str) -> AbstractContextManager[None]:
        return nullcontext()

    def purge(self, repository: str) -> None:
        pass

    def remove(self, repository: str) -> bool:
        return False


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    with _opened(folder / "config", os.O_RDWR) as descriptor:
        fcntl.flock(descriptor, how)
        yield


def _sync(*paths: Path) -> None:
    for path in paths:
        with _opened(path, os.O_RDONLY) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
