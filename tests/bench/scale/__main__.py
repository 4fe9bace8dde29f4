"""Run the named benchmarks, or all. Each prints one line of JSON for each store, and any tables."""

import argparse
import json
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from tests.bench.report import progress
from tests.bench.scale import burst, failover, flat, gaps, load, resting, streams, width
from tests.bench.scale.stage import Stage, servers

BENCHMARKS = {
    "gaps": gaps,
    "flat": flat,
    "failover": failover,
    "streams": streams,
    "load": load,
    "burst": burst,
    "width": width,
    "resting": resting,  # last, since Cassandra goes on compacting what it leaves behind
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make scale", description=__doc__, allow_abbrev=False)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--store", choices=["sqlite", "cassandra"], help="default: both")
    defaults: dict[str, list[str]] = {}
    for name, benchmark in BENCHMARKS.items():
        for size, value in benchmark.SIZES.items():
            defaults.setdefault(size, []).append(f"{name}: {value}")
    for size, uses in defaults.items():
        kind = factor if size == "scale" else positive
        parser.add_argument(f"--{size.replace('_', '-')}", type=kind, help=", ".join(uses))
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name}; choose from {', '.join(BENCHMARKS)}")
    return arguments


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def factor(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise ValueError(text)
    return float(text)


def main() -> None:
    arguments = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are stopped
    runs = [
        (name, store)
        for name in arguments.names or BENCHMARKS
        for store in BENCHMARKS[name].STORES
        if arguments.store in (None, store)
    ]
    if not runs:
        sys.exit(f"Nothing that was named runs on {arguments.store}.")
    failed = 0
    needed = any(store == "cassandra" for _, store in runs)
    with TemporaryDirectory(prefix="wakeline-scale-") as top, servers(Path(top), needed) as pair:
        for name, store in runs:
            benchmark, started = BENCHMARKS[name], time.monotonic()
            sizes = {key: getattr(arguments, key) or n for key, n in benchmark.SIZES.items()}
            progress(f"{name} on {store}")
            with TemporaryDirectory(dir=top) as folder:
                stage = Stage(Path(folder), pair if store == "cassandra" else None)
                figures = uvloop.run(benchmark.measure(stage, **sizes))
            about = {"benchmark": name, "store": store, "sizes": sizes}
            wall_s = round(time.monotonic() - started)
            tables = figures.pop("tables", [])
            print(json.dumps(about | figures | {"wall_s": wall_s}), *tables, sep="\n\n", flush=True)
            failed += figures.get("failed", 0)
    if failed:
        sys.exit(f"{failed} cases failed.")


if __name__ == "__main__":
    main()
