"""Workspaces and projects, as a backend sees them."""

import asyncio
import fnmatch
import os
import shutil
from dataclasses import dataclass
from itertools import chain

from local.process import run
from tests.rig.agent import Agent
from tests.rig.mock_model import calls
from tests.rig.world import World


@dataclass
class Place:
    world: World
    id: str
    path: str
    agent: Agent

    async def project(self, replies=(), respond=None, **fields):
        body = {"name": "A project", "template": "shell", **fields}
        return await _create(self.world, f"{self.path}/projects", body, replies, respond)

    async def read(self, part="", **query):
        return await self.world.api.read(f"{self.path}/{part}".rstrip("/"), **query)

    async def text(self, part, **query):
        answer = await self.world.api.get(f"{self.path}/{part}", **query)
        assert answer.status == 200, answer.body
        return answer.body.decode()

    async def paths(self, **query):
        return {each["path"] for each in await self.world.api.items(f"{self.path}/files", **query)}

    async def teach(self, name, text):
        return await self.world.api.request("PUT", f"{self.path}/knowledge/{name}", text)

    async def erase(self):
        (await self.world.api.request("DELETE", self.path)).expect(202)

    async def clone(self, folder):
        """Take the repository away. Returns a function that runs git in the copy."""
        bundle = folder / f"{self.id}.bundle"
        bundle.write_bytes((await self.world.api.get(f"{self.path}/bundle")).body)

        async def git(*arguments, cwd=folder / self.id):
            return (await asyncio.to_thread(run, "git", ["git", *arguments], cwd=cwd)).strip()

        await git("clone", "--quiet", bundle, self.id, cwd=folder)
        return git

    async def push(self, folder, name, rewrite=False):
        """As a user with the repository's home: add a file, in a new commit or in the last one."""
        head, git = (await self.read())["commit"], await self.clone(folder)
        homes = self.world.deployment.folder.glob("**/repositories/project_*")
        (home,) = [each for each in homes if head in await git("ls-remote", each)]
        (folder / self.id / name).write_text("By a user.")
        await git("add", name)
        author = "-c", "user.name=User", "-c", "user.email=user@example.com"
        await git(*author, "commit", "-m", "Add a file", *["--amend"] * rewrite)
        await git("push", "--force", home, "HEAD:main")
        return await git("rev-parse", "HEAD")


async def workspace(world, replies=(), respond=None, **fields):
    return await _create(world, "/v1/workspaces", {"name": "Acme", **fields}, replies, respond)


async def _create(world, path, body, replies, respond):
    made = (await world.api.post(path, body)).expect(201)
    agent = world.existing(made["agent"], marker := world.script(replies, respond))
    await agent.patch(instructions=marker)
    return Place(world, made["id"], f"{path}/{made['id']}", agent)


def writes(path, content):
    return calls("write_file", {"path": path, "content": content})


def runs(command):
    return calls("run_command", {"command": command})


def directs(project, content):
    return calls("send_message_to_project", {"project": project, "content": content})


def on_disk(world, name):
    """Unlike `glob`, `walk` steps over a folder that is removed meanwhile."""
    found = os.walk(world.deployment.folder)
    return {f"{at}/{each}" for at, *names in found for each in fnmatch.filter(chain(*names), name)}


def delete_sandboxes(world):
    shutil.rmtree(world.deployment.folder / "data" / "sandboxes")
