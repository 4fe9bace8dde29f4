"""How much memory a sandbox's processes hold together.

A limit on address space would stop node and the JVM, which reserve far more than they touch, and
would be for each process alone. A cgroup needs rights that a service seldom has.
"""

import re
from pathlib import Path
from typing import Final

from wakeline_schemas.limits import KIB

_RESIDENT: Final = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+)", re.MULTILINE)
_SHARE: Final = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)


def holds_more(init: int, most_bytes: int) -> bool | None:
    """`init` is the process 1 of a sandbox that has its own /proc by now. None: it is not known."""
    try:
        found = [each for each in Path(f"/proc/{init}/root/proc").iterdir() if each.name.isdigit()]
    except OSError:
        return None  # it is ending, or the system does not let us look
    resident = dict(map(_resident, found))
    if sum(resident.values()) <= most_bytes:
        return False
    # That counted a page once for each process that shares it. This is exact, but slower.
    shares = (_bytes(each / "smaps_rollup", _SHARE, size) for each, size in resident.items())
    return sum(shares) > most_bytes


def _resident(process: Path) -> tuple[Path, int]:
    if size := _bytes(process / "status", _RESIDENT, 0):
        return process, size
    # Once its first thread has ended, only the others tell of a process's memory.
    try:
        sizes = {each: _bytes(each / "status", _RESIDENT, 0) for each in process.glob("task/*")}
    except OSError:
        sizes = {}
    return max(sizes.items(), key=lambda each: each[1], default=(process, 0))


def _bytes(file: Path, fields: re.Pattern[bytes], if_forbidden: int) -> int:
    try:
        return KIB * sum(map(int, fields.findall(file.read_bytes())))
    except PermissionError:
        return if_forbidden
    except OSError:
        return 0
