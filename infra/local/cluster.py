"""What `python -m local` runs in the foreground: the two servers, or a whole cluster on them."""

import os
import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from local.bubblewrap import path_with_bubblewrap
from local.errors import SetupError
from local.node import Node, wakeline
from local.ports import HOST, require_free
from local.process import run
from local.servers import Cassandra, Kafka, running
from wakeline_infra.config import load_config
from wakeline_schemas.errors import Misconfigured

_WORKERS = 2


def run_servers(kafka: Kafka, cassandra: Cassandra) -> NoReturn:
    with running(cassandra, kafka):
        print(_addresses(kafka, cassandra), "Ctrl-C stops both.", sep="\n", flush=True)
        _watch([kafka, cassandra], [])


def run_cluster(kafka: Kafka, cassandra: Cassandra, folder: Path, api_port: int) -> NoReturn:
    roles = {api_port: "api"} | {api_port + 1 + n: "worker" for n in range(_WORKERS)}
    sandbox_port = api_port + 1 + _WORKERS
    # Now, not after the servers have been installed and started.
    for port, role in roles.items():
        require_free(port, f"wakeline {role}")
    require_free(sandbox_port, "wakeline sandbox")
    require_free(kafka.port, kafka.name)
    require_free(cassandra.port, cassandra.name)
    write_config(folder, kafka, cassandra, sandbox_port)
    config = choose_config(folder)
    options = ["--config", str(config)]
    env = _with_sandbox(settings_for(kafka, cassandra), config, folder, sandbox_port)

    print("Starting Kafka and Cassandra", flush=True)
    # The stack unwinds in reverse: workers hand over while all that they need is still up.
    with running(cassandra, kafka), ExitStack() as stack:
        run("wakeline migrate", wakeline("migrate", *options), env=env, timeout_s=300)
        own = [*options, "--data", str(folder / "sandbox")]
        sandbox = stack.enter_context(Node("sandbox", sandbox_port, own, folder, env))
        nodes = [
            stack.enter_context(Node(role, port, options, folder, env))
            for port, role in roles.items()
        ]
        for node in (sandbox, *nodes):
            node.wait_until_ready()
        api, *workers = nodes
        print(
            f"Wakeline   {api.url}  (reference at {api.url}/docs)",
            *(f"Worker     {worker.url}/metrics  (pid {worker.pid})" for worker in workers),
            f"Sandbox    {sandbox.url}/metrics  (pid {sandbox.pid})",
            _addresses(kafka, cassandra),
            f"Settings   {config}",
            f"Logs       {folder}",
            "Ctrl-C stops everything.",
            sep="\n",
            flush=True,
        )
        _watch([kafka, cassandra], [sandbox, *nodes])


def choose_config(folder: Path) -> Path:
    """The user's `wakeline.toml` if there is one here, and otherwise one that sets no agents."""
    own = Path("wakeline.toml")
    return own if own.is_file() else folder / "wakeline.toml"


def write_config(folder: Path, kafka: Kafka, cassandra: Cassandra, sandbox_port: int) -> None:
    """Write the file with which `wakeline check` and its like find these servers."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "wakeline.toml").write_text(
        "# Rewritten at every start. Your own settings go in a wakeline.toml beside the Makefile.\n"
        f'[kafka]\nbootstrap_servers = "{kafka.bootstrap_servers}"\nreplicas = 1\n\n'
        f'[cassandra]\ncontact_points = ["{cassandra.host}"]\nport = {cassandra.port}\n'
        "replicas = 1\n\n[chats]\n\n"
        f'[sandbox]\nurl = "http://{HOST}:{sandbox_port}"\nrepositories = "repositories"\n'
    )


def _with_sandbox(env: dict[str, str], config: Path, folder: Path, port: int) -> dict[str, str]:
    """Adds the overrides that point any configuration at this cluster's sandbox service."""
    env = {**env, "WAKELINE_SANDBOX__URL": f"http://{HOST}:{port}", "PATH": path_with_bubblewrap()}
    try:
        settings = load_config(config, {**os.environ, **env}).settings.sandbox
    except Misconfigured as error:
        raise SetupError(str(error)) from None
    if settings.repositories is None:
        env["WAKELINE_SANDBOX__REPOSITORIES"] = str(folder.absolute() / "repositories")
    return {**env, settings.token_env: os.environ.get(settings.token_env) or secrets.token_hex(32)}


def settings_for(kafka: Kafka, cassandra: Cassandra) -> dict[str, str]:
    """Overrides that point any configuration at these servers, whichever ones it names."""
    return {
        "WAKELINE_KAFKA__BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
        "WAKELINE_KAFKA__REPLICAS": "1",
        "WAKELINE_CASSANDRA__CONTACT_POINTS": f'["{cassandra.host}"]',
        "WAKELINE_CASSANDRA__PORT": str(cassandra.port),
        "WAKELINE_CASSANDRA__REPLICAS": "1",
    }


def _addresses(kafka: Kafka, cassandra: Cassandra) -> str:
    return "\n".join(
        f"{server.name:<11}{server.host}:{server.port}  (pid {server.pid})"
        for server in (kafka, cassandra)
    )


def _watch(servers: Sequence[Kafka | Cassandra], nodes: Sequence[Node]) -> NoReturn:
    watched: list[Kafka | Cassandra | Node] = [*servers, *nodes]
    # One death is only reported: killing a process to see the rest cope is what this is for.
    while watched:
        time.sleep(0.5)
        for ended in [each for each in watched if not each.running]:
            print(f"{ended.name} has exited. Its log is {ended.log}", flush=True)
            watched.remove(ended)
    raise SetupError("Every process has exited.")
