"""The file, then the environment, then the defaults, then the rules.

Nothing here reads a secret or imports a target, because an API node has neither.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from wakeline_infra.config.assistant import add_named_model, with_assistant
from wakeline_infra.config.chats import with_chats
from wakeline_infra.config.mistake import Key, Mistake
from wakeline_infra.config.overrides import Origins, apply_overrides
from wakeline_infra.config.rules import check_rules
from wakeline_infra.config.shape import read
from wakeline_schemas.errors import Misconfigured
from wakeline_schemas.settings import Settings

_DEFAULT_PATH: Final = Path("wakeline.toml")
_LOOK_ALIKES: Final = {"\u00a0": "a no-break space", "\u201c": "a curly quote"}


@dataclass(frozen=True)
class Config:
    settings: Settings
    folder: Path  # targets are imported from here too


def load_config(path: Path | None, environ: Mapping[str, str]) -> Config:
    if path is None and _DEFAULT_PATH.exists():
        path = _DEFAULT_PATH
    document = _parse(path) if path else {}
    origins: Origins = {}
    add_named_model(document, environ, origins)
    apply_overrides(document, environ, origins)
    try:
        written = read(document, Settings, ())
        settings = with_chats(with_assistant(written, environ), written)
        check_rules(settings)
    except Mistake as mistake:
        source = _variable_behind(mistake.key, origins) or path or "The environment"
        raise Misconfigured(f"{source}: {mistake}") from None
    return Config(settings, path.absolute().parent if path else Path.cwd())


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        reason = f"Cannot read the file: {error.strerror}"
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        reason = f"Line {line} is not UTF-8. Save the file as UTF-8"
    except ValueError as error:
        reason = f"Not valid TOML: {error}"
        if pasted := next((name for each, name in _LOOK_ALIKES.items() if each in text), None):
            reason += f". The file has {pasted}, which may be the cause"
    except RecursionError:
        reason = "Its values are nested too deeply"
    raise Misconfigured(f"{path}: {reason}.")


def _variable_behind(key: Key, origins: Origins) -> str | None:
    while key and key not in origins:
        key = key[:-1]
    return origins.get(key)
