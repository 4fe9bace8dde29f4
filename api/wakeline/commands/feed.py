"""An agent's stream, read by a thread, so that it goes on while the user types."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator

from wakeline.client import Frame


class Feed:
    def __init__(self, frames: Iterator[Frame]) -> None:
        self._queue: queue.SimpleQueue[Frame | Exception] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._take: Callable[[Frame], None] = self._queue.put
        threading.Thread(target=self._read, args=(frames,), daemon=True).start()

    def next(self) -> Frame:
        """Raises whatever ended the stream."""
        if isinstance(item := self._queue.get(), Exception):
            raise item
        return item

    @contextlib.contextmanager
    def diverted(self, take: Callable[[Frame], None]) -> Iterator[None]:
        """Meanwhile the reading thread gives each frame to `take`."""
        try:
            with self._lock:
                while not self._queue.empty():
                    take(self.next())
                self._take = take
            yield
        finally:
            with self._lock:
                self._take = self._queue.put

    def _read(self, frames: Iterator[Frame]) -> None:
        try:
            for frame in frames:
                with self._lock:
                    self._take(frame)
        except Exception as error:  # the thread's edge: `next` raises it
            self._queue.put(error)
