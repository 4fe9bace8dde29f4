"""`[kafka]`, `[cassandra]`, `[fleet]` and `[log]`."""

from typing import Annotated, Literal

from msgspec import Meta

from wakeline_schemas.settings.section import Count, Port, Seconds, Section


class KafkaSettings(Section, frozen=True, kw_only=True):
    bootstrap_servers: str
    topic_prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")] = "wakeline"
    replicas: Count = 3
    partitions: Count = 24  # the most workers that can share the load
    retention: Seconds = 7 * 86400  # of the inbox, results and dead-letter topics
    options: dict[str, str | int | float | bool] = {}  # passed to librdkafka


class CassandraSettings(Section, frozen=True, kw_only=True):
    contact_points: Annotated[list[str], Meta(min_length=1)]
    port: Port = 9042
    keyspace: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]{0,47}$")] = "wakeline"
    replicas: Count = 3
    local_dc: str | None = None
    username: str | None = None
    password_env: str | None = None
    tls: bool = False
    tls_ca_file: str | None = None
    # What every node's certificate must be for. By default, that node's IP address.
    tls_server_name: Annotated[str, Meta(pattern=r"^[\w-]{1,63}(\.[\w-]{1,63})*$")] | None = None
    accept_periodic_commitlog: bool = False  # a crash of every replica then loses recent commits


class FleetSettings(Section, frozen=True, kw_only=True):
    reconcile_every: Seconds = 5.0
    lease: Seconds = 10.0  # how long a new owner keeps off after the old one's last heartbeat
    short_turn: Annotated[float, Meta(ge=0, le=3600)] = 2.0  # a leaving run goes on this long
    drain_timeout: Seconds = 900.0  # room for a long reply, and then for a tool's whole timeout
    max_runs: Count = 4096
    cache_mb: Count = 256


class LogSettings(Section, frozen=True, kw_only=True):
    format: Literal["json", "text"] | None = None  # by default, text on a terminal
    level: Literal["debug", "info", "warning", "error"] = "info"
