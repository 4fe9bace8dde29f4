"""The rules for an agent type: what it names exists, and what it may spend can be counted."""

from wakeline_infra.config.mistake import Key, Mistake, check_exists, nearest
from wakeline_infra.config.schema import compile_setting
from wakeline_schemas.settings import PRESETS, AgentSettings, Settings


def check_agents(settings: Settings) -> None:
    for name, agent in settings.agents.items():
        _check_agent(agent, settings, ("agents", name))
    # Second, because this follows names through other types.
    for name, agent in settings.agents.items():
        if agent.budget.credits is not None and (found := settings.unpriced(name)):
            reason = f"The model {found[1]!r}, which the type {found[0]!r} may call, has no price."
            raise Mistake(("agents", name, "budget", "credits"), reason)


def _check_agent(agent: AgentSettings, settings: Settings, key: Key) -> None:
    check_exists(agent.model, "models", settings.models, (*key, "model"))
    check_exists(agent.compaction.model, "models", settings.models, (*key, "compaction", "model"))
    check_exists(agent.preset, "presets", PRESETS | settings.presets, (*key, "preset"))
    for name in agent.subagents:
        check_exists(name, "agents", settings.agents, (*key, "subagents"))
    for name in agent.may_message:
        check_exists(name, "agents", settings.agents, (*key, "may_message"))
    for index, name in enumerate(agent.tools):
        _check_tool_name(name, settings, (*key, "tools"))
        if name in agent.tools[:index]:
            raise Mistake((*key, "tools"), f"{name!r} is listed twice.")
    if "spawn_agent" in agent.tools and not agent.subagents:
        raise Mistake((*key, "subagents"), "The tool 'spawn_agent' needs a type that it may spawn.")
    if agent.output_schema is not None:
        compile_setting(agent.output_schema, (*key, "output_schema"))


def _check_tool_name(name: str, settings: Settings, key: Key) -> None:
    server, dot, pattern = name.partition(".")
    if dot:
        check_exists(server, "mcp", settings.mcp, key)
        if not pattern:
            raise Mistake(key, f"{name!r} names no tool. Write '{server}.*' for all of them.")
    elif name not in settings.tools and name not in settings.built_in_tools:
        known = [*settings.tools, *settings.built_in_tools, *(f"{each}.*" for each in settings.mcp)]
        raise Mistake(key, f"{name!r} is not under [tools] or built in. {nearest(name, known)}")
