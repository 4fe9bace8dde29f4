"""Child processes that end when their parent does, however it ends."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from local.errors import SetupError

Command = Sequence[str | Path]

# The shell leaves a watcher in the child's process group and then becomes the child. The watcher
# blocks on a pipe that only the parent holds, so even a `kill -9` of the parent wakes it, and it
# kills the group. PR_SET_PDEATHSIG would be Linux-only, and fires when the spawning thread ends.
_LIFELINE = """
exec 3<&0 </dev/null
(read -r _ <&3; kill -s KILL 0) &
exec "$@" 3<&-
"""
_POLL_INTERVAL_S = 0.05
_TAIL_BYTES = 3000


class Child:
    """A running program whose output is appended to `log`.

    It has its own session, so Ctrl-C reaches only the parent, which picks the order of stopping.
    """

    def __init__(
        self,
        name: str,
        command: Command,
        log: Path,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.name = name
        self.log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _LIFELINE, name, *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(env or {})},
                cwd=cwd,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def output_tail(self) -> str:
        with self.log.open("rb") as output:
            output.seek(max(self._log_start, self.log.stat().st_size - _TAIL_BYTES))
            return output.read().decode(errors="replace").strip()

    def wait_until(self, ready: Callable[[], bool], timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while self.running:
            if ready():
                return
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout_s:g} s")
            time.sleep(_POLL_INTERVAL_S)
        raise self._failure(f"exited with status {self._process.returncode}")

    def wait_for_success(self, timeout_s: float) -> None:
        try:
            status = self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise self._failure(f"did not finish in {timeout_s:g} s") from None
        if status != 0:
            raise self._failure(f"exited with status {status}")

    def stop(self, grace_s: float = 30) -> None:
        try:
            self._process.terminate()
            # A process that a test froze would otherwise sit out the whole grace period.
            self._process.send_signal(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(grace_s)
        finally:
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.stdin is not None:
            self._process.stdin.close()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Hold it with SIGSTOP. Its watcher stays awake, so it still ends with its parent."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def _failure(self, what: str) -> SetupError:
        return SetupError(f"{self.name} {what}. Its last output:\n{self.output_tail()}")


def run(
    name: str,
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout_s: float = 1800,
) -> str:
    """Run a command to its end and return its output, which is shown only if it fails."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Child(name, command, Path(scratch) / "output", env=env, cwd=cwd) as child,
    ):
        child.wait_for_success(timeout_s)
        return child.log.read_text(errors="replace")
