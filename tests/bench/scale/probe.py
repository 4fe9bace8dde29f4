"""How long a node's event loop stalls, seen from outside: the latency of `/healthz`.

Each probe is a process of its own, so nothing in the load generator's loop can delay it. It also
notes how late its own sleeps end. If those are long too, the machine stalled, and not the node.
"""

import http.client
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_EVERY_S = 0.01


class Probe:
    def __init__(self, file: Path, process: subprocess.Popen) -> None:
        self._file = file
        self._process = process

    def between(self, start: float, end: float) -> tuple[list[float], float]:
        """Of the requests that ended between two monotonic times: latencies, the worst sleep."""
        assert self._process.poll() is None, "The probe failed."
        lines = self._file.read_text().split("\n")[:-1]
        rows = [row for line in lines if start <= (row := [*map(float, line.split())])[0] <= end]
        return [row[1] for row in rows], max(row[2] for row in rows)


@contextmanager
def probing(port: int, folder: Path) -> Iterator[Probe]:
    file = folder / f"probe-{port}.txt"
    command = [sys.executable, "-I", __file__, str(port)]
    with file.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        try:
            yield Probe(file, process)
        finally:
            process.kill()


def _probe(port: int) -> None:
    with suppress(PermissionError):
        os.nice(-20)
    connection = http.client.HTTPConnection("127.0.0.1", port)
    while True:
        due = time.monotonic() + _EVERY_S
        time.sleep(_EVERY_S)
        asked = time.monotonic()
        connection.request("GET", "/healthz")
        response = connection.getresponse()
        response.read()
        answered = time.monotonic()
        assert response.status == 200, response.status
        print(answered, (answered - asked) * 1000, (asked - due) * 1000, flush=True)


if __name__ == "__main__":
    _probe(int(sys.argv[1]))
