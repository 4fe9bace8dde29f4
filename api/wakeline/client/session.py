"""What every route shares: the address, the key, errors, retries, pages and reconnecting."""

import math
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, Final, TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec

from wakeline.client.events import EventData, Folder, Frame
from wakeline.client.reading import read
from wakeline.client.request import Request
from wakeline.client.retries import Retries, Setback, seconds_asked
from wakeline.client.wire import Wire
from wakeline_schemas import errors
from wakeline_schemas.errors import Misconfigured, NotFound, Refused, Unavailable
from wakeline_schemas.values import ID_SHAPE, JsonObject, is_id
from wakeline_schemas.views import Page

T = TypeVar("T")

_LOCAL: Final = "http://127.0.0.1:8700"
_PAGE_ITEMS: Final = 200
_LONGEST_WAIT_S: Final = 86400
_SILENCE_S: Final = 45.0  # a quiet stream gets a comment every 15 seconds
_RECONNECT_FOR_S: Final = 60.0
_REOPEN_S: Final = 0.5  # so that a node which ends each stream at once is not hammered
_PASSING: Final = (502, 503, 504)
_UNSENT: Final = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_REFUSALS: Final[Mapping[int, type[Refused]]] = {
    400: errors.Malformed,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.Invalid,
}


class Session:
    def __init__(
        self,
        wire: Callable[[httpx2.URL], Wire],
        url: str | None,
        key: str | None,
        tenant: str | None,
        timeout_s: float,
        retry_for_s: float,
    ) -> None:
        url = (url or os.environ.get("WAKELINE_URL") or _LOCAL).strip()
        self._url = url.rstrip("/").removesuffix("/v1")
        self._headers = _credentials(os.environ.get("WAKELINE_KEY") if key is None else key, tenant)
        self._timeout_s = timeout_s
        self._retry_for_s = retry_for_s
        self.wire = wire(_checked(url))

    async def fetch(self, request: Request) -> bytes:
        retries, unsure = Retries(self._retry_for_s), False
        # A `wait` out of range is the service's to refuse, and must not break the socket's timeout.
        timeout_s = self._timeout_s + min(max(0, request.query.get("wait") or 0), _LONGEST_WAIT_S)
        while True:
            try:
                async with self._answer(request, timeout_s) as response:
                    return await self._body(response)
            except NotFound:
                if unsure and request.method == "DELETE":  # the attempt before this one did it
                    return b""
                raise
            except Setback as setback:
                unsure = unsure or not setback.harmless
                if (unsure and not request.repeatable) or not await self._rest(retries, setback):
                    raise _last_word(setback, request, unsure) from setback.__cause__

    async def call(self, kind: type[T], request: Request) -> T:
        return read(self._parsed(await self.fetch(request)), kind)

    async def items(
        self, kind: type[T], path: tuple[str, ...], query: Mapping[str, Any] = {}
    ) -> AsyncGenerator[T, None]:
        cursor = None
        while True:
            request = Request("GET", path, {**query, "limit": _PAGE_ITEMS, "cursor": cursor})
            page = await self.call(Page[kind], request)  # type: ignore[valid-type]
            for item in page.items:
                yield item
            if (cursor := page.next) is None:
                return

    async def frames(self, path: tuple[str, ...], after: int) -> AsyncGenerator[Frame, None]:
        folder, retries = Folder(after), Retries(self._retry_for_s)
        while True:
            request = Request("GET", path, {"after": folder.seq})
            try:
                async with self._answer(request, _SILENCE_S) as response:
                    if "text/event-stream" not in response.headers.get("Content-Type", ""):
                        raise self._stranger()
                    async with aclosing(self.wire.chunks(response)) as chunks:
                        events = EventData()
                        async for chunk in chunks:
                            retries = Retries(max(self._retry_for_s, _RECONNECT_FOR_S))
                            for data in events.completed_by(chunk):
                                for frame in folder.take(self._parsed(data)):
                                    yield frame
                raise Setback(Unavailable(f"{self._url} ended the stream."), True, _REOPEN_S)
            except Setback as setback:
                if not await self._rest(retries, setback):
                    raise setback.error from setback.__cause__

    async def _rest(self, retries: Retries, setback: Setback) -> bool:
        """False if it is time to give up."""
        if (pause_s := retries.pause_after(setback)) is not None:
            await self.wire.sleep(pause_s)
        return pause_s is not None

    @asynccontextmanager
    async def _answer(self, request: Request, timeout_s: float) -> AsyncIterator[httpx2.Response]:
        """One attempt. A failure that may pass, also while the body is read, is a `Setback`."""
        media_type = "octet-stream" if isinstance(request.body, bytes) else "json"
        about = {} if request.body is None else {"Content-Type": f"application/{media_type}"}
        sent = httpx2.Request(
            request.method,
            self._url + request.target(),
            headers={"User-Agent": "wakeline-python", **self._headers, **about},
            content=request.content(),
            extensions={"timeout": httpx2.Timeout(self._timeout_s, read=timeout_s).as_dict()},
        )
        try:
            response = await self.wire.send(sent)
            try:
                if not response.is_success:
                    raise self._problem(response, await self._body(response))
                yield response
            finally:
                await self.wire.release(response)
        except _UNSENT as error:
            told = f"Cannot reach {self._url}: {_cause(error)}. Is `wakeline serve` running there?"
            raise Setback(Unavailable(told), harmless=True) from error
        except httpx2.RequestError as error:
            told = f"{self._url} did not finish its answer: {_cause(error)}."
            raise Setback(Unavailable(told), harmless=False) from error

    async def _body(self, response: httpx2.Response) -> bytes:
        return b"".join([chunk async for chunk in self.wire.chunks(response)])

    def _problem(self, response: httpx2.Response, body: bytes) -> Exception:
        status = response.status_code
        if status < 400:
            return Misconfigured(f"{self._url} answered with a redirect, which is not followed.")
        try:
            problem = msgspec.json.decode(body)
            code, detail = problem["code"], problem["detail"]
        except (msgspec.DecodeError, ValueError, TypeError, KeyError):
            code, detail = "unexpected_answer", f"{self._url} answered with HTTP {status}."
        asked_s = seconds_asked(response.headers.get("Retry-After", ""))
        if status == 429:
            return Setback(errors.RateLimited(detail, math.ceil(asked_s)), True, asked_s)
        if status in _PASSING:
            return Setback(Unavailable(detail), False, asked_s)
        if status == 401:
            return errors.Unauthenticated(detail)
        return _REFUSALS.get(status, Refused)(code, detail) if status < 500 else Unavailable(detail)

    def _parsed(self, data: bytes) -> JsonObject:
        try:
            return msgspec.json.decode(data, type=JsonObject)
        except (msgspec.DecodeError, ValueError):
            raise self._stranger() from None

    def _stranger(self) -> Misconfigured:
        return Misconfigured(f"{self._url} did not answer as Wakeline does.")


