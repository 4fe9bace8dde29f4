"""bubblewrap, on a machine that may not have it. As a program, prints a PATH that does."""

import os
import shutil
import sys
from pathlib import Path

from local import packages
from local.cache import cached
from local.errors import SetupError


def bubblewrap() -> Path:
    if on_path := shutil.which("bwrap"):
        return Path(on_path)
    if packages.has_apt():
        unpacked = cached("bubblewrap", lambda to: packages.unpack_debian_package("bubblewrap", to))
        return unpacked / "usr" / "bin" / "bwrap"
    if packages.has_conda():
        return packages.conda_environment("bubblewrap-conda", "bubblewrap") / "bin" / "bwrap"
    raise SetupError("Builders' commands need `bwrap` on PATH. Install the package bubblewrap.")


def path_with_bubblewrap() -> str:
    """The PATH on which a sandbox service finds it."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(bubblewrap().parent)])


if __name__ == "__main__":
    try:
        print(path_with_bubblewrap())
    except SetupError as error:  # everything but builders' commands works without it
        print(error, file=sys.stderr)
        print(os.environ.get("PATH", os.defpath))
