"""Drives `@ag-ui/client`, and holds all that it receives to the Python package's types too."""

import asyncio
import json
import os
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from ag_ui.core import Event
from pydantic import TypeAdapter

from local.npm import npm_package, search_path
from tests.rig.waiting import PATIENCE_S

_EVENT = TypeAdapter(Event)


@asynccontextmanager
async def node_process():
    modules = await asyncio.to_thread(npm_package, "@ag-ui/client", "1.0.5")
    process = await asyncio.create_subprocess_exec(
        *("node", Path(__file__).with_suffix(".cjs")),
        env=os.environ | search_path() | {"NODE_PATH": str(modules)},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=2**24,
    )
    try:
        yield process
    finally:
        process.kill()
        await process.wait()


def user(content, id=None):
    return {"id": id or str(uuid4()), "role": "user", "content": content}


@dataclass
class FrontEnd:
    """One thread. `events` are those of its latest run."""

    process: asyncio.subprocess.Process
    url: str
    secret: str
    thread: str = field(default_factory=lambda: str(uuid4()))
    events: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    error: str | None = None

    async def run(self, *add, leave_at=None, **parameters):
        """Returns the last event."""
        self.events, about = [], {"thread": self.thread, "url": self.url, "secret": self.secret}
        line = about | {"add": add, "leaveAt": leave_at, "parameters": parameters}
        self.process.stdin.write(f"{json.dumps(line)}\n".encode())
        async with asyncio.timeout(PATIENCE_S):
            while "event" in (said := json.loads(await self.process.stdout.readline())):
                assert not _EVENT.validate_python(said["event"]).model_extra
                self.events.append(said["event"])
        assert not said["warnings"]
        self.messages, self.error = said["messages"], said["error"]
        return self.events[-1] if self.events else None

    @property
    def shows(self):
        """Each message's role, and its text or else the tools that it calls."""

        def gist(message):
            names = [call["function"]["name"] for call in message.get("toolCalls", [])]
            return message["role"], message.get("content") or names

        return [gist(each) for each in self.messages if gist(each)[1]]

    def deltas(self, type):
        return [event["delta"] for event in self.events if event["type"] == type]
