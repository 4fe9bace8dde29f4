#!/usr/bin/env python3
"""Run one scenario against one peer and print the figures as one line of JSON."""

import argparse
import fcntl
import json
import os
import signal
import socket
import struct
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True

# Inherited settings could turn on tracing uploads or point a peer at another server.
PEER_SETTINGS = ("DBOS", "GRANIAN", "LANGCHAIN", "LANGSMITH", "OTEL", "PG", "RESTATE", "TEMPORAL")


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("peer", help="langgraph, langgraph-delta, dbos, restate or temporal")
    add("scenario", choices=["throughput", "streaming", "long", "wake"])
    add("--seed", type=int, default=1)
    add("--agents", type=positive, default=64, help="throughput, streaming: agents at once (64)")
    add("--turns", type=positive, default=3, help="throughput: turns per agent (3)")
    add("--processes", type=positive, help="throughput: application processes (the peer's best)")
    add("--iterations", type=positive, default=1250, help="long: rounded down to turns (1250)")
    add("--tries", type=positive, default=200, help="wake: agents woken, one by one (200)")
    add("--cap", type=positive, default=150, help="long, wake: seconds of timed turns (150)")
    add("--shared-network", action="store_true", help="to reach servers that already run")
    return parser.parse_args()


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    return round(value, 2) if isinstance(value, float) else value


def isolate() -> None:
    """Move to a network of loopback alone: Restate looks for a newer release whatever is set."""
    if os.environ.get("PEERS_ISOLATED") is None:
        user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        command = ["unshare", "--net", *user, sys.executable, *sys.argv]
        os.execvpe("unshare", command, {**os.environ, "PEERS_ISOLATED": "1"})
    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    from servers import CACHE

    args = parse()
    if sys.prefix == sys.base_prefix:  # not in a virtual environment: use the one from ./setup
        python = CACHE / "venv" / "bin" / "python"
        if not python.exists():
            sys.exit("The peers are not installed: run ./setup first.")
        os.execv(python, [str(python), *sys.argv])
    if not args.shared_network:
        isolate()

    for name in [name for name in os.environ if name.startswith(PEER_SETTINGS)]:
        del os.environ[name]
    os.environ.update(LANGSMITH_TRACING="false", DO_NOT_TRACK="1", PYTHONDONTWRITEBYTECODE="1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped

    from scenarios import SCENARIOS, find_peer

    try:
        peer = find_peer(args.peer)
    except (KeyError, ModuleNotFoundError) as error:
        sys.exit(f"Cannot load peer {args.peer}: {error!r}")
    start = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        result = SCENARIOS[args.scenario](args, peer.backend(Path(folder)))
    line = {
        "peer": args.peer,
        "scenario": args.scenario,
        "seed": args.seed,
        **result,
        "run_s": time.perf_counter() - start,
        "versions": {package: version(package) for package in peer.packages},
    }
    print(json.dumps(rounded(line)))


if __name__ == "__main__":
    main()
