"""`wakeline demo`: a chat agent directs two builders, on a service that is then thrown away."""

import os
import re
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from wakeline.client import Client
from wakeline.commands.chat import chat_agent
from wakeline.commands.conversation import Conversation
from wakeline.commands.terminal import YELLOW, print_patch, styled
from wakeline_schemas.errors import Misconfigured

_WORKSPACE: Final = "bakery"
_PROJECTS: Final = ["shop", "blog"]
_LINES: Final = ('Change the heading of shop and blog to "Fresh bread daily".', "yes")
_STOP_S: Final = 10


def run(_: Namespace) -> int:
    # These would skip the cleaning up, and leave the service running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with (
        TemporaryDirectory(prefix="wakeline-demo-") as folder,
        _service(Path(folder)) as url,
        Client(url, key="", retry_for=0) as client,
    ):
        conversation = Conversation(client, chat_agent(client, _WORKSPACE, _PROJECTS))
        first = {project: client.project(_WORKSPACE, project).commit for project in _PROJECTS}
        for line in _LINES:
            _heading(f"> {line}")
            conversation.play([line])
            if conversation.failed:
                return 1
        for project, commit in first.items():
            patch = client.diff(_WORKSPACE, project, since=commit)
            _heading(f"What changed in {project}:" if patch else f"Nothing changed in {project}.")
            print_patch(patch.splitlines())
    _heading("To go on by yourself, run `wakeline serve`, and beside it:")
    print(f"wakeline chat --workspace {_WORKSPACE} --project {' '.join(_PROJECTS)}")
    return 0


def _heading(text: str) -> None:
    print(f"\n{styled(text, YELLOW)}", flush=True)


@contextmanager
def _service(folder: Path) -> Iterator[str]:
    """Its URL. No file or variable configures it but for the model, so it touches no real data."""
    (config := folder / "wakeline.toml").write_text('[log]\nformat = "text"\n')
    environ = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("WAKELINE_") or name.startswith("WAKELINE_MODEL")
    }
    options = ["--port", "0", "--config", str(config), "--data", str(folder / "data")]
    with (
        (folder / "log").open("w+", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-m", "wakeline", "serve", *options],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            process_group=0,  # Ctrl-C is for the conversation, which needs the service to stop it
        ) as service,
    ):
        try:
            assert service.stdout is not None
            if (found := re.search(r"http://\S+", service.stdout.readline())) is None:
                log.seek(0)
                reason = log.read().strip().rpartition("\n")[2].removeprefix("wakeline: ")
                raise Misconfigured(f"The demo's service did not start. {reason}")
            yield found[0]
        finally:
            service.terminate()
            with suppress(subprocess.TimeoutExpired):
                service.wait(_STOP_S)
            service.kill()
