"""Time, CPU and memory, and the few statistics that are printed."""

import asyncio
import math
import statistics
import time
from collections.abc import Awaitable, Iterable
from pathlib import Path

import psutil

from tests.bench.scale.stage import Stage
from tests.rig.deployment import DeployedNode, Deployment


async def timed_ms(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


def spread(values: Iterable[float]) -> dict[str, float]:
    ordered = sorted(values)
    return {
        "count": len(ordered),
        "median": round(statistics.median(ordered), 2),
        "p99": round(ordered[math.ceil(len(ordered) * 0.99) - 1], 2),
        "worst": round(ordered[-1], 2),
    }


def memory_mb(node: DeployedNode) -> int:
    return round(psutil.Process(node.process.pid).memory_info().rss / 2**20)


def peak_memory_mb(node: DeployedNode) -> int:
    """Since it started, as the kernel has recorded it."""
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


class Cpu:
    """What the nodes of each role and the servers have used since this was made."""

    def __init__(self, stage: Stage, deployment: Deployment) -> None:
        self._pids = {
            server.name.lower(): [listener(server.port)] for server in stage.servers or ()
        }
        for node in deployment.nodes:
            self._pids.setdefault(node.role, []).append(node.process.pid)
        self._start = self._totals_s()

    def used_s(self) -> dict[str, float]:
        return {name: round(s - self._start[name], 2) for name, s in self._totals_s().items()}

    def _totals_s(self) -> dict[str, float]:
        return {
            name: sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)
            for name, pids in self._pids.items()
        }


async def idle_cpu_percent(stage: Stage, deployment: Deployment, span_s: float) -> dict[str, float]:
    """Of one core."""
    cpu = Cpu(stage, deployment)
    await asyncio.sleep(span_s)
    return {name: round(100 * used_s / span_s, 2) for name, used_s in cpu.used_s().items()}


def listener(port: int) -> int:
    """By its port, since a server that was running already is no child of ours."""
    for each in psutil.net_connections("tcp"):
        if each.status == psutil.CONN_LISTEN and each.laddr.port == port and each.pid:
            return each.pid
    raise LookupError(f"No process of this user listens on port {port}.")
