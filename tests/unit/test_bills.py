"""The pages of a listing of usage."""

import asyncio

import pytest

from tests.unit.unsure_store import unsure_store
from wakeline_schemas.usage import Charge
from wakeline_schemas.values import Usage

AGENTS = [f"agent-{number:02d}" for number in range(30)]


@pytest.fixture
async def store(tmp_path):
    async with unsure_store(tmp_path) as store:
        await asyncio.gather(*(charge(store.node(), agent) for agent in AGENTS))
        yield store


async def charge(node, agent, tenant="tenant"):
    await node.bills.add(tenant, 1, agent, Charge(agent, "type", None, "model", Usage(input=1)))


async def page(node, listing, after=None, tenant="tenant"):
    totals, has_more = await node.bills.page(tenant, (0, 2), ("agent",), listing, after, 10)
    return [agent for (agent,), _ in totals], has_more


async def test_only_the_first_page_of_a_listing_reads_the_charges(store):
    assert await page(node := store.node(), "one") == (AGENTS[:10], True)
    store.scan = None
    assert await page(node, "one", (AGENTS[9],)) == (AGENTS[10:20], True)
    assert await page(node, "one", (AGENTS[19],)) == (AGENTS[20:], False)


async def test_a_new_listing_has_the_charges_that_came_during_another(store):
    await page(node := store.node(), "one")
    await charge(node, "a newcomer")
    assert await page(node, "two") == (["a newcomer", *AGENTS[:9]], True)


async def test_a_listing_goes_on_at_any_node_and_repeats_no_group(store):
    await page(first := store.node(), "one")
    await charge(second := store.node(), late := f"{AGENTS[18]}b")
    assert await page(second, "one", (AGENTS[9],)) == ([*AGENTS[10:19], late], True)
    assert await page(first, "one", (late,)) == (AGENTS[19:29], True)


async def test_another_tenant_gets_nothing_of_a_listing(store):
    await page(node := store.node(), "one")
    assert await page(node, "one", (AGENTS[9],), tenant="other") == ([], False)
