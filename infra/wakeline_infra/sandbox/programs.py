"""Running programs from a call's thread, so that the call can be stopped at any moment."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Final, NamedTuple

from wakeline_schemas.errors import Unavailable
from wakeline_schemas.limits import KIB, MIB

STOP: Final[ContextVar[threading.Event]] = ContextVar("stop")
SYSTEM_PATH: Final = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
TICK_S: Final = 0.05

_ERROR_BYTES: Final = 2 * KIB
_GRACE_S: Final = 2


class TimedOut(Unavailable):
    pass


class Ran(NamedTuple):
    """If it was `cut`, the program had more to say than was wanted, and was ended."""

    status: int
    output: bytes
    error: str
    cut: bool


def check_stop() -> None:
    if (stop := STOP.get(None)) is not None and stop.is_set():
        raise Unavailable("The sandbox's call was interrupted.")


def chunks(*pipes: IO[bytes]) -> Iterator[tuple[IO[bytes] | None, bytes]]:
    """What they give until all are closed, and an empty chunk at each tick of silence."""
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, pipe)
        while selector.get_map():
            check_stop()
            if not (ready := selector.select(TICK_S)):
                yield None, b""
            for key, _ in ready:
                if data := os.read(key.fd, 64 * KIB):
                    yield key.data, data
                else:
                    selector.unregister(key.fileobj)


def run(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout_s: float = 300,
    most_bytes: int = 64 * MIB,
) -> Ran:
    deadline = time.monotonic() + timeout_s
    output, error = bytearray(), b""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={"PATH": SYSTEM_PATH, **(env or {})},
        cwd=cwd,
        start_new_session=True,
    ) as process:
        assert process.stdout and process.stderr
        try:
            for pipe, data in chunks(process.stdout, process.stderr):
                if pipe is process.stdout:
                    output += data
                else:
                    error = (error + data)[-_ERROR_BYTES:]
                if len(output) > most_bytes:
                    return Ran(0, bytes(output[:most_bytes]), "", cut=True)
                if time.monotonic() > deadline:
                    raise TimedOut(f"{Path(command[0]).name} took more than {timeout_s:g} s.")
            return Ran(process.wait(), bytes(output), readable(error).strip(), cut=False)
        finally:
            _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    # SIGTERM comes first, because git then removes its lock files.
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_GRACE_S)


def readable(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def remove(folder: Path) -> None:
    """Not `shutil.rmtree`, which fails on folders that are read-only or very deep."""
    if folder.exists() and run(["rm", "-rf", folder]).status:
        run(["chmod", "-R", "u+rwX", folder])
        if (ran := run(["rm", "-rf", folder])).status:
            raise Unavailable(f"A folder could not be removed: {ran.error}")
