"""One command, from its start under bubblewrap until none of its processes is left."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Final, NamedTuple

from wakeline_infra.sandbox.isolation import STRANGER, Isolation, no_isolation
from wakeline_infra.sandbox.memory import holds_more
from wakeline_infra.sandbox.programs import TICK_S, chunks, readable, run
from wakeline_schemas.errors import Invalid
from wakeline_schemas.limits import KIB, MIB
from wakeline_schemas.settings.sandbox import SandboxSettings

_COMMAND_BYTES: Final = 100_000  # the kernel takes 128 KiB in one argument
_HEAD_BYTES: Final = 8 * KIB
_TAIL_BYTES: Final = 24 * KIB
_OUTPUT_BYTES: Final = 64 * MIB
_SPARE_DISK_BYTES: Final = 128 * MIB
_UNMEASURED_S: Final = 10
_COLOURS: Final = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\0")


class Finished(NamedTuple):
    ok: bool
    output: str
    ending: str


class _Output:
    def __init__(self) -> None:
        self.started = False
        self.size = 0
        self._head = self._tail = b""

    def add(self, data: bytes) -> None:
        if not self.started:
            self.started, data = True, data[1:]
        self.size += len(data)
        room = _HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_TAIL_BYTES:]

    def text(self) -> str:
        missing = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{missing} bytes are left out.]\n".encode() if missing else b""
        return _COLOURS.sub("", (self._head + gap + self._tail).decode(errors="replace")).rstrip()


class Commands:
    def __init__(self, settings: SandboxSettings, isolation: Isolation) -> None:
        self._settings = settings
        self._isolation = isolation

    def run(self, files: Path, command: str, network: bool, timeout_s: float | None) -> Finished:
        if "\0" in command or len(command.encode()) > _COMMAND_BYTES:
            reason = f"A command has at most {_COMMAND_BYTES} bytes, and no NUL."
            raise Invalid("invalid_command", f"{reason} Put a long script in a file.")
        if timeout_s is not None and not timeout_s > 0:
            raise Invalid("invalid_command", "The timeout must be more than 0 seconds.")
        most_s = self._settings.command_timeout
        timeout_s = min(timeout_s or most_s, most_s)
        output = _Output()
        with ExitStack() as stack:
            process, init, pipe = self._start(files, command, network, stack)
            assert process.stderr
            try:
                excess = self._watch(files, init, pipe, output, timeout_s)
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.kill(init, signal.SIGKILL)
            status = process.wait()
            if not output.started and not excess:
                raise no_isolation(f"{readable(process.stderr.read()).strip().rstrip('.')}.")
        ending = f"Stopped: {excess}." if excess else f"Exit status {status}."
        if status == 128 + signal.SIGXFSZ:
            ending += f" A file may have at most {self._settings.file_mb} MiB."
        return Finished(not excess and status == 0, output.text(), ending)

    def _start(
        self, files: Path, command: str, network: bool, stack: ExitStack
    ) -> tuple[subprocess.Popen[bytes], int, IO[bytes]]:
        with ExitStack() as handed_over:
            pipe, writing = _pipe(stack, handed_over)
            report, reporting = _pipe(stack, handed_over)
            inherited = [reporting]

            def descriptor(data: bytes) -> str:
                file = handed_over.enter_context(tempfile.TemporaryFile())
                os.pwrite(file.fileno(), data, 0)
                inherited.append(file.fileno())
                return str(file.fileno())

            arguments = self._isolation.arguments(files, command, network, reporting, descriptor)
            if os.geteuid() == 0:
                _give_away(files, writing)
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=writing,
                stderr=subprocess.PIPE,
                pass_fds=inherited,
                env={},
                cwd="/",
                start_new_session=True,
            )
            stack.enter_context(process)
        told = report.read()
        return process, json.loads(told)["child-pid"] if told else process.pid, pipe

    def _watch(
        self, files: Path, init: int, pipe: IO[bytes], output: _Output, timeout_s: float
    ) -> str | None:
        """The limit that it passed, if any. bubblewrap holds the pipe open until the end."""
        memory_mb = self._settings.memory_mb
        began = checked = measured = time.monotonic()
        # Room is left for a command that frees some.
        least_free = min(_SPARE_DISK_BYTES, shutil.disk_usage(files).free // 2)
        for _, data in chunks(pipe):
            if data:
                output.add(data)
            if output.size > _OUTPUT_BYTES:
                return f"it printed more than {_OUTPUT_BYTES // MIB} MiB"
            if (now := time.monotonic()) - began > timeout_s:
                return f"it timed out after {timeout_s:g} s"
            if output.started and now - checked >= TICK_S:
                checked = now
                if over := holds_more(init, memory_mb * MIB):
                    return f"it used more than {memory_mb} MiB of memory"
                if over is not None:
                    measured = now
                elif now - measured > _UNMEASURED_S:
                    return "the service cannot measure its memory"
                if shutil.disk_usage(files).free < least_free:
                    return "the disk is nearly full"
        return None


def _pipe(readers: ExitStack, writers: ExitStack) -> tuple[IO[bytes], int]:
    reading, writing = os.pipe()
    writers.callback(os.close, writing)
    return readers.enter_context(os.fdopen(reading, "rb")), writing


def _give_away(files: Path, pipe: int) -> None:
    try:
        os.fchown(pipe, STRANGER, STRANGER)  # or the command could not open /dev/stderr
    except OSError as error:
        raise no_isolation(f"root cannot act as user {STRANGER}: {error.strerror}.") from None
    chown = f"find . ! -uid {STRANGER} -exec chown -h {STRANGER}:{STRANGER} {{}} +"
    run(chown.split(), cwd=files)
