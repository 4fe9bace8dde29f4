"""What only Python's collector of cycles could free."""

import gc
import inspect
from contextlib import contextmanager


@contextmanager
def cyclic_garbage():
    """The list is filled when the block ends."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        yield (found := [])
        gc.collect()
        found += gc.garbage
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@contextmanager
def frames_in_cycles():
    with cyclic_garbage() as found:
        yield (names := [])
    names += [each.f_code.co_qualname for each in found if inspect.isframe(each)]
