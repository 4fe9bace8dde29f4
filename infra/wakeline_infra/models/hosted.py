"""A model behind HTTP: one request for each call, and its stream read into the reply."""

import asyncio
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final

import aiohttp
import msgspec

from wakeline_infra.models.endpoint import Endpoint
from wakeline_infra.models.error import ModelError
from wakeline_infra.models.failures import http_failure, unavailable
from wakeline_infra.models.pace import EAGER_S, SLOW_S, Pace
from wakeline_infra.models.providers import PROVIDERS
from wakeline_infra.models.reader import Reader
from wakeline_infra.models.reply import Reply
from wakeline_infra.models.sse import EventSplitter
from wakeline_infra.tracebacks import drop_tracebacks
from wakeline_schemas.errors import Misconfigured
from wakeline_schemas.limits import KIB
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.settings import ModelSettings
from wakeline_schemas.text import clean

ERROR_CHARACTERS: Final = 1000
_ERROR_BODY_BYTES: Final = 64 * KIB
_LINGER_S: Final = 0.25
# The caller times silence. A read timeout would count keep-alives, and set a timer for each chunk.
_TIMEOUT: Final = aiohttp.ClientTimeout(total=None, sock_connect=30)
_DROPPED: Final = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError)
_BROKEN: Final = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class HostedModel:
    def __init__(
        self,
        settings: ModelSettings,
        http: aiohttp.ClientSession,
        environ: Mapping[str, str],
        key: str = "model",
    ) -> None:
        """`key` is where `settings` came from, such as "models.main", for errors to name."""
        self._provider = PROVIDERS[settings.provider]
        if reserved := sorted(self._provider.reserved & settings.options.keys()):
            raise Misconfigured(f"{key}.options.{reserved[0]}: An option cannot set this field.")
        self._endpoint = Endpoint(self._provider, settings, environ, key)
        self._http = http
        self._pace = Pace()
        self.format = self._provider.format

    async def reply(self, prompt: Prompt, reply: Reply) -> None:
        reader = self._provider.reader(reply)
        try:
            await self._ask(prompt.body(), reader)
            return
        except ModelError as error:
            failure = error
            drop_tracebacks(error)
        except _BROKEN as error:
            drop_tracebacks(error)
            if reader.finished:
                return  # at most its usage is lost, and asking again would cost more
            reason = str(error) or type(error).__name__
            failure = unavailable(f"The connection to {self._endpoint.url.host} failed: {reason}")
        except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
            failure = ModelError(f"The model sent an event that its format does not allow: {error}")
        # Raised out here, it has no context through which a log could show a secret.
        raise self._presentable(failure)

    async def _ask(self, body: bytes, reader: Reader[Any]) -> None:
        try:
            response = await self._post(body)
        except _DROPPED as error:
            drop_tracebacks(error)
            # A server may close a kept connection just as it is used again: llama.cpp does after
            # every stream. That is no failure of the model, and not worth a back-off.
            response = await self._post(body)
        async with response:
            if response.status != 200:
                raise http_failure(response.status, response.headers, await _start_of(response))
            await _read(response, reader, self._pace)
            if not reader.finished:
                raise _unfinished(response, reader)
            await _linger(response.content)

    async def _post(self, body: bytes) -> aiohttp.ClientResponse:
        return await self._http.post(
            self._endpoint.url,
            data=body,
            headers=self._endpoint.headers,
            allow_redirects=False,  # the key would follow
            timeout=_TIMEOUT,
        )

    def _presentable(self, error: ModelError) -> ModelError:
        # Hidden first: a secret that was cut in two would no longer be found.
        text = " ".join(self._endpoint.hide_secrets(clean(str(error))).split())
        if len(text) > ERROR_CHARACTERS:
            text = text[: ERROR_CHARACTERS - 1] + "…"
        return ModelError(
            text, code=error.code, retryable=error.retryable, retry_after_s=error.retry_after_s
        )


async def _read(response: aiohttp.ClientResponse, reader: Reader[Any], pace: Pace) -> None:
    """The hottest loop in the service: it runs once for every few characters of every reply."""
    read, split = response.content.readany, EventSplitter().feed
    decode, take = reader.decoder.decode, reader.take
    eager_until, now = math.inf, 0.0
    while not reader.ended and (chunk := await read()):
        for data in split(chunk):
            try:
                event = decode(data)
            except (msgspec.DecodeError, UnicodeError):
                reader.take_refused(data)
            else:
                take(event)
        before, now = now, time.monotonic()
        if now < eager_until:
            if reader.reply.drafts:
                eager_until = min(eager_until, now + EAGER_S)
        elif now - before < SLOW_S and not reader.finished:
            pace.hold(response.connection and response.connection.transport)


async def _linger(content: aiohttp.StreamReader) -> None:
    """A connection is used again only if its response was read to the end, which is due now."""
    if not content.is_eof():
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_S):
                await content.wait_eof()


async def _start_of(response: aiohttp.ClientResponse) -> bytes:
    body = b""
    with suppress(*_BROKEN):  # the status alone decides most of it
        while len(body) < _ERROR_BODY_BYTES and (chunk := await response.content.readany()):
            body += chunk
    return body[:_ERROR_BODY_BYTES]


def _unfinished(response: aiohttp.ClientResponse, reader: Reader[Any]) -> ModelError:
    if not reader.reply.progress and response.content_type in ("application/json", "text/html"):
        kind = response.content_type
        return ModelError(
            f"The model answered with {kind}, not a stream of events: check base_url."
        )
    return unavailable("The model's stream ended before its reply did.")
