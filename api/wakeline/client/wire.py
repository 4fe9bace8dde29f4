"""All that differs between the two clients: how they wait for the network and the clock.

Everything above this is written once, as coroutines. Those of `BlockingWire` block instead of
suspending, so a coroutine that awaits nothing else runs to its end in one step, with no event loop.
"""

import ipaddress
import ssl
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any, Final, Protocol, TypeVar, cast

import httpx2

T = TypeVar("T")

# A stream or a wait holds its connection, so a bound would make other calls queue behind them.
# Idle ones are dropped before a node's 95 seconds, or a usual balancer's 60.
_POOL: Final = httpx2.Limits(
    max_connections=None, max_keepalive_connections=32, keepalive_expiry=50
)


class Wire(Protocol):
    async def send(self, request: httpx2.Request) -> httpx2.Response:
        """Returns at the headers. A redirect is not followed, so the key goes nowhere else."""

    def chunks(self, response: httpx2.Response) -> AsyncGenerator[bytes, None]: ...

    async def release(self, response: httpx2.Response) -> None: ...

    async def sleep(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


class BlockingWire:
    def __init__(self, url: httpx2.URL) -> None:
        self._http = httpx2.Client(**_options(url, httpx2.HTTPTransport))

    async def send(self, request: httpx2.Request) -> httpx2.Response:
        return self._http.send(request, stream=True, follow_redirects=False)

    async def chunks(self, response: httpx2.Response) -> AsyncGenerator[bytes, None]:
        for chunk in response.iter_bytes():
            yield chunk

    async def release(self, response: httpx2.Response) -> None:
        response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        self._http.close()


class AsyncWire:
    def __init__(self, url: httpx2.URL) -> None:
        self._http = httpx2.AsyncClient(**_options(url, httpx2.AsyncHTTPTransport))

    async def send(self, request: httpx2.Request) -> httpx2.Response:
        return await self._http.send(request, stream=True, follow_redirects=False)

    def chunks(self, response: httpx2.Response) -> AsyncGenerator[bytes, None]:
        return response.aiter_bytes()

    async def release(self, response: httpx2.Response) -> None:
        await response.aclose()

    async def sleep(self, seconds: float) -> None:
        import asyncio  # here, since commands never need it, and it is slow to import

        await asyncio.sleep(seconds)

    async def close(self) -> None:
        await self._http.aclose()


def finish(work: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that runs on a `BlockingWire`."""
    try:
        work.send(None)
    except StopIteration as ended:
        return cast(T, ended.value)
    raise AssertionError("A blocking client awaited something other than its wire.")


def drain(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """The items of a generator that runs on a `BlockingWire`."""
    try:
        with suppress(StopAsyncIteration):
            while True:
                yield finish(items.asend(None))
    finally:
        finish(items.aclose())


def _options(url: httpx2.URL, transport: Callable[..., object]) -> dict[str, Any]:
    # The machine's certificates are slow to load. Plain HTTP gets a context that trusts nobody.
    verify = url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    options = {"limits": _POOL, "verify": verify}
    return options | {"transport": transport(**options) if _is_loopback(url.host) else None}


def _is_loopback(host: str) -> bool:
    """`http_proxy` is usually meant for the internet, and a proxy cannot reach our loopback."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
