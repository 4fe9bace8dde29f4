"""Debian's Prometheus on loopback, and its `promtool`."""

import json
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from local import packages
from local.cache import cached
from local.errors import SetupError
from local.node import answers_ok
from local.process import Command
from local.servers.server import Server


def promtool() -> Path:
    return _program("promtool")


class Prometheus(Server):
    """`settings` are those of prometheus.yml."""

    name = "Prometheus"

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        super().__init__(folder)
        self._settings = settings
        self.url = f"http://{self.host}:{self.port}"

    def _prepare(self) -> Command:
        file = self.folder / "prometheus.yml"
        file.write_text(json.dumps(self._settings, indent=2))  # JSON is YAML.
        return [
            _program("prometheus"),
            f"--config.file={file}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={self.host}:{self.port}",
        ]

    def _serves(self) -> bool:
        return answers_ok(self.port, "/-/ready")


def _program(name: str) -> Path:
    if on_path := shutil.which(name):
        return Path(on_path)
    if packages.has_apt():
        install = partial(packages.unpack_debian_package, "prometheus")
        return cached("prometheus", install) / "usr" / "bin" / name
    raise SetupError(
        f"The tests need {name} on PATH. Install it, such as with `brew install prometheus`."
    )
