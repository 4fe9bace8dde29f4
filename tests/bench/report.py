"""What the benchmarks print for people: tables, and progress on standard error."""

import sys
import time
from collections.abc import Sequence

_STARTED = time.monotonic()


def progress(text: str) -> None:
    minutes, seconds = divmod(round(time.monotonic() - _STARTED), 60)
    print(f"[{minutes:2}:{seconds:02}] {text}", file=sys.stderr, flush=True)


def table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(heading, *cells, strict=True)]
    lines = [heading, ["-" * width for width in widths], *cells]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
