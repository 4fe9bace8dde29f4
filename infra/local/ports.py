"""Loopback ports: finding free ones, and naming taken ones before a server trips on them."""

import random
import socket

from local.errors import SetupError

HOST = "127.0.0.1"

# Below the range that kernels give to outgoing connections, so that no client can take
# a server's port while that server is stopped for a restart.
_CANDIDATES = range(20000, 32000)
_handed_out: set[int] = set()


def is_free(port: int, host: str = HOST) -> bool:
    with socket.socket() as probe:
        # Servers set this too: connections that linger from an earlier run do not block them.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError:
            return False
    return True


def is_listening(port: int, host: str = HOST) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host, port)) == 0


def free_port() -> int:
    # Not the module's generator: a test that seeds it would give every process the same ports.
    for port in random.SystemRandom().sample(_CANDIDATES, 200):
        if port not in _handed_out and is_free(port):
            _handed_out.add(port)
            return port
    raise SetupError(f"No free port was found between {_CANDIDATES.start} and {_CANDIDATES.stop}.")


def require_free(port: int, wanted_by: str, host: str = HOST) -> None:
    if not is_free(port, host):
        raise SetupError(
            f"{wanted_by} needs {host}:{port}, which is in use. Stop the program that has it."
        )
