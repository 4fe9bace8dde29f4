"""A request to erase marks a tree one generation at a time."""

import asyncio

import pytest

from tests.unit.unsure_store import unsure_store
from wakeline_infra.control.erasure import request_erasure
from wakeline_infra.control.ties import Ties
from wakeline_schemas.agents import AgentRecord, ForkPoint
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.values import AgentKey

CHILDREN = [f"child-{number}" for number in range(40)]
TREE = ["root", *CHILDREN, "fork", "twig"]


def key(agent):
    return AgentKey("tenant", agent)


@pytest.fixture
async def store(tmp_path):
    async with unsure_store(tmp_path) as store:
        node = store.node()

        async def create(agent, **links):
            if "fork" in links:
                await Ties(node, key(links["fork"].source)).tie(agent)
            await node.directory.create(key(agent), AgentRecord("type", None, {}, 1, **links))

        await create("root")
        await asyncio.gather(*(create(child, parent="root") for child in CHILDREN))
        await create("fork", fork=ForkPoint("child-7", 1))
        await create("twig", parent="fork", fork=ForkPoint("fork", 1))
        yield store


async def left(store):
    directory = store.node().directory
    return [agent for agent in TREE if not (await directory.read(key(agent))).erased]


async def test_siblings_are_marked_together(store):
    replace, in_flight, most = store.replace, set(), 0

    async def watched(table, agent, *row):
        nonlocal most
        in_flight.add(agent)
        most = max(most, len(in_flight))
        await replace(table, agent, *row)
        in_flight.remove(agent)

    store.replace = watched
    await request_erasure(store.node(), [key("root")], cascade=True)
    assert await left(store) == []
    assert 1 < most < len(CHILDREN)


@pytest.mark.parametrize("failing", ["twig", "fork", "child-7"])
async def test_a_request_that_fails_halfway_can_be_made_again(store, failing):
    append = store.append

    async def fails_for_one(log, entry):
        if log == f"{key(failing)}/inbox":
            raise Unavailable("The store is down.")
        return await append(log, entry)

    store.append = fails_for_one
    with pytest.raises(Unavailable):
        await request_erasure(store.node(patient=False), [key("root")], cascade=True)
    assert {"root", "child-7", failing} <= set(await left(store))
    store.append = append
    await request_erasure(store.node(), [key("root")], cascade=True)
    assert await left(store) == []
