"""Runs seeds, and exits with 1 at a violation, or if a fault, feature or race never occurred."""

import argparse
import hashlib
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.coverage import EXPECTED
from tests.simulation.run import simulate

_ENOUGH_SEEDS = 300  # to meet the rarest race, as a rule
# Any change to the product shifts the seeds, so one that is missing may only be late.
_SPARE_SEEDS = 900
_SPARE_BATCH = 50


def main():
    parser = argparse.ArgumentParser(prog="make simulate ARGS=", description=__doc__)
    parser.add_argument("--seeds", type=_positive, default=_ENOUGH_SEEDS, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the first of them")
    parser.add_argument("--seed", type=int, help="run this one alone, and print its trace")
    parser.add_argument("--jobs", type=_positive, default=os.cpu_count(), help="processes")
    options = parser.parse_args()
    if options.seed is not None:
        outcome = simulate(options.seed, echo=print)
        print(*outcome.violations, f"Trace {outcome.digest}.", sep="\n")
        return bool(outcome.violations)
    return _many(range(options.first, options.first + options.seeds), options.jobs)


def _many(seeds, jobs):
    started, times, runs, failed = time.monotonic(), Counter(), Counter(), 0
    trace, ran = hashlib.sha256(), 0

    def missing():
        return [name for name in EXPECTED if not times[name] and len(seeds) >= _ENOUGH_SEEDS]

    def outcomes(pool):
        yield from pool.map(simulate, seeds, chunksize=5)
        for first in range(seeds.stop, seeds.stop + _SPARE_SEEDS, _SPARE_BATCH):
            if missing() and not failed:
                yield from pool.map(simulate, range(first, first + _SPARE_BATCH), chunksize=5)

    with ProcessPoolExecutor(jobs) as pool:
        for seed, violations, tally, digest in outcomes(pool):
            ran += 1
            trace.update(digest.encode())
            times += tally
            runs.update(list(+tally))
            failed += bool(violations)
            for violation in violations[:3]:
                print(f"Seed {seed}. {violation}", flush=True)
    print(f"{'times':>9} {'seeds':>6}")
    for name in sorted(EXPECTED):
        print(f"{times[name]:9} {runs[name]:6}  {name}")
    for name in missing():
        print(f"Never occurred: {name}")
    print(f"Trace {trace.hexdigest()[:16]}.")
    print(f"{ran} seeds in {time.monotonic() - started:.0f} s, {failed} with a violation.")
    return bool(failed or missing())


def _positive(text):
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("It must be at least 1.")
    return number


if __name__ == "__main__":
    sys.exit(main())
