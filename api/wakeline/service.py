"""`wakeline serve`, `api` and `worker`: one process, from its start to its signal."""

import asyncio
import logging
import os
import resource
import shutil
import signal
import socket
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Final

import uvloop

from wakeline.collector import take_over_collecting
from wakeline.listener import Listener, bind, url_of
from wakeline.node import Node, Role, open_catalog
from wakeline_api.access.origins import is_loopback
from wakeline_infra.backends import DATABASE, open_ports, open_store
from wakeline_infra.config import Config
from wakeline_infra.keys.keyring import Keyring
from wakeline_infra.logs import configure_logging
from wakeline_infra.sandbox.opening import open_sandboxes
from wakeline_infra.sources import Sources
from wakeline_schemas.errors import Misconfigured

log = logging.getLogger("wakeline")

_SIGNALS: Final = (signal.SIGINT, signal.SIGTERM)
_OPEN_FILES: Final = 65536


def serve(role: Role, config: Config, data: Path, host: str, port: int) -> None:
    if role != "serve" and config.settings.kafka is None:
        raise Misconfigured(
            f"`wakeline {role}` needs [kafka] and [cassandra] in its configuration. Without them, "
            "run `wakeline serve`."
        )
    configure_logging(config.settings.log)
    _allow_many_connections()
    if not is_loopback(host) and not uvloop.run(_requires_keys(config, data)):
        raise Misconfigured(
            f"--host {host}: The service has no keys, so it listens only on loopback. Create one "
            "with `wakeline keys create --admin`, and the same --config and --data."
        )
    with bind(host, port) as bound:
        uvloop.run(_serve(role, config, data, bound))


async def _requires_keys(config: Config, data: Path) -> bool:
    if config.settings.cassandra is None and not (data / DATABASE).is_file():
        return False
    async with open_store(config.settings, data, os.environ) as (store, _):
        return await Keyring(store).required()


async def _serve(role: Role, config: Config, data: Path, bound: socket.socket) -> None:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        sources = Sources()
        catalog = None if role == "api" else await enter(open_catalog(config, sources))
        ports = await enter(open_ports(config.settings, data, os.environ))
        sandboxes = None
        if config.settings.chats is not None:
            sandboxes = await enter(open_sandboxes(config, data, os.environ))
        node = Node(config.settings, ports, catalog, role != "worker", sources, sandboxes)
        listener = Listener(node.app, bound)
        await enter(listener.stopped_after())
        stop = _stop_on_signal()
        await enter(node.running())
        await listener.start()
        stack.callback(take_over_collecting().cancel)
        print(_greeting(role, config, data, url_of(bound)), flush=True)
        await stop.wait()
        log.info("Stopping. A second signal ends the process at once.")


def _stop_on_signal() -> asyncio.Event:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def begin_stopping() -> None:
        stop.set()
        for number in _SIGNALS:  # ending at once is as safe as a crash
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        loop.add_signal_handler(number, begin_stopping)
    return stop


def _allow_many_connections() -> None:
    """Each stream and each model call is a socket, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _command() -> str:
    """After `make run` it is in a virtual environment that is not on the PATH."""
    return "wakeline" if shutil.which("wakeline") else f"{sys.executable} -m wakeline"


def _greeting(role: Role, config: Config, data: Path, url: str) -> str:
    if role == "worker":
        return f"Wakeline worker is running. Health and metrics: {url}/readyz, {url}/metrics"
    settings = config.settings
    types = ", ".join(
        f"{name} ({settings.models[type.model].name or settings.models[type.model].provider})"
        for name, type in settings.agents.items()
    )
    store = data if settings.cassandra is None else f"keyspace {settings.cassandra.keyspace}"
    return (
        f"Wakeline is running at {url}\n"
        f"  API reference  {url}/docs\n"
        f"  Agent types    {types}\n"
        f"  Data           {store}\n"
        f"  Talk to one    {_command()} chat --url {url}"
    )
