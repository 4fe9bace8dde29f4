"""A real `wakeline serve` with a model that obeys simple words, and commands run against it."""

import contextlib
import os
import pty
import subprocess
import sys
import time

import pytest

from local.bubblewrap import path_with_bubblewrap
from local.node import answers_ok
from local.ports import free_port
from wakeline.client import Client

CONFIG = """
[fleet]
lease = 0.5
reconcile_every = 0.2

[models.echo]
provider = "python"
target = "echo:model"

[tools.calculator]
kind = "python"
target = "echo:calculator"

[tools.refund]
kind = "python"
target = "echo:refund"
approval = true

[tools.locate]
kind = "client"
"""

MODEL = """
import asyncio
from pathlib import Path

from wakeline import ModelError, ToolResults, Usage, tool


@tool
def calculator(expression: str):
    "Add."
    return sum(map(int, expression.split("+")))


@tool
def refund():
    "Pay back."
    return "paid"


class Echo:
    async def reply(self, prompt, reply):
        last = prompt.entries[-1]
        if isinstance(last, ToolResults):
            reply.say(f"It is {last.results[0].content}.")
        elif last.text == "add":
            reply.think("Let me see.")
            reply.call("calculator", {"expression": "2 + 3"})
        elif last.notice == "final":
            reply.say("The subagent is done.")
        elif last.text in ("refund", "locate"):
            reply.call(last.text, {})
        elif last.text.startswith("delegate "):
            reply.call("spawn_agent", {"type": "assistant", "content": last.text[9:]})
        elif last.text == "count":
            reply.say("Counted.")
            reply.usage = Usage(output=5)
        elif last.text == "fail":
            raise ModelError("Out of order.")
        elif "until " in last.text:
            reply.say("Waiting.\\n")
            while not Path(last.text.partition("until ")[2]).exists():
                await asyncio.sleep(0.01)
            reply.say("There.")
        else:
            reply.say(f"Echo: {last.text}")


model = Echo()
"""


class Service:
    def __init__(self, folder):
        (folder / "wakeline.toml").write_text(CONFIG)
        (folder / "echo.py").write_text(MODEL)
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = ("WAKELINE_", "NO_COLOR", "TERM", "NO_PROXY")
        self.environ = {k: v for k, v in os.environ.items() if not k.upper().startswith(inherited)}
        # The service is no proxy, so a command that used one for loopback would fail.
        self.environ |= {"WAKELINE_URL": self.url, "http_proxy": self.url}
        self.environ["PATH"] = path_with_bubblewrap()
        self.processes = contextlib.ExitStack()
        self.client = self.processes.enter_context(Client(self.url, key=""))

    def open(self, *argv, **streams):
        process = subprocess.Popen(
            [sys.executable, "-m", "wakeline", *argv],
            cwd=self.folder,
            env=self.environ,
            encoding="utf-8",
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams,
        )
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        return process

    def run(self, *argv, stdin=""):
        process = self.open(*argv)
        out, err = process.communicate(stdin)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def await_event(self, agent, kind):
        return next(frame for frame in self.client.stream(agent) if frame.type == kind)

    def start(self):
        self.server = self.open("serve", "--port", str(self.port), stdout=None, stderr=None)
        while self.server.poll() is None:
            if answers_ok(self.port, "/readyz"):
                return
            time.sleep(0.02)
        raise AssertionError("The service did not start.")


class Terminal:
    """A command with a terminal for its input and output."""

    def __init__(self, service, *argv):
        self._screen, device = pty.openpty()
        service.processes.callback(os.close, self._screen)
        self.process = service.open(*argv, stdin=device, stdout=device, stderr=device)
        os.close(device)
        self._unread = b""

    def type(self, text):
        os.write(self._screen, text.encode())

    def expect(self, text):
        """Returns what came before it."""
        while text.encode() not in self._unread:
            self._unread += os.read(self._screen, 4096)
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("cli"))
    with service.processes:
        service.start()
        yield service
