"""Passes an answer to a browser token through a view, on its way out."""

import re
from typing import Final

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Send

from wakeline_api.access import shown

_DATA: Final = re.compile(rb"(?<=^data: ).*", re.MULTILINE)


class Screen:
    """JSON comes as one piece, and a stream in whole frames."""

    def __init__(self, send: Send, view: shown.View | None) -> None:
        self._send = send
        self._view = view
        self._held: Message | None = None  # the start, until the length is known

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if (status := message["status"]) >= 400:
                self._view = shown.server_problem if status >= 500 else None
            if self._view is not None and "content-length" in MutableHeaders(scope=message):
                self._held = message
                return
        elif self._held is not None:
            message["body"] = self._seen(message["body"])
            MutableHeaders(scope=self._held)["content-length"] = str(len(message["body"]))
            await self._send(self._held)
        elif self._view is not None:
            message["body"] = _DATA.sub(lambda data: self._seen(data[0]), message["body"])
        await self._send(message)

    def _seen(self, json: bytes) -> bytes:
        assert self._view is not None
        return msgspec.json.encode(self._view(msgspec.json.decode(json)))
