"""A node: the roles of one process, put together, and the order in which they stop."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Final, Literal

import aiohttp

from wakeline_api.app import build_app
from wakeline_api.live.hub import Hub
from wakeline_api.service import Service
from wakeline_consumers.agent.catalog import Catalog
from wakeline_consumers.fleet.fleet import Fleet
from wakeline_consumers.fleet.ingest import Ingest
from wakeline_consumers.tools.catalog import build_servers, build_tools
from wakeline_infra.bus.port import Bus
from wakeline_infra.config import Config
from wakeline_infra.models.catalog import build_models
from wakeline_infra.patience import Patience
from wakeline_infra.platform import Platform
from wakeline_infra.sandbox.port import Sandboxes
from wakeline_infra.sources import Sources
from wakeline_infra.store.port import Store
from wakeline_infra.store.stamp import Stamp
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.settings import Settings

Role = Literal["serve", "api", "worker"]

_API_PATIENCE_S: Final = 1.0


@asynccontextmanager
async def open_catalog(
    config: Config, sources: Sources, environ: Mapping[str, str] = os.environ
) -> AsyncIterator[Catalog]:
    # Agents are bounded elsewhere, and one's cookies must not reach another's requests.
    connector, cookies = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(connector=connector, cookie_jar=cookies) as http:
        models, tools = build_models(config, http, environ), build_tools(config, http, environ)
        servers = build_servers(config, http, environ)
        try:
            yield Catalog(config, models, tools, servers, sources.now_ms())
        finally:
            await asyncio.gather(*(server.close() for server in servers.values()))


class Node:
    """With no `catalog` it runs no agent. Without `api`, its app has only health and metrics."""

    def __init__(
        self,
        settings: Settings,
        ports: tuple[Store, Stamp, Bus],
        catalog: Catalog | None,
        api: bool,
        sources: Sources,
        sandboxes: Sandboxes | None = None,
    ) -> None:
        self._store, stamp, self._bus = ports

        def platform(patience_s: float | None) -> Platform:
            patience = Patience(patience_s)
            return Platform(settings, self._store, self._bus, stamp, sources, patience, sandboxes)

        self._work = None if catalog is None else (platform(None), catalog)
        self._hub = Hub(platform(_API_PATIENCE_S)) if api else None
        self._stopping = False
        service = None if self._hub is None else Service(self._hub.platform, self._hub)
        self.app = build_app(service, self._require_ready, platform(_API_PATIENCE_S))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The fleet drains first, so that callers see the turns that end meanwhile."""
        async with AsyncExitStack() as stack:
            if self._hub is not None:
                await stack.enter_async_context(self._hub.listening())
                stack.callback(self._hub.close)
            if self._work is not None:
                platform, catalog = self._work
                await stack.enter_async_context(Fleet(platform, catalog).joined())
                await stack.enter_async_context(self._bus.read_inbox(Ingest(platform).handle))
            try:
                yield
            finally:
                self._stopping = True

    async def _require_ready(self) -> None:
        if self._stopping:
            raise Unavailable("This node is stopping.")
        if not self._bus.connected:
            raise Unavailable("Kafka is out of reach.")
        await self._store.mark("ready")
