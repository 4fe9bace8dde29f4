"""From the measured cost of an event to the machines for a load. All of this is calculated."""

from collections.abc import Mapping
from math import ceil

from tests.bench.report import table

REFERENCE_EVENTS_PER_S = 5800
_BUSY = 0.6  # the rest is for peaks, and for the loss of a node
_REPLICAS = 3
_SERVER_CORES = 8
_PARTITIONS = 24  # the default
_HEADING = [
    *("Load (calculated)", "Events a second", "Workers", "API nodes", "Partitions"),
    *("Cassandra nodes", "Kafka brokers", "Cassandra, GB a day", "Kafka, GB a day"),
]


def sizing(cpu_s_per_event: Mapping[str, float], bytes_per_event: Mapping[str, float]) -> str:
    def row(times: int) -> list[object]:
        rate = times * REFERENCE_EVENTS_PER_S
        cores = {role: rate * cpu_s / _BUSY for role, cpu_s in cpu_s_per_event.items()}
        workers, apis = (max(2, ceil(cores[role])) for role in ("worker", "api"))
        partitions = ceil(2 * workers / _PARTITIONS) * _PARTITIONS
        servers = ("cassandra", "kafka")
        nodes = (max(_REPLICAS, ceil(cores[each] * _REPLICAS / _SERVER_CORES)) for each in servers)
        disk_gb = (bytes_per_event[each] * rate * 86400 * _REPLICAS / 1e9 for each in servers)
        return [f"{times}x", rate, workers, apis, partitions, *nodes, *disk_gb]

    return (
        f"{table(_HEADING, [row(times) for times in (1, 10, 100)])}\n"
        f"A worker or API node has one core, and a server {_SERVER_CORES}, each {_BUSY:.0%} busy. "
        f"Each of {_REPLICAS} replicas costs what the one measured did. "
        "A worker has at least two partitions. Servers are counted by CPU alone."
    )
