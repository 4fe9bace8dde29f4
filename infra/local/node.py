"""A `wakeline` process as a child: an API node, a worker, or the embedded or sandbox service."""

import http.client
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from local.ports import HOST, require_free
from local.process import Child, Command

_START_TIMEOUT_S = 120


def wakeline(*arguments: str | Path) -> Command:
    # The venv is rarely activated, so PATH may have no `wakeline`, or somebody else's.
    return [Path(sys.executable).with_name("wakeline"), *arguments]


class Node(Child):
    def __init__(
        self,
        role: str,
        port: int,
        options: Command,
        log_folder: Path,
        env: Mapping[str, str] | None = None,
    ) -> None:
        require_free(port, f"wakeline {role}")
        self.port = port
        self.url = f"http://{HOST}:{port}"
        command = wakeline(role, *options, "--port", str(port))
        log = log_folder / f"{role}-{port}.log"
        super().__init__(f"wakeline {role} on port {port}", command, log, env=env)

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: answers_ok(self.port, "/readyz"), _START_TIMEOUT_S)


def answers_ok(port: int, path: str) -> bool:
    # Not urllib, which would send a request for loopback to the user's HTTP proxy.
    with closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
