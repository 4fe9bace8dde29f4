"""When Python's collector of cycles runs, since the event loop stands still meanwhile.

Python counts objects made less objects freed, and under a steady load these cancel out. So young
objects would pile up unseen, and are collected by the clock as well.

A full collection visits every object of every stream and conversation. Python starts one when
enough objects have grown old, even if as many have died. Turns and streams leave no cycles, though
a user's tool may. So here it takes a new peak of memory to start one, or else a day.
"""

import asyncio
import gc
import resource
from typing import Final, NoReturn

_YOUNG_EVERY_S: Final = 1
_LOOK_EVERY_S: Final = 600
_FULL_EVERY_S: Final = 24 * 3600
_GROWTH: Final = 1.1
_NEVER: Final = 2**31 - 1


def take_over_collecting() -> asyncio.Task[NoReturn]:
    gc.freeze()  # modules live for ever
    gc.set_threshold(5000, 0, _NEVER)
    return asyncio.create_task(keep_collecting())


async def keep_collecting() -> NoReturn:
    while True:
        allowed = peak_memory() * _GROWTH
        for second in range(_YOUNG_EVERY_S, _FULL_EVERY_S, _YOUNG_EVERY_S):
            await asyncio.sleep(_YOUNG_EVERY_S)
            gc.collect(1)
            if second % _LOOK_EVERY_S == 0 and peak_memory() > allowed:
                break
        gc.collect()


def peak_memory() -> int:
    """In a unit that depends on the system."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
