"""Configurations as dictionaries, and the one that end-to-end tests start from."""

import json
from typing import Any

from tests.rig.mock_model import PROVIDERS, MockModel
from tests.rig.mock_tools import MockTools

Config = dict[str, Any]

TOOL_SECRET = "whsec_d2FrZWxpbmUtdGVzdC1zZWNyZXQ="
ENVIRONMENT = {"TOOL_SECRET": TOOL_SECRET, "WAKELINE_SANDBOX_TOKEN": "sandbox-test-credential-" * 2}

_TOOLS = {
    "search": {
        "kind": "http",
        "description": "Search the catalogue.",
        "parameters": {"type": "object", "properties": {"q": {"type": "string"}}},
        "repeatable": True,
    },
    "charge": {"kind": "http", "description": "Charge a card.", "secret_env": "TOOL_SECRET"},
    "add": {"kind": "python", "target": "plugins:add"},
}

# Each provider has a model and an agent type of its own name.
BASE: Config = {
    # The reconciler would turn a lost wake-up into a mere delay.
    "fleet": {"reconcile_every": 3600},
    "log": {"format": "text"},
    "models": {
        **{provider: {"provider": provider, "name": "mock"} for provider in PROVIDERS},
        "python": {"provider": "python", "target": "plugins:adder"},
    },
    "tools": _TOOLS,
    "agents": {
        name: {"model": name, "instructions": "You help with tests.", "tools": list(_TOOLS)}
        for name in [*PROVIDERS, "python"]
    },
}


def merged(base: Config, *changes: Config) -> Config:
    """Tables are merged, other values are replaced, and None removes a key."""
    result = dict(base)
    for change in changes:
        for key, value in change.items():
            if value is None:
                result.pop(key, None)
            elif isinstance(value, dict):
                result[key] = merged(result.get(key, {}), value)
            else:
                result[key] = value
    return result


def variant(name: str, provider: str = "anthropic", agent: Config | None = None, **model) -> Config:
    """A further type with a model of its own: like the provider's, but for these keys."""
    return {
        "models": {name: BASE["models"][provider] | model},
        "agents": {name: BASE["agents"][provider] | {"model": name} | (agent or {})},
    }


def on_mocks(config: Config, model: MockModel, tools: MockTools) -> Config:
    """Every hosted model and http tool that names no URL gets its mock's."""
    urls = {
        "models": {
            name: {"base_url": model.base_url}
            for name, section in config["models"].items()
            if section["provider"] in PROVIDERS
        },
        "tools": {
            name: {"url": tools.url(name)}
            for name, section in config["tools"].items()
            if section["kind"] == "http"
        },
    }
    return merged(urls, config)


def as_toml(config: Config) -> str:
    return "".join(f"{_pair(*item)}\n" for item in config.items())


def _pair(key: str, value: Any) -> str:
    return f"{_value(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*item) for item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False)
