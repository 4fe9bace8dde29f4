"""The system calls that a command is denied, as the seccomp program that bubblewrap loads.

Keyrings belong to no namespace, so they would show the service's keys. The rest hold memory that
no process is charged for. All fail with ENOSYS, at which programs use a file in /dev/shm or /tmp.
"""

import errno
import platform
import struct
import sys
from typing import Final

# Each machine's AUDIT_ARCH, and its numbers for
# add_key, request_key, keyctl, shmget, msgget, semget, memfd_create and memfd_secret.
_MACHINES: Final = {
    "x86_64": (0xC000003E, (248, 249, 250, 29, 68, 64, 319, 447)),
    "aarch64": (0xC00000B7, (217, 218, 219, 194, 186, 190, 279, 447)),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE = 0, 4  # offsets in `seccomp_data`
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_X32: Final = 0x40000000  # from here on, the same calls have other numbers


def syscall_filter() -> bytes | None:
    if not sys.platform.startswith("linux") or platform.machine() not in _MACHINES:
        return None
    architecture, numbers = _MACHINES[platform.machine()]
    # An instruction is: what to do, how many to skip if true, how many if false, and a value.
    deny = (_RETURN, 0, 0, _DENY)
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), deny]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), deny]
    for number in numbers:
        program += [(_IF_EQUAL, 0, 1, number), deny]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
