"""What a cluster has put on its servers: how many bytes, and how evenly."""

import shutil
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
from confluent_kafka import Consumer, TopicPartition

from tests.bench.scale.meters import listener
from tests.bench.scale.stage import Servers
from tests.contract.brokers import client_config
from tests.rig.api import Json
from tests.rig.deployment import Cluster
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_infra.store.cassandra.cql import CREATE_TABLES
from wakeline_infra.store.cassandra.driver import connecting

_SETTLED_S = 3


def bytes_on_disk(cluster: Cluster, servers: Servers) -> dict[str, int]:
    """Of one replica. The nodes must be stopped."""
    kafka, cassandra = (Path(psutil.Process(listener(s.port)).cwd(), "data") for s in servers)
    keyspace, topics = cluster.cassandra.keyspace, Topics.of(cluster.kafka)
    # These servers have no `nodetool`, and this is CQL's only way to flush a table.
    with connecting(cluster.cassandra, {}) as session:
        for table in CREATE_TABLES:
            flush = f"ALTER TABLE {keyspace}.{table} WITH memtable_flush_period_in_ms = 1000"
            session.execute(flush, timeout=60)
    session.cluster.shutdown()
    sizes: list[int] = []
    while len(sizes) < 2 or sizes[-1] != sizes[-2]:
        time.sleep(_SETTLED_S)
        sizes.append(_size_bytes(cassandra.glob(f"data/{keyspace}/*/*")))
    assert sizes[-1], f"Cassandra flushed nothing to {cassandra}."

    def in_topics(*names: str) -> int:
        return sum(_size_bytes(kafka.glob(f"{name}-*/*.log")) for name in names)

    return {"cassandra": sizes[-1], "kafka": in_topics(topics.inbox, topics.results)}


def _size_bytes(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):  # a compaction has just replaced it
            total += file.stat().st_size
    return total


def kafka_shares(cluster: Cluster) -> Json:
    """For each topic that was written: its records, and the share of its busiest partition."""
    shares, partitions = {}, range(cluster.kafka.partitions)
    with Consumer(client_config(cluster.kafka) | {"group.id": "bench"}) as consumer:
        for name in ("inbox", "results", "activations", "live"):
            topic = getattr(Topics.of(cluster.kafka), name)
            ends = [consumer.get_watermark_offsets(TopicPartition(topic, n))[1] for n in partitions]
            if total := sum(ends):
                shares[name] = {
                    "records": total,
                    "busiest_percent": round(100 * max(ends) / total, 1),
                }
    return shares


@asynccontextmanager
async def tallied(cluster: Cluster) -> AsyncIterator[Counter[str]]:
    """Runs the stopped nodes for the block. Afterwards the counter has each partition's writes."""
    (folder := cluster.folder / "tally").mkdir()
    shutil.copy(Path(__file__).with_name("tally.py"), folder / "sitecustomize.py")
    for node in cluster.nodes:
        node.env["PYTHONPATH"] = str(folder)
    await cluster.start()
    yield (writes := Counter())
    await cluster.stop()
    for file in folder.glob("*.txt"):
        writes.update(file.read_text().splitlines())
    assert writes, "No write was noted."


def busiest(writes: Counter[str]) -> list[list[object]]:
    """For each table: its writes and partitions, its busiest one, and that one's shares."""
    tables: dict[str, Counter[str]] = {}
    for place, count in writes.most_common():
        table, _, partition = place.partition(" ")
        tables.setdefault(table, Counter())[partition] = count
    return [
        [table, own.total(), len(own), name, 100 * most / own.total(), 100 * most / writes.total()]
        for table, own in tables.items()
        for name, most in own.most_common(1)
    ]
