"""Notes the partition of each write to Cassandra. A node loads a copy as its `sitecustomize`.

Counting rows afterwards would miss the very thing that is looked for: one row, written again and
again. This slows a node down, so nothing is timed while it is loaded.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wakeline_infra.store.cassandra import CassandraStore

_FILE = Path(__file__).with_name(f"{os.getpid()}.txt").open("w", buffering=1)


def _note(method: str, place: Callable[..., str]) -> None:
    write = getattr(CassandraStore, method)

    async def noted(store: CassandraStore, *arguments: Any) -> Any:
        print(place(*arguments), file=_FILE)
        return await write(store, *arguments)

    setattr(CassandraStore, method, noted)


for _method in ("append", "blank"):
    _note(_method, lambda log, *_: f"logs {log}")
for _method in ("claim", "replace", "put", "delete", "drop"):
    _note(_method, lambda table, partition, *_: f"{table} {partition}")
_note("raise_mark", lambda name, _: f"marks {name}")
