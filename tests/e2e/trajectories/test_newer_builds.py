"""What a newer build wrote can be read and erased, and costs other agents nothing."""

import json
from io import BytesIO

import fastavro
import pytest

from tests.e2e.trajectories.stored import cells_with, store_of
from tests.e2e.trajectories.stories import erase, last_seq, transcript
from tests.rig.waiting import eventually
from wakeline_infra.store.port import LogEntry, Table
from wakeline_infra.trajectory.packing import pack
from wakeline_schemas.avro.codec import COMMIT, header_of

_DREAMT = {"type": "record", "name": "Dreamt", "fields": [{"name": "of", "type": "string"}]}


async def write_as_a_newer_build(world, agent, events, publish=True):
    schema = COMMIT.versions()[-1]
    fields = {field["name"]: field for field in schema["fields"]}
    fields["events"]["type"]["items"].append(_DREAMT)
    schema["fields"].append({"name": "mood" if publish else "hush", "type": "int", "default": 0})
    last = (await agent.events())[-1]
    commit = {"at_ms": 1, "parent": last["id"], "events": events}
    fastavro.schemaless_writer(body := BytesIO(), schema, commit)
    header = header_of(schema)
    entry = LogEntry(last["seq"] + 1, len(events), "newer.0", pack(header + body.getvalue()))
    async with store_of(world) as (store, _):
        if publish:
            await store.put(Table.META, "schemas/commit", header.hex(), json.dumps(schema).encode())
        await store.append(f"default/{agent.id}/main", entry)


async def test_a_history_with_a_newer_builds_events_still_lists(world):
    agent, other = [await world.agent(owner="newer") for _ in range(2)]
    await agent.ask("One.")
    seq = await last_seq(agent)
    # To this build's grammar the second has no place, since the first opens nothing.
    events = [("Dreamt", {"of": "sheep"}), ("Content", {"text": "Zzz."})]
    await write_as_a_newer_build(world, agent, events)

    dreamt, _ = await agent.events(after=seq)
    assert (dreamt["type"], dreamt["of"], dreamt["seq"]) == ("Dreamt", "sheep", seq + 1)
    assert (await transcript(agent))[0] == "One."
    assert await last_seq(agent) == seq + 2
    async with agent.stream() as stream:
        assert (await stream.until("Dreamt")).events[-1] == dreamt
    assert len(await world.api.items("/v1/agents", owner="newer")) == 2
    assert await other.still_answers()
    (await erase(world, agent)).expect(202)


@pytest.mark.parametrize("publish", [True, False], ids=["newer", "unreadable"])
async def test_an_agent_that_this_build_cannot_run_is_listed_and_can_be_erased(world, publish):
    agent, secret = await world.agent(owner=(owner := f"owner-{publish}")), f"secret-{publish}"
    await agent.ask(secret)
    await write_as_a_newer_build(world, agent, [("Dreamt", {"of": secret})], publish)
    (listed,) = await world.api.items("/v1/agents", owner=owner)
    assert (listed["last_error"] or {}).get("code") == (None if publish else "damaged")
    (await erase(world, agent)).expect(202)

    async def gone():
        return not await cells_with(world, secret)

    await eventually(gone)
