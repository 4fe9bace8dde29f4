"""How long a node's event loop stalls, seen from outside: the latency of `/healthz`.

Each probe is a process of its own, so nothing in the load generator's loop can delay it. It also
notes how late its own sleeps end. If those are long too, the machine stalled, and not the node.
And it notes how much of each latency the loop's thread spent waiting for a core.
"""

import http.client
import operator
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_EVERY_S = 0.01


class Probe:
    def __init__(self, file: Path, process: subprocess.Popen) -> None:
        self._file = file
        self._process = process

    def between(self, start: float, end: float) -> tuple[Sequence[float], float, float]:
        """Between two monotonic times: latencies, the worst less its queueing, the worst sleep."""
        assert self._process.poll() is None, "The probe failed."
        lines = self._file.read_text().split("\n")[:-1]
        rows = [row for line in lines if start <= (row := [*map(float, line.split())])[0] <= end]
        _, latencies_ms, late_ms, queued_ms = zip(*rows, strict=True)
        return latencies_ms, max(map(operator.sub, latencies_ms, queued_ms)), max(late_ms)


@contextmanager
def probing(port: int, pid: int, folder: Path) -> Iterator[Probe]:
    file = folder / f"probe-{port}.txt"
    command = [sys.executable, "-I", __file__, str(port), str(pid)]
    with file.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        try:
            yield Probe(file, process)
        finally:
            process.kill()


def _probe(port: int, pid: int) -> None:
    def queued_ms() -> float:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e6

    with suppress(PermissionError):
        os.nice(-20)
    connection = http.client.HTTPConnection("127.0.0.1", port)
    while True:
        due = time.monotonic() + _EVERY_S
        time.sleep(_EVERY_S)
        asked, before_ms = time.monotonic(), queued_ms()
        connection.request("GET", "/healthz")
        response = connection.getresponse()
        response.read()
        after_ms, answered = queued_ms(), time.monotonic()
        assert response.status == 200, response.status
        times_ms = (answered - asked) * 1000, (asked - due) * 1000, after_ms - before_ms
        print(answered, *times_ms, flush=True)


if __name__ == "__main__":
    _probe(*map(int, sys.argv[1:]))
