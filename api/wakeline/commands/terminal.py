"""Writing text that a model, a tool or a user chose, where a terminal could obey it."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import Final, TextIO

DIM: Final = "2"
RED: Final = "31"
GREEN: Final = "32"
YELLOW: Final = "33"
CYAN: Final = "36"

_PATCH_STYLES: Final = {"+": GREEN, "-": RED, "@": CYAN}
# Control characters but for tab and newline, and the marks that reorder the text around them.
_UNSAFE: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def use_utf8() -> None:
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")


def safe(text: str) -> str:
    """The escapes are JSON's, so a JSON text keeps its value."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r", ""))


def styled(text: str, style: str | None) -> str:
    text = safe(text)
    return f"\x1b[{style}m{text}\x1b[0m" if style and text and _has_colour(sys.stdout) else text


@cache  # `log` would ask four times a line
def _has_colour(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb" and stream.isatty()


def excerpt(text: str, characters: int) -> str:
    """The start of `text`, on one line."""
    line = " ".join(text.split(maxsplit=characters)[:characters])
    return line if len(line) <= characters else f"{line[: characters - 1]}…"


def as_json(value: object, indent: int | None = None) -> str:
    return safe(json.dumps(value, ensure_ascii=False, indent=indent))


def print_patch(lines: Iterable[str]) -> None:
    for line in lines:
        print(styled(line, _PATCH_STYLES.get(line[:1])), flush=True)


def report(text: str) -> None:
    """One line on stderr."""
    print(safe(" ".join(text.splitlines())), file=sys.stderr, flush=True)
