"""The `wakeline` command: its arguments, and how it ends.

A command's module is imported only when it runs, so that `--help` and the clients start at once.
"""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Final, NoReturn

from wakeline.commands.terminal import report, use_utf8
from wakeline_schemas.errors import Unauthenticated, WakelineError

_HOST: Final = "127.0.0.1"
_PORT: Final = 8700
_SANDBOX_PORT: Final = 8710
_ROLES: Final = {
    "serve": (_PORT, "Run the API and the fleet in one process"),
    "api": (_PORT, "Run an API node of a cluster"),
    "worker": (_PORT + 1, "Run a worker of a cluster; its port serves health and metrics"),
}
_MAINTENANCE: Final = {
    "migrate": "Create or upgrade the tables and topics",
    "check": "Verify the stored logs, and exit 1 on a violation",
}
# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED: Final = 130
_PIPE_CLOSED: Final = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        report(f"{self.prog}: {message}. See `{self.prog} --help`.")
        sys.exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    use_utf8()
    try:
        code = _run(argv)
        sys.stdout.flush()
    except WakelineError as error:
        advice = " Commands read the key from WAKELINE_KEY." * isinstance(error, Unauthenticated)
        report(f"wakeline: {error}{advice}")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return code


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.version:
        print("wakeline", import_module("importlib.metadata").version("wakeline"))
        return 0
    if arguments.command is None:
        parser.error(f"name a command, such as `{parser.prog} serve`")
    if arguments.command == "chat":
        if arguments.workspace is None and arguments.project:
            parser.error("--project needs --workspace")
        if arguments.workspace is not None and (arguments.agent or arguments.type):
            parser.error("--workspace has its own agent, so leave out AGENT and --type")
    code: int = import_module(f"wakeline.commands.{arguments.module}").run(arguments)
    return code


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="wakeline", description="Run AI agents durably.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary}.")
        added.set_defaults(module=module)
        (_add_storage if module in ("node", "sandbox") else _add_service)(added)
        return added

    for role, (port, summary) in _ROLES.items():
        node = command(role, "node", summary)
        node.add_argument("--host", default=_HOST, help="default: %(default)s")
        node.add_argument("--port", type=_number(0, 65535), default=port, help=f"default: {port}")
    for name, summary in _MAINTENANCE.items():
        command(name, "node", summary)

    sandbox = command("sandbox", "sandbox", "Run the sandbox service of a cluster")
    sandbox.add_argument("--host", default=_HOST, help="default: %(default)s")
    sandbox.add_argument(
        "--port", type=_number(0, 65535), default=_SANDBOX_PORT, help="default: %(default)s"
    )
    _add_keys(commands.add_parser("keys", help="Create, list and revoke API keys"))

    chat = command("chat", "chat", "Talk to an agent, or to a workspace")
    chat.add_argument("agent", nargs="?", metavar="AGENT", help="its id; spawned if it is new")
    chat.add_argument("--type", help="a new agent's type; default: the only one, or assistant")
    chat.add_argument("--workspace", metavar="ID", help="talk to its chat agent; created if new")
    chat.add_argument(
        "--project",
        action="extend",
        nargs="+",
        default=[],
        metavar="ID",
        help="projects of that workspace; created if new",
    )
    chat.add_argument(
        "-m",
        "--message",
        action="append",
        metavar="TEXT",
        help="send this, show all that comes of it, and exit; may be repeated",
    )

    summary = "Watch a chat agent direct two builders, on a service that is thrown away afterwards"
    commands.add_parser("demo", help=summary, description=f"{summary}.").set_defaults(module="demo")

    log = command("log", "log", "Draw an agent's history as a graph, oldest first")
    log.add_argument("agent", metavar="AGENT")
    log.add_argument("--head", default="main", help="default: %(default)s")
    log.add_argument("--after", type=_number(0), default=0, metavar="SEQ", help="start after this")
    log.add_argument("--json", action="store_true", help="print whole events, one a line")

    prompt = command("prompt", "prompt", "Replay a request to the model, and verify it")
    prompt.add_argument("agent", metavar="AGENT")
    prompt.add_argument(
        "--at", type=_number(1), metavar="SEQ", help="an IterationStart; default: the last"
    )
    prompt.add_argument(
        "--diff", type=_number(1), metavar="SEQ", help="show what changed since this IterationStart"
    )
    prompt.add_argument("--head", default="main", help="default: %(default)s")
    return parser


def _add_keys(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(module="keys")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    create = actions.add_parser("create", help="Print a new key, which is not shown again")
    whose = create.add_mutually_exclusive_group(required=True)
    whose.add_argument("--tenant", help="the tenant that it acts for")
    whose.add_argument("--admin", action="store_true", help="it may name any tenant")
    create.add_argument("--name", default="", help="what it is for")
    listing = actions.add_parser("list", help="List the keys, without their secrets")
    revoke = actions.add_parser("revoke", help="Make a key stop working")
    revoke.add_argument("key", metavar="KEY", help="its id, or the key itself")
    for each in (create, listing, revoke):
        _add_storage(each)


def _add_storage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="default: wakeline.toml, if there is one"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(".wakeline/data"),
        metavar="DIR",
        help="the embedded store's folder; default: %(default)s",
    )


def _add_service(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help=f"default: $WAKELINE_URL, or http://{_HOST}:{_PORT}")
    parser.add_argument("--tenant", help="the tenant to act for, with an admin key")
    parser.epilog = "The key, if the service needs one, is read from $WAKELINE_KEY."


def _number(least: int, most: int = 2**63 - 1) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"{text} is less than {least}")
        if int(text) > most:
            raise argparse.ArgumentTypeError(f"{text} is more than {most}")
        return int(text)

    return number
