"""`make chaos`: the replicated cluster, and then the embedded service."""

import argparse
import asyncio
import random
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from local.errors import SetupError
from tests.chaos.stages import OnSmallDisk, Replicated
from tests.chaos.trial import run_trial
from tests.e2e.faults import quick

# Each with its changes to the configuration, and its share of `--minutes`.
_STAGES = {"cluster": (Replicated, {}, 1), "embedded": (OnSmallDisk, quick("embedded"), 0.2)}


async def _run(names: list[str], minutes: float, seed: int, folder: Path) -> bool:
    # Each process that is starting holds a thread, and a kill must not wait behind those.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
    passed = True
    for name in names:
        stage, changes, share = _STAGES[name]
        print(f"Starting: {name}, seed {seed}. Logs are in {folder / name}", flush=True)
        (folder / name).mkdir()
        deploy = partial(stage, folder / name)
        report = await run_trial(deploy, changes, seconds=minutes * 60 * share, seed=seed)
        print(report, flush=True)
        passed &= not report.violations
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    parser.add_argument(
        "--minutes",
        type=float,
        default=5,
        help="of faults on the cluster (5); the embedded service gets a fifth as many",
    )
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the choices, not the timing"
    )
    parser.add_argument("--only", choices=_STAGES)
    options = parser.parse_args()
    if not 0 <= options.minutes <= 24 * 60:
        parser.error("--minutes must be from 0 to 1440")
    folder = Path(tempfile.mkdtemp(prefix="wakeline-chaos-"))
    names = [options.only] if options.only else list(_STAGES)
    try:
        passed = asyncio.run(_run(names, options.minutes, options.seed, folder))
    except KeyboardInterrupt:
        shutil.rmtree(folder)
        return 130
    except SetupError as error:
        print(error, file=sys.stderr)
        passed = False
    if passed:
        shutil.rmtree(folder)
    print("Passed." if passed else f"FAILED. The logs are kept in {folder}")
    return 0 if passed else 1


sys.exit(main())
