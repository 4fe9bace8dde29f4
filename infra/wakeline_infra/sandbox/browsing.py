"""Listing and searching. What git ignores is left out, unless the path points into it."""

import os
from collections import Counter
from dataclasses import replace
from typing import Final

from wakeline_infra.sandbox.checkout import Checkout
from wakeline_infra.sandbox.editing import counted, shortened
from wakeline_infra.sandbox.paths import resolve
from wakeline_infra.sandbox.port import ListFiles, SearchFiles
from wakeline_infra.sandbox.programs import TimedOut, readable
from wakeline_schemas.errors import Invalid, NotFound
from wakeline_schemas.limits import MIB

_ENTRIES: Final = 400
_MATCHES: Final = 150
_MATCH_CHARACTERS: Final = 300
_PATTERN_CHARACTERS: Final = 2000
_SEARCH_S: Final = 20
# A short pattern can take gigabytes to compile.
_BOUNDED: Final = ("/bin/sh", "-c", 'ulimit -d 524288 2>/dev/null; exec "$@"', "git")


def list_files(checkout: Checkout, action: ListFiles) -> str:
    path = _existing(checkout, action.path)
    if not (folder := checkout.files / path).is_dir():
        return path
    prefix = "" if path == "." else f"{path}/"
    if not (entries := checkout.git.names("ls-files", "--", path)):
        with os.scandir(folder) as found:
            names = (each.name + "/" * each.is_dir(follow_symlinks=False) for each in found)
            return _listing(sorted(prefix + name for name in names)) or f"{path} is empty."
    notes = []
    if len(entries) > _ENTRIES:
        notes.append(f"[{len(entries)} files in all. List a folder to see inside it.]")
        tops = Counter("".join(each.removeprefix(prefix).partition("/")[:2]) for each in entries)
        entries = [
            prefix + top + (f" ({counted(count, 'file')})" if top.endswith("/") else "")
            for top, count in tops.items()
        ]
    others = ("--others", "--ignored", "--exclude-standard", "--directory")
    if ignored := checkout.git.names("ls-files", *others, "--", path):
        notes.append(f"[Ignored, so not committed: {shortened(', '.join(ignored), 1000)}]")
    return "\n".join([_listing(entries), *notes])


def search(checkout: Checkout, action: SearchFiles) -> str:
    if "\0" in action.pattern or not 0 < len(action.pattern) <= _PATTERN_CHARACTERS:
        reason = f"A pattern has 1 to {_PATTERN_CHARACTERS} characters, and no NUL."
        raise Invalid("invalid_pattern", reason)
    path = _existing(checkout, action.path)
    options = ["--line-number", "-I", "--extended-regexp", "--threads=2"]
    options += ["--ignore-case"] * action.ignore_case
    if path != "." and not checkout.git("ls-files", "--", path):
        options += ["--untracked", "--no-exclude-standard"]
    grep = ("grep", *options, "-e", action.pattern, "--", path)
    try:
        ran = replace(checkout.git, timeout_s=_SEARCH_S).attempt(
            *grep, most_bytes=8 * MIB, under=_BOUNDED
        )
    except TimedOut:
        reason = f"The search took over {_SEARCH_S} s. Simplify the pattern, or narrow the path."
        raise Invalid("invalid_pattern", reason) from None
    checkout.check_present()
    if ran.status not in (0, 1):
        reason = ran.error.removeprefix("fatal: ").removeprefix("-e option, ")
        raise Invalid("invalid_pattern", f"Not a usable extended regular expression: {reason}")
    if not ran.output:
        return "No matches." + " (Write [0-9] for \\d.)" * ("\\d" in action.pattern)
    lines = ran.output.removesuffix(b"\n").split(b"\n", _MATCHES)
    shown = [shortened(readable(each).rstrip("\r"), _MATCH_CHARACTERS) for each in lines[:_MATCHES]]
    if len(lines) > _MATCHES or ran.cut:
        shown.append("[There are more matches. Narrow the pattern or the path.]")
    return "\n".join(shown)


def _existing(checkout: Checkout, path: str) -> str:
    if not (found := resolve(checkout.files, path)).exists():
        raise NotFound("file_not_found", f"{path} does not exist.")
    return str(found.relative_to(checkout.files))


def _listing(entries: list[str]) -> str:
    rest = len(entries) - _ENTRIES
    return "\n".join(entries[:_ENTRIES] + [f"[And {rest} more. Use a command.]"] * (rest > 0))
