"""Run Wakeline and its peers in alternation, and print each ratio beside its target.

Flags that are not listed here, such as `--agents 8`, go to the harness.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from local.servers import Cassandra, Kafka
from tests.bench.lending import Lender
from tests.bench.peers.servers import CACHE
from tests.bench.report import progress, table
from tests.bench.scale.stage import servers
from tests.bench.targets import CLUSTER, MEASURES, TARGETS, Target

Result = dict[str, Any]

HERE = Path(__file__).resolve().parent
# A run is disturbed if other programs used more than this share of one core.
_QUIET = 0.1
_HEADING = ["Scenario", "Measure", "Wakeline", "", "Peer", "", "Ratio", "Target", "", "Disturbed"]


class Run(NamedTuple):
    scenario: str
    peer: str
    servers: str = ""  # of a cluster: `lent` and warm, or its `own`, which it stops to read sizes


def parse() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--only", choices=["embedded", "cluster"], help="default: both")
    parser.add_argument("--alone", action="store_true", help="run no peer, as when profiling")
    parser.add_argument("--runs", type=int, default=3, help="of each peer in each scenario (3)")
    arguments, sizes = parser.parse_known_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments, sizes


def runs_of(target: Target) -> tuple[Run, Run]:
    scenario, where = MEASURES[target.measure].scenario, ""
    if target.ours.startswith(CLUSTER):
        where = "own" if target.measure == "bytes" else "lent"
    return Run(scenario, target.ours, where), Run(scenario, target.theirs)


def install(runs: Sequence[Run]) -> None:
    """First, because the harness runs with no network."""
    # `setup` installs Restate last, so a run of it that broke off is repeated.
    if not (CACHE / "restate" / "node_modules" / "@restatedev").is_dir():
        progress(f"Installing the peers into {CACHE}")
        if subprocess.run([HERE / "peers" / "setup"], check=False).returncode:
            sys.exit("The peers could not be installed. That needs python3, npm and micromamba.")
    if any(run.servers for run in runs):
        Kafka.install()
        Cassandra.install()


def measure(run: Run, flags: Sequence[str], settings: Mapping[str, str]) -> Result | None:
    """None if the run failed. Its reason, or else its whole result, goes to standard error."""
    harness = [CACHE / "venv" / "bin" / "python", HERE / "peers" / "run.py"]
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(HERE),
        **settings,
    }
    command = [*harness, run.peer, run.scenario, *flags]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    progress(done.stdout.strip() or "It failed.")
    return json.loads(done.stdout) if done.returncode == 0 else None


def measure_all(plan: Sequence[Run], sizes: Sequence[str]) -> dict[Run, list[Result | None]]:
    results: dict[Run, list[Result | None]] = {}
    with ExitStack() as stack:
        if any(run.servers == "lent" for run in plan):
            progress("Starting Kafka and Cassandra")
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="wakeline-bench-")))
            lender = stack.enter_context(Lender(stack.enter_context(servers(folder, True))))
        for number, run in enumerate(plan, 1):
            progress(f"Run {number} of {len(plan)}: {run.peer}, {run.scenario}")
            if run.servers == "lent":
                with lender.loan() as settings:
                    result = measure(run, [*sizes, "--shared-network"], settings)
            else:
                result = measure(run, sizes, {"BENCH_WARM_UP_S": "0"})
            results.setdefault(run, []).append(result)
    return results


def row(target: Target, results: Mapping[Run, Sequence[Result | None]]) -> list[object]:
    about = MEASURES[target.measure]
    sides = [results.get(run, []) for run in runs_of(target)]
    ours, theirs = (_median(side, about.path) for side in sides)
    ratio = verdict = ""
    if isinstance(ours, float) and isinstance(theirs, float):
        ratio = ours / theirs
        met = ratio >= target.ratio if about.more_is_better else ratio <= target.ratio
        verdict = "met" if met else "MISSED"
    bound = f"{'at least' if about.more_is_better else 'at most'} {target.ratio:g}"
    done = [each for side in sides for each in side if each is not None]
    disturbed = sum(each["other_cpu_s"] > _QUIET * each["wall_s"] for each in done)
    return [
        *(about.scenario, about.title, target.ours, ours, target.theirs, theirs),
        *(ratio, bound, verdict, f"{disturbed} of {len(done)}"),
    ]


def _median(results: Sequence[Result | None], path: str) -> float | str:
    if not results or None in results:
        return "failed" if results else "not run"
    keys = path.split(".")
    return float(statistics.median(reduce(dict.__getitem__, keys, each) for each in results))


def main() -> int:
    arguments, sizes = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no server stays paused
    targets = [
        target
        for target in TARGETS
        if target.measure in arguments.measures
        and arguments.only in (None, "cluster" if target.ours.startswith(CLUSTER) else "embedded")
    ]
    sides = 1 if arguments.alone else 2
    runs = list(dict.fromkeys(run for target in targets for run in runs_of(target)[:sides]))
    install(runs)
    # In turn, so that a drift in the machine's speed falls on every peer alike. The cluster's bytes
    # do not depend on that speed, and cost three starts of its servers, so they are read once.
    plan = [run for run in runs if run.servers != "own"] * arguments.runs
    results = measure_all(plan + [run for run in runs if run.servers == "own"], sizes)
    print(table(_HEADING, [row(target, results) for target in targets]))
    return int(any(None in each for each in results.values()))


if __name__ == "__main__":
    sys.exit(main())
