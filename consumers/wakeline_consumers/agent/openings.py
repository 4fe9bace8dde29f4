"""Chooses what an agent's prompts start with, and which tools answer its calls."""

from wakeline_consumers.agent.catalog import Offer, Offers, with_read_output
from wakeline_consumers.agent.context import Context
from wakeline_consumers.chats.project_tools import project_tools
from wakeline_consumers.tools.builtin import READ_OUTPUT
from wakeline_consumers.tools.client import ClientTool
from wakeline_consumers.tools.interface import ToolsUnavailable
from wakeline_infra.models.configured import ConfiguredModel
from wakeline_schemas.values import Opening


def is_outranked(context: Context) -> bool:
    """A worker that started later has given the agent another revision: a deploy is under way."""
    control, catalog = context.control, context.catalog
    other = control.revision != catalog.revisions.get(context.record.type)
    return other and control.deployed_ms > catalog.started_ms


async def choose_opening(context: Context, model: ConfiguredModel, keep: bool) -> Opening:
    """With `keep`, the instructions and tools in use stay. Raises `ToolsUnavailable`."""
    catalog, prompts, record = context.catalog, context.platform.prompts, context.record
    tenant, digest = context.agent.key.tenant, context.control.opening.setup
    if record.summarizes:
        return Opening(await prompts.keep_setup(tenant, catalog.summarizer_setup(model.name)))
    if keep and digest:
        if not catalog.can_serve(kept := await prompts.setup(tenant, digest), model.name):
            digest = await prompts.keep_setup(tenant, catalog.moved(kept, model.name))
    else:
        offers = await catalog.offers(record.type, tenant, record.owner)
        named = catalog.setup(record.type, model.name, record.preset, offers)
        digest = await prompts.keep_setup(tenant, named)
    # The tool is added only when it is first needed, since most agents never see an excerpt.
    if context.control.has_excerpts and (
        more := with_read_output(await prompts.setup(tenant, digest))
    ):
        digest = await prompts.keep_setup(tenant, more)
    return Opening(digest, context.configuration.instructions, record.tools, context.briefing)


async def offers_of(context: Context) -> Offers:
    agent, catalog, record = context.agent, context.catalog, context.record
    if record.summarizes or not context.has_type:
        return {}
    context.tools_down = None
    try:
        offers = await catalog.offers(record.type, agent.key.tenant, record.owner)
    except ToolsUnavailable as error:
        offers, context.tools_down = catalog.fixed_offers[record.type], str(error)
    if record.tools is not None:
        if agent.client_offers is None:
            tools = await context.platform.prompts.client_tools(agent.history, record.tools)
            agent.client_offers = {tool.name: Offer(ClientTool(tool)) for tool in tools}
        offers = {**agent.client_offers, **offers}
    if record.project is not None and catalog.settings.chats is not None:
        if agent.project_offers is None:
            bound = project_tools(context.platform, record.project, context.type.tools)
            agent.project_offers = {name: Offer(tool) for name, tool in bound.items()}
        offers = {**offers, **agent.project_offers}
    if context.control.has_excerpts:
        offers = {**offers, READ_OUTPUT.definition.name: Offer(READ_OUTPUT)}
    return offers
