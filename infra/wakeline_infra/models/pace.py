"""Reads long replies on a beat, several tokens at a time.

A model sends each token in a packet of its own, and waking for it costs more than all that is then
done with it. A socket with a raised low-water mark does not wake the loop for a few bytes, even
under TLS. It still does for a burst.
"""

import asyncio
import socket
import sys
from contextlib import suppress
from typing import Final

from wakeline_schemas.limits import KIB

# The start of a reply is never held back, and so neither is a reply that is over by then.
EAGER_S: Final = 0.25
_BEAT_S: Final = 0.04
SLOW_S: Final = 2 * _BEAT_S  # Tokens this far apart would not share a beat.
_BURST_BYTES: Final = 16 * KIB


class Pace:
    def __init__(self) -> None:
        self._held: set[asyncio.BaseTransport] = set()

    def hold(self, transport: asyncio.BaseTransport | None) -> None:
        """Until the next beat. None: the response has arrived in full."""
        # Except on Linux, lowering the mark is not known to wake a reader.
        if transport is None or sys.platform != "linux":
            return
        if not self._held:
            asyncio.get_running_loop().call_later(_BEAT_S, self._beat)
        if transport not in self._held:
            self._held.add(transport)
            _wake_at(transport, _BURST_BYTES)

    def _beat(self) -> None:
        while self._held:
            _wake_at(self._held.pop(), 1)


def _wake_at(transport: asyncio.BaseTransport, size_bytes: int) -> None:
    if not transport.is_closing():
        with suppress(OSError):  # Its reader will find out what is wrong.
            transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVLOWAT, size_bytes
            )
