"""When Python's collector of cycles runs, since the event loop stands still meanwhile.

Python counts objects made less objects freed, and under a steady load these cancel out. So young
objects would pile up unseen, and are collected by the clock as well.

A full collection visits every object of every stream and conversation. Python starts one when
enough objects have grown old, even if as many have died. Turns and streams leave no cycles, so
here only growth starts one.
"""

import asyncio
import gc
import sys
from typing import Final, NoReturn

_YOUNG_EVERY_S: Final = 1
_LOOK_EVERY_S: Final = 600
_GROWTH: Final = 1.25
_NEVER: Final = 2**31 - 1


def take_over_collecting() -> asyncio.Task[NoReturn]:
    gc.freeze()  # modules live for ever
    gc.set_threshold(5000, 0, _NEVER)
    return asyncio.create_task(keep_collecting())


async def keep_collecting() -> NoReturn:
    kept_blocks = sys.getallocatedblocks()
    while True:
        for _ in range(_LOOK_EVERY_S // _YOUNG_EVERY_S):
            await asyncio.sleep(_YOUNG_EVERY_S)
            gc.collect(1)
        if sys.getallocatedblocks() > kept_blocks * _GROWTH:
            gc.collect()
            kept_blocks = sys.getallocatedblocks()
