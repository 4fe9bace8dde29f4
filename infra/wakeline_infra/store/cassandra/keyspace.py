"""Creating the keyspace, and refusing one that would not keep the guarantees."""

import asyncio
from collections.abc import Mapping
from typing import Final

from cassandra import OperationTimedOut
from cassandra.cluster import NoHostAvailable, Session

from wakeline_infra import metrics
from wakeline_infra.store.cassandra import cql
from wakeline_infra.store.cassandra.driver import connecting, local_nodes
from wakeline_schemas.errors import Misconfigured, Unavailable
from wakeline_schemas.settings import CassandraSettings

_SCHEMA_TIMEOUT_S: Final = 60


async def migrate_cassandra(settings: CassandraSettings, environ: Mapping[str, str]) -> None:
    """Create what is missing. Safe to repeat, and to run from several places at once."""
    await asyncio.to_thread(_migrate, settings, environ)


def _migrate(settings: CassandraSettings, environ: Mapping[str, str]) -> None:
    with connecting(settings, environ) as session:
        nodes = local_nodes(session)
        if len(nodes) < settings.replicas:
            raise Misconfigured(
                f"cassandra.replicas is {settings.replicas}, but the data centre has "
                f"{len(nodes)} node(s). Add nodes, or lower it and accept the risk."
            )
        # Two nodes that create one table at once give it two ids. Every migration therefore
        # picks the same node, which applies schema changes one at a time.
        node = next((each for each in nodes if each.is_up), None)
        if node is None:
            raise Unavailable("No Cassandra node of the local data centre is up.")
        # Looking first lets a role that may not create keyspaces use one that was made for it.
        if _replication(session, settings) is None:
            session.execute(
                cql.CREATE_KEYSPACE.format(keyspace=settings.keyspace),
                (node.datacenter, settings.replicas),
                timeout=_SCHEMA_TIMEOUT_S,
                host=node,
            )
        _check_replication(session, settings)
        # Sent together, they share the wait for the other nodes to agree.
        creations = [
            session.execute_async(
                cql.CREATE_TABLES[table].format(keyspace=settings.keyspace, table=table),
                timeout=_SCHEMA_TIMEOUT_S,
                host=node,
            )
            for table in _missing_tables(session, settings)
        ]
        for creation in creations:
            creation.result()
    session.cluster.shutdown()


def check_keyspace(session: Session, settings: CassandraSettings) -> None:
    _check_replication(session, settings)
    if missing := _missing_tables(session, settings):
        raise Misconfigured(
            f"The table {settings.keyspace}.{missing[0]} is missing: run wakeline migrate."
        )
    if not settings.accept_periodic_commitlog:
        _check_commitlogs(session)
    metrics.SERVER_UP.labels("cassandra").set_function(lambda: _has_quorum(session, settings))


def _has_quorum(session: Session, settings: CassandraSettings) -> bool:
    """With more nodes down than this, some rows may have no quorum."""
    down = sum(not node.is_up for node in local_nodes(session))
    return down <= (settings.replicas - 1) // 2


def _replication(session: Session, settings: CassandraSettings) -> Mapping[str, str] | None:
    row = session.execute(cql.REPLICATION, (settings.keyspace,)).one()
    return None if row is None else dict(row[0])


def _missing_tables(session: Session, settings: CassandraSettings) -> list[str]:
    present = {name for (name,) in session.execute(cql.TABLE_NAMES, (settings.keyspace,))}
    return [table for table in cql.CREATE_TABLES if table not in present]


def _check_replication(session: Session, settings: CassandraSettings) -> None:
    replication = _replication(session, settings)
    if replication is None:
        raise Misconfigured(f"The keyspace {settings.keyspace} is missing: run wakeline migrate.")
    centre = local_nodes(session)[0].datacenter
    factor = replication.get(centre) or replication.get("replication_factor", "0")
    # In "3/1", one of the three is transient and does not keep the data.
    total, _, transient = factor.partition("/")
    replicas = int(total) - int(transient or 0)
    if replicas < settings.replicas:
        raise Misconfigured(
            f"cassandra.replicas is {settings.replicas}, but the keyspace {settings.keyspace} has "
            f"{replicas} in {centre}. Alter the keyspace and repair it, or lower the setting."
        )


def _check_commitlogs(session: Session) -> None:
    answers = [
        (node, session.execute_async(cql.COMMITLOG_SYNC, host=node))
        for node in local_nodes(session)
    ]
    for node, answer in answers:
        try:
            row = answer.result().one()
        except (NoHostAvailable, OperationTimedOut):
            continue  # One node being down must not keep every process from starting.
        if row is not None and row[0] == "periodic":
            raise Misconfigured(
                f"Cassandra at {node.address} has commitlog_sync: periodic, so a crash can lose "
                "commits. Use batch or group, or set cassandra.accept_periodic_commitlog."
            )
