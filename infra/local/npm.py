"""Node.js, and packages from npm for tests to run with it."""

import os
import shutil
from pathlib import Path

from local import packages
from local.cache import cached
from local.errors import SetupError
from local.process import run


def node_folder() -> Path:
    """Where `node` and `npm` are."""
    if shutil.which("node") and (npm := shutil.which("npm")):
        return Path(npm).parent
    if packages.has_conda():
        return packages.conda_environment("nodejs-22", "nodejs=22") / "bin"
    raise SetupError("The tests need Node.js 20 or later, with `node` and `npm` on PATH.")


def search_path() -> dict[str, str]:
    return {"PATH": f"{node_folder()}{os.pathsep}{os.environ.get('PATH', '')}"}


def npm_package(name: str, version: str) -> Path:
    """A `node_modules` folder that has it."""

    def install(folder: Path) -> None:
        folder.mkdir()
        options = "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder
        run("npm", ["npm", "install", *options, f"{name}@{version}"], env=search_path())

    return cached(f"npm-{name.lstrip('@').replace('/', '-')}-{version}", install) / "node_modules"
