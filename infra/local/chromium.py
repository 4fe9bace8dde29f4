"""Chromium, which the console's tests drive."""

import shutil
from pathlib import Path

from local import packages
from local.errors import SetupError

# Without these it calls its maker's servers at every start.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

_NAMES = ("chromium", "chromium-browser", "google-chrome")


def chromium() -> Path:
    # It needs fonts and their configuration in the system's own places, so it is not unpacked.
    if _on_path() is None and packages.can_install_system_wide():
        packages.install_system_wide("chromium")
    if found := _on_path():
        return Path(found)
    raise SetupError(
        "The console's tests need Chromium or Chrome on PATH. "
        "Install it, such as with `sudo apt-get install chromium`."
    )


def _on_path() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)
