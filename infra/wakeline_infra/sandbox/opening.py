"""The sandboxes that a configuration names: a service's, or this process's own."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp

from wakeline_infra.config import Config
from wakeline_infra.sandbox.client import RemoteSandboxes
from wakeline_infra.sandbox.port import Sandboxes
from wakeline_infra.sandbox.service import LocalSandboxes
from wakeline_infra.sandbox.wire import authorization


@asynccontextmanager
async def open_sandboxes(
    config: Config, data: Path, environ: Mapping[str, str]
) -> AsyncIterator[Sandboxes]:
    """Nothing is read, run or reached until the first call."""
    settings = config.settings.sandbox
    if settings.url is None:
        async with open_local(config, data, environ) as sandboxes:
            yield sandboxes
    else:
        credential = authorization(settings, environ)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            yield RemoteSandboxes(http, settings.url, credential)


@asynccontextmanager
async def open_local(
    config: Config, data: Path, environ: Mapping[str, str]
) -> AsyncIterator[LocalSandboxes]:
    sandboxes = LocalSandboxes(config, data, environ)
    sweeping = asyncio.create_task(sandboxes.remove_idle())
    try:
        yield sandboxes
    finally:
        sweeping.cancel()
        await asyncio.wait([sweeping])
        await sandboxes.close()
