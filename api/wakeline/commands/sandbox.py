"""`wakeline sandbox`: the service in which a cluster's builders work."""

import asyncio
import fcntl
import logging
import os
import signal
from argparse import Namespace
from pathlib import Path
from typing import IO, Final

from aiohttp import web

from wakeline_infra.config import Config, load_config
from wakeline_infra.config.mistake import Mistake
from wakeline_infra.config.sandbox_rules import check_sandbox_service
from wakeline_infra.logs import configure_logging
from wakeline_infra.sandbox.opening import open_local
from wakeline_infra.sandbox.server import build_app
from wakeline_infra.sandbox.wire import authorization
from wakeline_schemas.errors import Misconfigured, Refused

log = logging.getLogger(__name__)

_GRACE_S: Final = 1  # a call that is cut off is sent again


def run(arguments: Namespace) -> int:
    config = load_config(arguments.config, os.environ)
    try:
        check_sandbox_service(config.settings)
    except Mistake as mistake:
        raise Misconfigured(str(mistake)) from None
    credential = authorization(config.settings.sandbox, os.environ)
    configure_logging(config.settings.log)
    with _claim(arguments.data):
        asyncio.run(_serve(config, arguments.data, credential, arguments.host, arguments.port))
    return 0


def _claim(data: Path) -> IO[str]:
    try:
        data.mkdir(parents=True, exist_ok=True)
        lock = (data / "sandboxes.lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Misconfigured(f"--data {data}: Another sandbox service uses this folder.") from None
    except OSError as error:
        raise Misconfigured(f"--data {data}: Cannot use the folder: {error.strerror}.") from None
    return lock


async def _serve(config: Config, data: Path, credential: str, host: str, port: int) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with open_local(config, data, os.environ) as sandboxes:
        try:
            await sandboxes.try_out()
        except Refused as refusal:
            log.error("%s", refusal)
        app = build_app(sandboxes, credential)
        runner = web.AppRunner(
            app, handler_cancellation=True, access_log=None, shutdown_timeout=_GRACE_S
        )
        await runner.setup()
        try:
            await _listen(site := web.TCPSite(runner, host, port))
            print(f"The Wakeline sandbox service is running at {site.name}", flush=True)
            await stopping.wait()
        finally:
            await runner.cleanup()


async def _listen(site: web.TCPSite) -> None:
    try:
        await site.start()
    except OSError as error:
        raise Misconfigured(f"Cannot listen at {site.name}: {error.strerror}.") from None
