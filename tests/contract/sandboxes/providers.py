"""A provider of sandboxes in a folder of its own: in this process, or as `wakeline sandbox`."""

import asyncio
import json
import os
import subprocess
import uuid
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from local.bubblewrap import path_with_bubblewrap
from local.node import Node
from local.ports import free_port
from tests.contract.waiting import until
from wakeline_infra.config import load_config
from wakeline_infra.sandbox.opening import open_sandboxes
from wakeline_infra.sandbox.port import Branch, RunCommand, Sandboxes, WriteFile

TOKEN = "the-fleets-credential-0123456789abcdef"

_TEMPLATES = """
[templates.plain]
folder = "template"
context = ["notes.md", "absent.md"]

[templates.online]
folder = "template"
network = true

[templates.messy]
folder = "template"
build = "cat notes.md; echo built > notes.md; echo x > stray; mkdir -p out; echo x > out/app"
"""


@dataclass
class Provider:
    sandboxes: Sandboxes
    folder: Path
    node: Node | None

    async def project(self, template="plain"):
        await self.sandboxes.create(name := f"p_{uuid.uuid4().hex}", template)
        return Project(self, Branch(name, "main", template))


@dataclass
class Project:
    provider: Provider
    branch: Branch

    def __post_init__(self):
        self.sandboxes, self.name = self.provider.sandboxes, self.branch.repository
        self.home = self.provider.folder / "homes" / f"{self.name}.git"
        self.disk = self.provider.folder / "data" / "sandboxes" / self.name / self.branch.name

    def fork(self, name, start=None):
        return Project(self.provider, Branch(self.name, name, self.branch.template, start))

    def through(self, provider):
        return Project(provider, self.branch)

    async def act(self, action, key=None):
        return await self.sandboxes.act(self.branch, action, key or uuid.uuid4().hex)

    async def run(self, command, key=None, timeout=None):
        return await self.act(RunCommand(command, timeout), key)

    async def output(self, command):
        done = await self.run(command)
        assert done.ok, done.text
        return done.text.partition("[Exit status 0.]")[0].strip()

    async def write(self, path, content="text\n", key=None):
        return await self.act(WriteFile(path, content), key)

    async def head(self):
        return (await self.sandboxes.attach(self.branch)).commit

    async def paths(self):
        return [file.path for file in await self.sandboxes.files(self.branch, "", 100_000)]

    async def file(self, path, commit=None):
        return await self.sandboxes.file(self.branch, path, commit)

    async def held(self, before="true", after="true", key=None):
        """A command that has begun, and waits for `release`."""
        wait = "mkdir -p out; touch out/held; while [ -e out/held ]; do sleep 0.02; done"
        call = asyncio.create_task(self.run(f"{before}; {wait}; {after}", key))
        await until(lambda: (self.disk / "files/out/held").exists() or call.done())
        return call

    def release(self):
        (self.disk / "files/out/held").unlink()


@asynccontextmanager
async def provide(folder, remote=False, environ=None, **settings):
    (template := folder / "template").mkdir(parents=True, exist_ok=True)
    (template / "notes.md").write_text("First notes.\n")
    (template / ".gitignore").write_text("out/\n")
    settings = {"repositories": "homes", **settings}
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (config := folder / "wakeline.toml").write_text(f"[sandbox]\n{lines}{_TEMPLATES}")
    env = {"PATH": path_with_bubblewrap(), "WAKELINE_SANDBOX_TOKEN": TOKEN, **(environ or {})}
    with ExitStack() as stack:
        node = None
        if remote:
            options = ["--config", config, "--data", folder / "data"]
            node = stack.enter_context(Node("sandbox", free_port(), options, folder, env))
            node.wait_until_ready()
            env["WAKELINE_SANDBOX__URL"] = node.url
        async with open_sandboxes(load_config(config, env), folder / "data", env) as sandboxes:
            yield Provider(sandboxes, folder, node)


def git(folder, *arguments):
    """As a user would run it."""
    user = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, *user, *arguments]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


class Sleepers:
    """Processes that try to outlive their command, and can be told from any others."""

    def __init__(self):
        self._seconds = f"600.{uuid.uuid4().int % 10**9}"
        sleep = f"sleep {self._seconds} >/dev/null 2>&1"
        self.command = f"({sleep} &); (setsid {sleep} &); sleep 0.1"

    def count(self):
        lines = (each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
        return sum(line == ["sleep", self._seconds] for line in lines)
