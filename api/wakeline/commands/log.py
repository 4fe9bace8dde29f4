"""`wakeline log`: one event a line, beside a graph."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Final

import msgspec

from wakeline.client import Client
from wakeline.commands.connection import connect
from wakeline.commands.graph import WIDTH, Row, rows_of, side_head
from wakeline.commands.outline import Outline
from wakeline.commands.summary import is_failure, summary_of
from wakeline.commands.terminal import CYAN, DIM, GREEN, RED, YELLOW, as_json, excerpt, styled
from wakeline_schemas.errors import NotFound
from wakeline_schemas.limits import MIB
from wakeline_schemas.values import JsonObject

_PIPED_COLUMNS: Final = 160
_HELD_BYTES: Final = 32 * MIB


def run(arguments: Namespace) -> int:
    client = connect(arguments)
    events = _events(client, arguments.agent, arguments.head, arguments.after)
    if arguments.json:
        for event in events:
            print(as_json(event))
        return 0
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_COLUMNS
    # A revert marks earlier lines, and a history may be too long to hold in memory.
    with SpooledTemporaryFile(_HELD_BYTES) as spool:
        outline = Outline(_copied(events, spool))
        spool.seek(0)
        again = map(msgspec.json.decode, spool)
        for row in rows_of(again, outline, arguments.head, partial(_side_of, client)):
            print(_line(row, max(4, len(str(outline.tip))), columns))
    return 0


def _copied(events: Iterator[JsonObject], file: IO[bytes]) -> Iterator[JsonObject]:
    for event in events:
        file.write(msgspec.json.encode(event) + b"\n")
        yield event


def _events(client: Client, agent: str, head: str, after: int) -> Iterator[JsonObject]:
    return (event.json for event in client.events(agent, head=head, after=after))


def _side_of(client: Client, start: JsonObject) -> list[JsonObject]:
    try:
        return list(_events(client, start["agent"], side_head(start), start["seq"]))
    except NotFound:  # the summarizer is made a moment after its start is stored
        return []


def _line(row: Row, seq_columns: int, columns: int) -> str:
    lanes = row.lanes.ljust(WIDTH)
    if (event := row.event) is None:
        return f"{lanes} {' ' * seq_columns} {styled(row.label, GREEN)}"
    words = [
        (str(event["seq"]).rjust(seq_columns), YELLOW),
        (f"({row.label})" if row.label else "", GREEN),
        (event["type"], RED if is_failure(event) else CYAN),
    ]
    room = max(20, columns - WIDTH - sum(len(text) + 1 for text, _ in words if text) - 1)
    shown = [*words, (excerpt(summary_of(event), room), None)]
    return " ".join([lanes, *(styled(t, DIM if row.reverted else s) for t, s in shown if t)])
