"""What Wakeline aims for: each of its figures as a ratio to a peer's."""

from typing import NamedTuple

EMBEDDED, CLUSTER, DELTA = "wakeline", "wakeline-cluster", "langgraph-delta"


class Measure(NamedTuple):
    title: str
    scenario: str
    path: str  # to its figure in a result
    more_is_better: bool = False


class Target(NamedTuple):
    measure: str
    ours: str
    theirs: str
    ratio: float


MEASURES = {
    "streaming": Measure("CPU an iteration, ms", "streaming", "runtime_cpu_ms_per_iteration"),
    "listened": Measure("CPU with listeners, ms", "streaming", "runtime_cpu_ms_per_iteration"),
    "throughput": Measure("Iterations a second", "throughput", "iterations_per_s", True),
    "bytes": Measure("Bytes kept an iteration", "throughput", "bytes_per_iteration.data"),
    "wake": Measure("Median, ms", "wake", "p50_ms"),
    "late": Measure("A late iteration, ms", "long", "last_ms_per_iteration"),
    "fork": Measure("Fork, ms", "long", "fork_ms"),
    "history": Measure("Whole history, ms", "long", "cold_load_ms"),
}
TARGETS = [
    Target("streaming", EMBEDDED, DELTA, 0.5),
    Target("streaming", CLUSTER, DELTA, 1),
    Target("listened", f"{EMBEDDED}-listened", DELTA, 1),
    Target("listened", f"{CLUSTER}-listened", DELTA, 1.5),
    Target("throughput", EMBEDDED, "restate", 2),
    Target("throughput", CLUSTER, DELTA, 1),
    Target("throughput", CLUSTER, "temporal", 5),
    Target("bytes", EMBEDDED, "restate", 0.75),
    Target("bytes", CLUSTER, "restate", 1),
    Target("wake", EMBEDDED, DELTA, 0.5),
    Target("wake", CLUSTER, "temporal", 1),
    Target("late", EMBEDDED, "dbos", 0.25),
    Target("late", CLUSTER, "dbos", 2),
    Target("fork", EMBEDDED, "dbos", 0.1),
    Target("fork", CLUSTER, "dbos", 0.25),
    Target("history", EMBEDDED, "dbos", 2),
    Target("history", CLUSTER, "dbos", 4),
]
