"""Agent types and budgets, as far as the configuration alone describes them."""

import hashlib
from typing import Final

import msgspec

from wakeline_schemas.errors import Invalid
from wakeline_schemas.settings import AgentSettings, ModelSettings, Settings
from wakeline_schemas.settings.chats import BUILDER, CHAT
from wakeline_schemas.values import DEFAULT_BUDGET, NO_BUDGET, Budget

_UNKNOWN_MODEL: Final = ModelSettings(provider="scripted")


def require_type(settings: Settings, name: str) -> AgentSettings:
    if name not in settings.agents:
        known = ", ".join(sorted(settings.agents))
        raise Invalid("unknown_type", f"There is no agent type `{name}`. The types are: {known}.")
    return settings.agents[name]


def require_spawnable(settings: Settings, name: str) -> AgentSettings:
    if settings.chats is not None and name in (CHAT, BUILDER):
        detail = f"An agent of the type `{name}` comes with a workspace or a project. Create that."
        raise Invalid("needs_workspace", detail)
    return require_type(settings, name)


def require_model(settings: Settings, name: str) -> None:
    if name not in settings.models:
        known = ", ".join(sorted(settings.models))
        raise Invalid("unknown_model", f"There is no model `{name}`. The models are: {known}.")


def model_of(settings: Settings, type: str, chosen: str | None) -> ModelSettings:
    """For sizing what is sent. An agent whose type or model is gone fails its turn later."""
    name = chosen or (settings.agents[type].model if type in settings.agents else "")
    return settings.models.get(name, _UNKNOWN_MODEL)


def revision_of(settings: Settings, name: str) -> str:
    """Changes with the type's section, or with that of its model, preset or one of its tools."""
    agent = settings.agents[name]
    tools = [settings.tools.get(t) or settings.mcp.get(t.partition(".")[0]) for t in agent.tools]
    sections = agent, settings.models[agent.model], settings.preset(agent.preset), tools
    return hashlib.sha256(msgspec.json.encode(sections, order="sorted")).hexdigest()[:12]


def budget_of(type: AgentSettings, asked: Budget) -> Budget:
    """Every limit but `credits` has a value."""
    ceilings = type.budget.given()
    within = {name: min(each, ceilings.get(name, each)) for name, each in asked.given().items()}
    return Budget(**{**DEFAULT_BUDGET.given(), **ceilings, **within})


def require_budget(
    settings: Settings, type: str, asked: Budget, model: str | None, before: Budget = NO_BUDGET
) -> None:
    agent = require_type(settings, type)
    for name, ceiling in agent.budget.given().items():
        if asked.given().get(name, 0) > ceiling:
            detail = f"`budget.{name}` is over the ceiling of the type `{type}`, {ceiling:g}."
            raise Invalid("budget_over_ceiling", detail)
    if budget_of(agent, asked.over(before)).credits is not None:
        require_prices(settings, type, model)


def require_prices(settings: Settings, type: str, model: str | None) -> None:
    if found := settings.unpriced(type, model):
        detail = f"`budget.credits` needs a price, and the model `{found[1]}` has none."
        raise Invalid("unpriced_model", detail)
