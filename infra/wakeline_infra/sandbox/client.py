"""The sandboxes of a `wakeline sandbox` service."""

import io
from typing import Any, Final, cast

import aiohttp
import msgspec

from wakeline_infra.sandbox import wire
from wakeline_infra.sandbox.port import Action, Branch, Built, Changed, Done, File, Overview
from wakeline_schemas.errors import TooLarge, Unavailable

_TIMEOUT: Final = aiohttp.ClientTimeout(sock_connect=10, sock_read=6 * wire.BEAT_S)


class RemoteSandboxes:
    def __init__(self, http: aiohttp.ClientSession, url: str, authorization: str) -> None:
        self._http = http
        self._url = url.rstrip("/")
        self._headers = {"Authorization": authorization}

    async def create(self, repository: str, template: str) -> None:
        await self._call("create", repository, template)

    async def erase(self, repository: str, branch: str | None = None) -> None:
        await self._call("erase", repository, branch)

    async def attach(self, branch: Branch) -> Overview:
        return cast(Overview, await self._call("attach", branch))

    async def act(self, branch: Branch, action: Action, key: str) -> Done:
        return cast(Done, await self._call("act", branch, action, key))

    async def restore(self, branch: Branch, commit: str | None, key: str) -> str:
        return cast(str, await self._call("restore", branch, commit, key))

    async def build(self, branch: Branch) -> Built:
        return cast(Built, await self._call("build", branch))

    async def changed(self, branch: Branch, since: str) -> Changed:
        return cast(Changed, await self._call("changed", branch, since))

    async def files(self, branch: Branch, after: str, limit: int) -> list[File]:
        return cast(list[File], await self._call("files", branch, after, limit))

    async def file(self, branch: Branch, path: str, commit: str | None = None) -> bytes:
        return cast(bytes, await self._call("file", branch, path, commit))

    async def diff(self, branch: Branch, since: str | None, until: str | None) -> bytes:
        return cast(bytes, await self._call("diff", branch, since, until))

    async def bundle(self, repository: str) -> bytes:
        return cast(bytes, await self._call("bundle", repository))

    async def _call(self, method: str, *arguments: object) -> Any:
        try:
            body = msgspec.msgpack.encode(arguments)
        except OverflowError:
            raise TooLarge("too_large", "A number in the call has more than 64 bits.") from None
        if len(body) > wire.REQUEST_BYTES:
            raise TooLarge("too_large", f"The call is over {wire.REQUEST_BYTES} bytes.")
        try:
            async with self._http.post(
                f"{self._url}/v1/{method}",
                data=aiohttp.BytesIOPayload(io.BytesIO(body)),
                headers=self._headers,
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                if response.status == 401:
                    raise Unavailable(
                        "The sandbox service refused this node's credential. The variable that "
                        "sandbox.token_env names must be the same on both."
                    )
                if response.status != 200:
                    raise Unavailable(f"The sandbox service answered {response.status}.")
                body = await response.read()
            answer = msgspec.msgpack.decode(body.lstrip(wire.BEAT), type=wire.Answer)
            if answer.failure:
                raise answer.failure.error()
            return msgspec.convert(answer.result, wire.METHODS[method].result)
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            reason = f"The sandbox service gave no usable answer ({type(error).__name__})."
            raise Unavailable(reason) from error
