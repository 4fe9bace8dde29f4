"""The `wakeline` command, from its start to its exit. A node is timed until it is ready."""

import asyncio
import os
import re
from functools import partial
from subprocess import DEVNULL, PIPE, Popen

from local.node import Node, answers_ok, wakeline
from tests.bench.scale.driver import Driver
from tests.bench.scale.width.timer import Timer
from tests.rig.deployment import DeployedNode, Deployment

_ROLES = {"serve", "api", "worker", "sandbox"}


async def listed(driver: Driver) -> set[str]:
    """Every command in the help, less the roles that this deployment does not have."""

    async def under(*command: str) -> list[str]:
        return re.findall(r"^    (\w+)  ", await _run(driver, *command, "--help"), re.MULTILINE)

    absent = _ROLES - {node.role for node in driver.deployment.nodes}
    found = {*await under(), *(f"keys {action}" for action in await under("keys"))}
    return {f"wakeline {command}" for command in found - absent - {"keys"}}


async def time_maintenance(timer: Timer) -> None:
    """It restarts every node, so what is timed next starts cold."""
    deployment = timer.driver.deployment
    await deployment.stop()
    await _time(timer, "migrate", "events", *deployment.options, once=True)
    await _time(timer, "check", "events", *deployment.options, once=True)
    # The sandbox service is the last node, and the others may want it.
    for node in reversed(deployment.nodes):
        await timer.time(
            f"wakeline {node.role}", "agents", partial(_start, deployment, node), once=True
        )
    await deployment.balanced()


async def time_clients(timer: Timer) -> None:
    url = f"--url={timer.driver.deployment.apis[0].url}"
    await _time(timer, "--help", "")
    await _time(timer, "--version", "")
    await _time(timer, "demo", "", once=True)
    for on, agent in {"events": "long", "forks": "deep", "bytes": "heavy"}.items():
        end = (await timer.driver.agent(agent))["seq"]
        await _time(timer, "log", f"{on}, last", url, agent, f"--after={max(0, end - 10)}")
        await _time(timer, "log", f"{on}, all", url, agent, once=True)
        await _time(timer, "prompt", on, url, agent)
        await _time(timer, "chat", on, url, agent, "--message=Hello.", once=True)


async def time_keys(timer: Timer) -> None:
    driver, keys = timer.driver, {}
    options = driver.deployment.options

    async def create(id: str) -> None:
        keys[id] = (await _run(driver, "keys", "create", "--tenant=default", *options)).strip()

    async def revoke(_: str) -> None:
        await _run(driver, "keys", "revoke", keys.popitem()[1], *options)

    await timer.time("wakeline keys create", "agents", create, once=True)
    await _time(timer, "keys list", "agents", *options, once=True)
    await timer.time("wakeline keys revoke", "agents", revoke, once=True)


async def _time(timer: Timer, command: str, on: str, *arguments: str, once: bool = False) -> None:
    async def run(_: str) -> None:
        await _run(timer.driver, *command.split(), *arguments, output=DEVNULL)

    await timer.time(f"wakeline {command}", on, run, once=once)


async def _run(driver: Driver, *arguments: str, output: int = PIPE) -> str:
    home = driver.deployment
    pipes = {"stdin": DEVNULL, "stdout": output, "stderr": PIPE}
    process = Popen(wakeline(*arguments), env=os.environ | home.env, **pipes)
    try:
        said, complaint = await asyncio.to_thread(process.communicate)
    finally:
        process.terminate()  # if it was cut off
        await asyncio.to_thread(process.wait)
    assert process.returncode == 0, f"wakeline {' '.join(arguments)}: {complaint.decode()[-2000:]}"
    return (said or b"").decode()


async def _start(home: Deployment, node: DeployedNode, _: str) -> None:
    """The rig's own wait looks too seldom to time by."""
    node.process = Node(node.role, node.port, home.options, home.folder, home.env)
    while not await asyncio.to_thread(answers_ok, node.port, "/readyz"):
        assert node.running, node.new_output()
        await asyncio.sleep(0.01)
