"""A store as the statements that make it again. They pass by Wakeline's adapters on purpose:
a later version meets the old tables, and not only the old values.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cassandra.concurrent import execute_concurrent

from tests.rig.deployment import Cluster, Deployment
from wakeline_infra.store.cassandra.driver import connecting

_COLUMNS = """SELECT column_name, kind FROM system_schema.columns
    WHERE keyspace_name = %s AND table_name = %s"""
_REPLICATION = "{'class': 'NetworkTopologyStrategy', 'datacenter1': 1}"
_SCHEMA_TIMEOUT_S = 60


def dump(deployment: Deployment) -> list[str]:
    if isinstance(deployment, Cluster):
        with _session(deployment) as session:
            return list(_dump_keyspace(session, deployment.cassandra.keyspace))
    with closing(sqlite3.connect(_database(deployment))) as database:
        return list(database.iterdump())


def restore(deployment: Deployment, statements: list[str]) -> None:
    """Before it starts. A cluster's topics are new, so every activation has been lost."""
    if not isinstance(deployment, Cluster):
        _database(deployment).parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(_database(deployment))) as database:
            database.executescript("\n".join(statements))
        return
    keyspace = deployment.cassandra.keyspace
    with _session(deployment) as session:
        create = f"CREATE KEYSPACE {keyspace} WITH replication = {_REPLICATION}"
        session.execute(create, timeout=_SCHEMA_TIMEOUT_S)
        session.set_keyspace(keyspace)
        for table in (each for each in statements if each.startswith("CREATE")):
            session.execute(table, timeout=_SCHEMA_TIMEOUT_S)
        rows = [(each, None) for each in statements if not each.startswith("CREATE")]
        execute_concurrent(session, rows, concurrency=8)


def dump_repositories(deployment: Deployment) -> dict[str, bytes | None]:
    root = _repositories(deployment)
    return {
        str(path.relative_to(root)): None if path.is_dir() else path.read_bytes()
        for path in sorted(root.rglob("*"))
    }


def restore_repositories(deployment: Deployment, files: dict[str, bytes | None]) -> None:
    """Without their sandboxes, which are made again."""
    for name, content in files.items():
        if content is None:
            (_repositories(deployment) / name).mkdir(parents=True)
        else:
            (_repositories(deployment) / name).write_bytes(content)


def _dump_keyspace(session, keyspace: str) -> Iterator[str]:
    for _, kind, table, create in list(session.execute(f"DESCRIBE KEYSPACE {keyspace}")):
        if kind != "table":
            continue
        yield " ".join(create.replace(f"{keyspace}.", "").split())
        columns = dict(list(session.execute(_COLUMNS, (keyspace, table))))
        # A mark's timestamp is its value, so a row must come back with the one that it had.
        times = [f"writetime({name})" for name, kind in columns.items() if kind == "regular"]
        selected = ", ".join([*columns, *times])
        for (text,) in session.execute(f"SELECT JSON {selected} FROM {keyspace}.{table}"):
            row = json.loads(text)
            written = max(filter(None, map(row.pop, times)))
            values = json.dumps({name: each for name, each in row.items() if each is not None})
            quoted = values.replace("'", "''")
            yield f"INSERT INTO {table} JSON '{quoted}' DEFAULT UNSET USING TIMESTAMP {written}"


@contextmanager
def _session(deployment: Cluster):
    with connecting(deployment.cassandra, {}) as session:
        yield session
    session.cluster.shutdown()


def _repositories(deployment: Deployment) -> Path:
    named = deployment.config.get("sandbox", {}).get("repositories")
    return Path(named or deployment.folder / "data" / "repositories")


def _database(deployment: Deployment) -> Path:
    return deployment.folder / "data" / "wakeline.db"
