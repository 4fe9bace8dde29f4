"""The rules that span keys, or that a key's type cannot state."""

from typing import Final, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import fields

from wakeline_infra.config.agent_rules import check_agents
from wakeline_infra.config.mistake import Key, Mistake, check_exists
from wakeline_infra.config.schema import compile_parameters
from wakeline_infra.config.secrets import is_header_name
from wakeline_schemas.settings import (
    McpSettings,
    ModelSettings,
    Section,
    Settings,
    ToolSettings,
)


class _Keys(NamedTuple):
    needed: tuple[str, ...]
    unusable: tuple[str, ...]


_OVER_HTTP: Final = ("base_url", "api_key_env", "headers_env")
_REMOTE: Final = _Keys(needed=("name",), unusable=("target",))
_PROVIDERS: Final = {
    "anthropic": _REMOTE,
    "openai": _REMOTE,
    "openai-chat": _REMOTE,
    "scripted": _Keys(needed=(), unusable=("target", *_OVER_HTTP)),
    "python": _Keys(needed=("target",), unusable=_OVER_HTTP),
}
_POSTED: Final = ("url", "secret_env", "headers_env")
_KINDS: Final = {
    "http": _Keys(needed=("url",), unusable=("target",)),
    "python": _Keys(needed=("target",), unusable=("parameters", "result_timeout", *_POSTED)),
    "client": _Keys(needed=(), unusable=("target", "timeout", "repeatable", *_POSTED)),
}
_MCP_URL: Final = _Keys(needed=(), unusable=("command", "env"))
_MCP_COMMAND: Final = _Keys(needed=(), unusable=("headers_env", "credentials_url", "secret_env"))


def check_rules(settings: Settings) -> None:
    if (settings.kafka is None) != (settings.cassandra is None):
        given, missing = ("kafka", "cassandra") if settings.kafka else ("cassandra", "kafka")
        raise Mistake((given,), f"This needs [{missing}] too. Leave out both to run embedded.")
    if settings.cassandra:
        _check_variable(settings.cassandra.password_env, ("cassandra", "password_env"))
    for name, model in settings.models.items():
        _check_model(model, settings, ("models", name))
    for name, tool in settings.tools.items():
        _check_tool(tool, settings, ("tools", name))
    for name, server in settings.mcp.items():
        _check_server(server, ("mcp", name))
    check_agents(settings)


def _check_model(model: ModelSettings, settings: Settings, key: Key) -> None:
    _check_keys(model, _PROVIDERS[model.provider], f"The provider {model.provider!r}", key)
    _check_url(model.base_url, (*key, "base_url"))
    _check_variable(model.api_key_env, (*key, "api_key_env"))
    _check_headers(model.headers_env, (*key, "headers_env"))
    if (model.max_output_tokens or 0) >= model.context_window:
        reason = f"Expected less than context_window, which is {model.context_window}."
        raise Mistake((*key, "max_output_tokens"), reason)
    if model.fallback == key[-1]:
        raise Mistake((*key, "fallback"), "A model cannot fall back to itself.")
    others = settings.models.keys() - {key[-1]}
    if model.fallback is not None and not others:
        reason = f"{model.fallback!r} is not under [models], which has no other model."
        raise Mistake((*key, "fallback"), reason)
    check_exists(model.fallback, "models", sorted(others), (*key, "fallback"))


def _check_tool(tool: ToolSettings, settings: Settings, key: Key) -> None:
    if key[-1] in settings.built_in_tools:
        raise Mistake(key, "A built-in tool has this name. Choose another.")
    _check_keys(tool, _KINDS[tool.kind], f"The kind {tool.kind!r}", key)
    _check_url(tool.url, (*key, "url"))
    _check_variable(tool.secret_env, (*key, "secret_env"))
    _check_headers(tool.headers_env, (*key, "headers_env"))
    _check_needs(tool, "approval_timeout", "approval", key)
    if tool.parameters is not None:
        # A configured client tool is compiled like one that a caller gives.
        compile_parameters(tool.parameters, (*key, "parameters"), trusted=tool.kind != "client")


def _check_server(server: McpSettings, key: Key) -> None:
    if server.url:
        _check_keys(server, _MCP_URL, "A server with a url", key)
    elif server.command:
        _check_keys(server, _MCP_COMMAND, "A server with a command", key)
        if not server.command[0] or "\0" in "".join(server.command):
            raise Mistake((*key, "command"), "Expected a program, and then its arguments.")
    else:
        raise Mistake(key, "This needs either url or command.")
    _check_url(server.url, (*key, "url"))
    _check_url(server.credentials_url, (*key, "credentials_url"))
    _check_variable(server.secret_env, (*key, "secret_env"))
    _check_headers(server.headers_env, (*key, "headers_env"))
    for name, variable in server.env.items():
        _check_variable(name, (*key, "env", name))
        _check_variable(variable, (*key, "env", name))
    _check_needs(server, "secret_env", "credentials_url", key)
    _check_needs(server, "approval_timeout", "approval", key)


def _check_keys(section: Section, keys: _Keys, subject: str, key: Key) -> None:
    for name in keys.needed:
        if not getattr(section, name):
            raise Mistake((*key, name), f"{subject} needs this key.")
    for field in fields(section):
        value = getattr(section, field.name)
        if field.name in keys.unusable and value and value != field.default:
            raise Mistake((*key, field.name), f"{subject} cannot use this key.")


def _check_needs(section: Section, name: str, needed: str, key: Key) -> None:
    if getattr(section, name) and not getattr(section, needed):
        raise Mistake((*key, name), f"This has no effect without {needed}.")


def _check_url(url: str | None, key: Key) -> None:
    if url is None:
        return
    try:
        parts = urlsplit(url)
        usable = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise Mistake(key, "The URL's host or port is not valid.")


def _check_variable(name: str | None, key: Key) -> None:
    # The usual mistake is to paste the secret itself here, so the error does not repeat it.
    if name is not None and not (name.isascii() and name.isidentifier()):
        raise Mistake(key, "Expected the name of an environment variable, not its value.")


def _check_headers(headers_env: dict[str, str], key: Key) -> None:
    for header, variable in headers_env.items():
        if not is_header_name(header):
            raise Mistake((*key, header), "Not a valid name for an HTTP header.")
        _check_variable(variable, (*key, header))