def _last_word(setback: Setback, request: Request, unsure: bool) -> Exception:
    if not unsure or request.method == "GET":
        return setback.error
    id = request.body.get("id") if isinstance(request.body, Mapping) else None
    advice = f" Repeat it with id={id!r}." if id else ""
    return Unavailable(f"{setback.error} The request may have been applied.{advice}")


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__


def _credentials(key: str | None, tenant: str | None) -> dict[str, str]:
    headers = {}
    if key := (key or "").strip():
        if not (key.isascii() and key.isprintable()):
            raise Misconfigured("The key has characters that no key has. Copy it again.")
        headers["Authorization"] = f"Bearer {key}"
    if tenant is not None:
        if not is_id(tenant):
            raise Misconfigured(f"A tenant's name must be {ID_SHAPE}.")
        headers["Wakeline-Tenant"] = tenant
    return headers


def _checked(url: str) -> httpx2.URL:
    if "@" in url:
        raise Misconfigured("Expected a URL with no user or password. Give a key instead.")
    try:
        parts = urlsplit(url)  # stricter than httpx about hosts and ports
        plain = not re.search(r"[?#\s]", url) and parts.port != 0
        named = (parts.hostname or "").encode("idna") and httpx2.URL(url).host
        if parts.scheme in ("http", "https") and named and plain:
            return httpx2.URL(url)
    except (httpx2.InvalidURL, ValueError):
        pass
    raise Misconfigured(f"Expected a URL like {_LOCAL}, not {url!r}.")
