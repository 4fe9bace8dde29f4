"""Takes a few samples of each case, and keeps them by what was done and on which input."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, NamedTuple

from tests.bench.report import progress
from tests.bench.scale.driver import Driver

FAILED = "FAILED"
_ENOUGH_MS = 1500  # a slow case gets fewer samples

Step = Callable[[str], Awaitable[object]]


class Timing(NamedTuple):
    median_ms: float
    first_ms: float
    note: str


class Timer:
    """`on` begins with a key of the inputs' sizes, if one applies. A comma may add detail."""

    def __init__(self, driver: Driver, samples: int, cap_s: int) -> None:
        self.driver = driver
        self.timings: dict[tuple[str, str], Timing] = {}
        self._samples = samples
        self._cap_s = cap_s
        self._ids = (f"new-{number}" for number in count())

    async def time(
        self, what: str, on: str, act: Step, prepare: Step | None = None, once: bool = False
    ) -> None:
        """`prepare` is not timed. It and `act` get an id that is new for each sample."""
        assert (what, on) not in self.timings, (what, on)
        samples_ms: list[float] = []
        most, note = 1 if once else self._samples, ""
        while len(samples_ms) < most and sum(samples_ms) < _ENOUGH_MS and not note:
            id = next(self._ids)
            if prepare is not None:
                await prepare(id)
            started = time.perf_counter()
            try:
                async with asyncio.timeout(self._cap_s):
                    await act(id)
            except TimeoutError:
                note = "cut off"
            except AssertionError as error:  # the inputs took too long to build to give up here
                note = FAILED
                progress(f"{what} failed: {error}")
            samples_ms.append((time.perf_counter() - started) * 1000)
        timing = Timing(statistics.median(samples_ms), samples_ms[0], note)
        self.timings[what, on] = timing
        progress(f"{timing.median_ms:9.1f} ms  {what}  {on}  {note}")

    async def http(
        self,
        route: str,
        on: str,
        body: Any = None,
        prepare: Step | None = None,
        once: bool = False,
        **values: Any,
    ) -> None:
        """`route` is a method and a path, as in the OpenAPI document. It must succeed.

        `values` fill the path, and the rest are the query. Each, or `body`, may be a function of
        the sample's id.
        """
        method, template = route.split()

        async def request(id: str) -> None:
            given = {name: v(id) if callable(v) else v for name, v in values.items()}
            query = {name: v for name, v in given.items() if f"{{{name}}}" not in template}
            content = body(id) if callable(body) else body
            answer = await self.driver.api.request(
                method, template.format(**given), content, **query
            )
            assert answer.status < 300, f"{route} on {on}: {answer.status} {answer.body[:500]!r}"
            if "wait" in query:
                assert answer.json["result"]["status"] == "completed", answer.body[:500]

        await self.time(route, on, request, prepare, once)


def its_id(id: str) -> str:
    return id
