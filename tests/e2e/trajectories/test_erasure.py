"""Erasure leaves no text in the store, and nothing brings an erased agent back."""

import asyncio
from uuid import uuid4

import pytest

from tests.e2e.topics import Topics, as_json, created, result_of
from tests.e2e.trajectories.stored import cells_with, file_bytes, store_of
from tests.e2e.trajectories.stories import (
    Summarizer,
    ask_to_compact,
    child_of,
    erase,
    fork,
    patch,
    upload,
)
from tests.rig.mock_model import calls, hangs, says
from tests.rig.waiting import PATIENCE_S, eventually
from wakeline_infra.trajectory.blobs import Blobs, digest_of
from wakeline_schemas.avro.codec import CHARGE
from wakeline_schemas.errors import Erased
from wakeline_schemas.values import AgentKey


async def until_gone(world, text):
    async def gone():
        return not await cells_with(world, text)

    await eventually(gone)


async def test_forks_forbid_an_erasure_and_a_cascade_leaves_the_text_nowhere(world):
    secret, common = uuid4().hex, "shared " * 30_000

    async def result(request):
        return common + secret if request.json["arguments"] else common

    world.tool("search").answers(result)
    bystander = await world.agent(replies=[[calls("search")]])
    await bystander.ask("Fetch it.")
    spawn = calls("spawn_agent", {"type": "anthropic", "content": secret, "fork": True})
    replies = [[calls("search"), calls("search", {"q": secret}), spawn]]
    agent = await world.agent("lead", replies, metadata={"note": secret})
    summarizer = Summarizer(world, [[says(secret)]] * 3)  # the subagent shares its marker
    await agent.ask(f"{summarizer.marker} {secret}", id=secret)
    await agent.until("ExternalAgentNotification")
    await ask_to_compact(world, agent)
    assert (await agent.until("PromptCompactionEnd"))["summary"] == secret
    await patch(world, agent, instructions=secret, metadata={"other": secret})
    await upload(world, agent, secret.encode(), "")
    branch = await fork(world, agent, content=secret)
    twig, child = await fork(world, branch), await child_of(world, agent)

    refused = await erase(world, agent)
    assert refused.problem == (409, "has_forks") and branch.id in refused.json["detail"]
    assert await twig.still_answers()
    cells = await cells_with(world, secret)
    assert len(cells) > 10

    (await erase(world, agent, cascade="true")).expect(202)
    for each in (agent, branch, twig, child):
        for part in ("", "/events", "/transcript", "/prompt", "/heads", f"/messages/{secret}"):
            assert (await world.api.get(each.path + part)).problem == (404, "agent_not_found")
    await until_gone(world, secret)
    await eventually(
        lambda: not any(each in file_bytes(world) for each in {*cells, secret.encode()})
    )
    blob = await world.api.get(f"{bystander.path}/blobs/{digest_of(common.encode())}")
    assert blob.body.decode() == common
    assert await bystander.still_answers()


async def test_of_an_erased_agents_owner_only_its_charges_are_kept(world):
    agent = await world.agent(owner=(owner := uuid4().hex))
    await agent.ask("Hello.")
    (await erase(world, agent)).expect(202)

    async def one_cell():
        return len(cells := await cells_with(world, owner)) == 1 and cells

    assert CHARGE.decode((await eventually(one_cell))[0]).agent == agent.id


async def test_the_owner_of_an_erased_agent_that_has_no_charge_leaves_the_files(world):
    agent = await world.agent(owner=(owner := uuid4().hex))
    assert [each["id"] for each in await world.api.items("/v1/agents", owner=owner)] == [agent.id]
    assert len(await cells_with(world, owner)) == 1  # its row, and no index
    (await erase(world, agent)).expect(202)
    await until_gone(world, owner)
    await eventually(lambda: owner.encode() not in file_bytes(world))


async def test_erasing_a_fork_leaves_its_source_whole_and_then_free_to_go(world):
    source = await world.agent()
    await source.ask("One.")
    branch = await fork(world, source)
    await branch.ask(secret := uuid4().hex)
    (await erase(world, branch)).expect(202)
    await until_gone(world, secret)
    assert await source.still_answers()
    assert (await erase(world, source)).status == 202


async def test_an_erasure_ends_open_streams_and_waits_and_the_model_call(world):
    agent = await world.agent(replies=[[says("Let me"), hangs()]])
    async with agent.stream() as stream:
        path, body = f"{agent.path}/messages", {"content": "Think."}
        wait = asyncio.create_task(world.api.post(path, body, wait=PATIENCE_S))
        await stream.until("PartialOpened")
        (await erase(world, agent)).expect(202)
        while await stream.next() is not None:
            pass
    answer = await wait
    assert answer.status == 404 or answer.expect(200)["result"]["status"] == "cancelled"
    await eventually(lambda: not world.model.streaming)


async def test_the_parent_of_an_erased_subagent_is_told(world):
    marker = world.script([[hangs()]])
    spawn = calls("spawn_agent", {"type": "anthropic", "content": marker})
    parent = await world.agent("lead", [[spawn]])
    await parent.ask("Delegate.")
    await eventually(lambda: world.requests(marker))
    child = await child_of(world, parent)
    (await erase(world, child)).expect(202)
    notice = await parent.until("ExternalAgentNotification")
    assert (notice["sender"], notice["status"]) == (child.id, "cancelled")
    assert await parent.still_answers()


async def test_no_repeated_request_and_no_late_blob_brings_anything_back(world):
    body, secret = {"type": "anthropic", "id": uuid4().hex}, uuid4().hex
    agent = world.existing((await world.api.post("/v1/agents", body)).expect(201)["id"])
    await agent.ask(secret, id="once")
    (await erase(world, agent)).expect(202)
    assert (await world.api.post("/v1/agents", body)).problem == (409, "id_conflict")
    await until_gone(world, secret)
    for content in (secret, secret * 20_000) * 2:
        again = await world.api.post(f"{agent.path}/messages", {"content": content, "id": "once"})
        assert again.problem == (404, "agent_not_found")
    async with store_of(world) as (store, _):  # as a paused worker would, with a tool's result
        with pytest.raises(Erased):
            await Blobs(store).put(AgentKey("default", agent.id), secret.encode())
    assert await cells_with(world, secret) == []


@pytest.mark.parametrize("folder_world", ["cluster"], indirect=True)
async def test_a_replayed_kafka_record_does_not_bring_an_erased_agent_back(world):
    topics, id, secret = Topics(world), uuid4().hex, uuid4().hex
    record = id.encode(), as_json(content=secret, id="once", agent_type="anthropic")
    await topics.produce(record)
    await result_of(world, agent := await created(world, id), "once")
    (await erase(world, agent)).expect(202)
    await until_gone(world, secret)
    await topics.produce(record)
    assert len(await eventually(topics.dead_letters)) == 1
    assert (await world.api.get(agent.path)).status == 404
    assert await cells_with(world, secret) == []
