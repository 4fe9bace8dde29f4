"""`make simulate`, as CI runs it."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation.run import simulate


def run(*arguments, **environ):
    command = sys.executable, "-m", "tests.simulation", *map(str, arguments)
    root, env = Path(__file__).parents[2], os.environ | environ
    return subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)


@pytest.mark.timeout(900)
def test_no_seed_breaks_a_guarantee_and_every_fault_feature_and_race_occurs():
    done = run()
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_seed_replays_exactly_in_a_process_with_other_hashes():
    digests = [simulate(seed).digest for seed in reversed(range(12))][::-1]
    assert len(set(digests)) == len(digests)
    here = hashlib.sha256("".join(digests).encode()).hexdigest()[:16]
    assert f"Trace {here}." in run("--seeds", 12, PYTHONHASHSEED="1").stdout


def test_one_seed_prints_its_trace():
    trace = run("--seed", 3).stdout
    assert "POST /agents" in trace and "commits" in trace
    assert f"Trace {simulate(3).digest}." in trace
