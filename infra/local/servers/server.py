"""The life of a server process: start, readiness, stop, crash and restart."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import ClassVar, Self

from local.ports import HOST, free_port, is_listening, require_free
from local.process import Child, Command

_START_TIMEOUT_S = 300  # six JVMs may be starting on two busy cores


class Server(ABC):
    """Keeps its settings, log and data in `folder`, and its port and data across restarts."""

    name: ClassVar[str]
    host = HOST
    _cluster: Sequence[Self] = ()

    def __init__(self, folder: Path | str, port: int | None = None) -> None:
        self.folder = Path(folder).absolute()
        self.port = port or free_port()
        self.log = self.folder / "server.log"
        self._child: Child | None = None

    @classmethod
    def replicated(cls, folder: Path, size: int) -> list[Self]:
        """The members of one cluster. Member n is on 127.0.0.n, and all have the same port.

        None is ready without a majority, so launch them all before waiting for any.
        """
        port = free_port()
        members = [cls(folder / f"{cls.name.lower()}-{n + 1}", port) for n in range(size)]
        for n, member in enumerate(members):
            member.host, member._cluster = f"127.0.0.{n + 1}", members
        return members

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.running

    @property
    def pid(self) -> int:
        if self._child is None or not self._child.running:
            raise ProcessLookupError(f"{self.name} is not running.")
        return self._child.pid

    def start(self) -> None:
        """Return once the server does real work. Harmless if it is running already."""
        self.launch()
        self.wait_until_ready()

    def stop(self) -> None:
        if self._child is not None:
            self._child.stop()

    def kill(self) -> None:
        """End the server as a crash would, with SIGKILL."""
        if self._child is not None:
            self._child.kill()

    def frozen(self) -> AbstractContextManager[None]:
        return self._launched.frozen()

    def wait_until_ready(self) -> None:
        try:
            self._launched.wait_until(
                lambda: is_listening(self.port, self.host) and self._serves(), _START_TIMEOUT_S
            )
        except BaseException:
            self.kill()
            raise

    def launch(self) -> None:
        if self._child is None or not self._child.running:
            # Otherwise the readiness check would be answered by somebody else's server.
            require_free(self.port, self.name, self.host)
            self.folder.mkdir(parents=True, exist_ok=True)
            self._child = Child(self.name, self._prepare(), self.log, cwd=self.folder)

    @property
    def _members(self) -> Sequence[Self]:
        return self._cluster or [self]

    @property
    def _launched(self) -> Child:
        if self._child is None:
            raise ProcessLookupError(f"{self.name} was never started.")
        return self._child

    @abstractmethod
    def _prepare(self) -> Command:
        """Install what is missing, write the settings, and return the command line."""

    @abstractmethod
    def _serves(self) -> bool:
        """Try real work: the port opens some time before that succeeds."""


@contextmanager
def running(*servers: Server) -> Iterator[None]:
    """Start the servers side by side, and stop them on the way out."""
    with ExitStack() as stack:
        for server in servers:
            stack.callback(server.stop)
            server.launch()
        for server in servers:
            server.wait_until_ready()
        yield
