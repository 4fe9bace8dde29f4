"""Someone who follows a page from top to bottom, in an empty folder, with a service running."""

import asyncio
import os
import re
import signal
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

from local.bubblewrap import path_with_bubblewrap
from local.node import Node
from local.ports import HOST, free_port
from tests.docs.pages import LANGUAGES, Block
from tests.docs.shown import is_shown
from tests.rig.config import TOOL_SECRET, as_toml
from tests.rig.mock_model import PROVIDERS
from tests.rig.mock_tools import MockTools
from tests.rig.waiting import PATIENCE_S
from wakeline_infra.config import load_config

_USUAL_ADDRESS = re.compile(r"(localhost|127\.0\.0\.1):8700\b")
_ADDRESS = re.compile(r"https?://|(?:localhost|127\.0\.0\.1):\d")
# A forgotten mark must not install, deploy or listen on the machine that runs the tests.
_BEYOND_THE_FOLDER = re.compile(
    r"(?:^|[;&|(])\s*(?:sudo|apt|apt-get|brew|pip|npm|make|docker|kubectl)\s"
    r"|--host\b|\s/(?:etc|var)/",
    re.MULTILINE,
)
_CURL = "silent\nshow-error\nnoproxy = *\n"
# Variables and functions carry over from one block to the next, as they do in one terminal.
_SHELL = "set -ae; source .variables; trap '(export -p; declare -f) > ~/.variables' EXIT\n"


class Reader:
    def __init__(self, folder: Path, tools: MockTools) -> None:
        self._folder, self._tools = folder, tools
        self._port = free_port()
        self._service: Node | None = None
        self._served: dict = {}
        (folder / ".variables").touch()
        (folder / ".venv").symlink_to(sys.prefix)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WAKELINE_")}
        self._environ = inherited | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{path_with_bubblewrap()}",
            "HOME": str(folder),
            "CURL_HOME": str(folder),
            "WAKELINE_URL": f"http://{HOST}:{self._port}",
        }

    async def follow(self, blocks: list[Block]) -> None:
        printed = None
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            where = f"The block at line {block.line}"
            if block.mark == "output":
                assert printed is not None, f"{where} is the output of nothing that was run."
                assert is_shown(block, printed), f"{where} is not what was printed:\n{printed}"
            printed = None
            if block.mark == "file":
                self._save(block.about, block.text)
            elif block.mark is None:
                assert block.language in LANGUAGES, f"{where} is neither run nor marked."
                try:
                    printed = await self._try(block, bool(following and following.mark == "output"))
                except Exception as error:
                    error.add_note(f"{where} failed.")
                    raise

    def leave(self) -> None:
        if self._service is not None:
            self._service.kill()
            self._service = None

    async def _try(self, block: Block, is_checked: bool) -> str | None:
        if block.language == "toml":
            return await self._configure(block.text)
        others = _ADDRESS.findall(re.sub(rf"(http://)?{_USUAL_ADDRESS.pattern}", "", block.text))
        assert not others, "It names another address than the service's."
        assert not _BEYOND_THE_FOLDER.search(block.text), "It would act beyond its folder."
        text = _USUAL_ADDRESS.sub(rf"\1:{self._port}", block.text)
        await self._serve()
        if block.language == "python":
            return await self._run('exec python -c "$0"', text)
        # A refusal fails an example, unless the page goes on to show it.
        self._save(".curlrc", _CURL if is_checked else f"{_CURL}fail-with-body\n")
        return await self._run(text)

    async def _run(self, script: str, *arguments: str) -> str:
        with (log := self._folder / ".printed").open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *("bash", "-c", _SHELL + script, *arguments),
                cwd=self._folder,
                env=self._environ,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), PATIENCE_S)
            assert process.returncode == 0, f"Exit code {process.returncode}:\n{log.read_text()}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        return log.read_text()

    async def _configure(self, text: str) -> None:
        path = self._save(".shown.toml", text)
        if load_config(path, {}).settings.kafka is None:
            path.rename(self._folder / "wakeline.toml")
            if self._service is not None:
                await asyncio.to_thread(self._service.stop)
            self._service, self._served = None, self._offline(tomllib.loads(text))
            await self._serve()

    def _offline(self, config: dict) -> dict:
        """Nothing that the page names is called. Its hosted models are still checked at start."""
        models = config.get("models", {})
        for name, model in list(models.items()):
            if model["provider"] in PROVIDERS:
                kept = {key: model[key] for key in ("price", "fallback", "inputs") if key in model}
                models[name] = {"provider": "scripted", **kept}
                if "agents" in config:  # or else a second model would change the default type's
                    models[f"{name}.shown"] = model | {"base_url": self._tools.url(name)}
        for name, table in (config.get("tools", {}) | config.get("mcp", {})).items():
            table |= {
                key: self._tools.url(name) for key in ("url", "credentials_url") if key in table
            }
        for key in ("url", "repositories", "git_credentials_env"):
            config.get("sandbox", {}).pop(key, None)
        return config

    async def _serve(self) -> None:
        if self._service is None:
            config = self._save(".served.toml", text := as_toml(self._served))
            secrets = dict.fromkeys(re.findall(r'"([A-Z][A-Z0-9_]+)"', text), TOOL_SECRET)
            options = ["--config", config, "--data", self._folder / ".wakeline" / "data"]
            environ = secrets | {"PATH": self._environ["PATH"]}
            self._service = Node("serve", self._port, options, self._folder, environ)
            await asyncio.to_thread(self._service.wait_until_ready)

    def _save(self, name: str, text: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path
