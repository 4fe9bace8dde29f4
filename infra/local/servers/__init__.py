"""Kafka and Cassandra on loopback, alone or replicated, installed at their first start."""

from local.servers.cassandra import Cassandra
from local.servers.kafka import Kafka
from local.servers.kcat import kcat
from local.servers.server import running

__all__ = ["Cassandra", "Kafka", "kcat", "running"]
