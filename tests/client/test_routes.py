"""Both clients against a real service."""

import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from wakeline import Conflict, Event, Invalid, NotFound, Partial
from wakeline_schemas import events
from wakeline_schemas.values import Budget, TextPart


def test_an_agent_is_spawned_asked_changed_found_and_erased(client, request):
    owner = request.node.name
    agent = client.spawn("assistant", owner=owner, budget=Budget(depth=1)).id
    message = client.send(agent, [TextPart("twö\u2028lines")], wait=60)
    assert (message.state, message.result.text) == ("answered", "Echo: twö\u2028lines")
    assert client.message(agent, message.id) == message
    changed = client.change(agent, metadata={"plan": None}, budget={"hops": 7})
    assert (changed.metadata, changed.budget.depth, changed.budget.hops) == ({"plan": None}, 1, 7)
    assert [each.id for each in client.agents(owner=owner)] == [agent]
    assert client.blob(agent, client.upload(agent, b"\0\xff").sha256) == b"\0\xff"

    fork = client.fork(agent)
    assert fork.forked_from.agent == agent
    with pytest.raises(Conflict) as refused:
        client.erase(agent)
    assert refused.value.code == "has_forks"
    client.erase(agent, cascade=True)
    with pytest.raises(NotFound):
        client.agent(fork.id)


@pytest.mark.parametrize("wait", [-100, 1e30, float("inf"), float("nan")])
def test_a_wait_that_cannot_be_is_refused_by_name(client, wait):
    with pytest.raises(Invalid, match="`wait`"):
        client.send(client.spawn("assistant").id, "hello", wait=wait)


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_any_bytes_can_be_uploaded(client, kind):
    agent = client.spawn("assistant").id
    assert client.blob(agent, client.upload(agent, kind(b"\0\xff")).sha256) == b"\0\xff"


def test_a_history_is_read_across_pages_and_reverted(client, monkeypatch):
    monkeypatch.setattr("wakeline.client.session._PAGE_ITEMS", 2)
    agent = client.spawn("assistant").id
    for text in ("one", "two"):
        client.send(agent, text, wait=60)
    assert [event.seq for event in client.events(agent, before=8)] == [1, 2, 3, 4, 5, 6, 7]
    said = [event.body for event in client.events(agent, after=6) if event.type == "Content"]
    assert said == [events.Content("Echo: two")]
    assert [event.body.content for event in client.events(agent, head="inbox")] == ["one", "two"]
    assert client.prompt(agent, at=3).verified
    assert [(head.name, head.seq) for head in client.heads(agent)] == [("main", 12), ("inbox", 2)]
    client.revert(agent, 6)
    assert next(client.stream(agent, after=12)).body == events.Revert(6)
    assert [item.content for item in client.transcript(agent).items] == ["one", "Echo: one"]


@pytest.mark.parametrize(("result", "told"), [("Oslo", "It is Oslo."), (None, "It is null.")])
def test_a_waiting_call_gets_its_result(client, result, told):
    agent = client.spawn("assistant").id
    message = client.send(agent, "locate", wait=60)
    [call] = client.calls(agent)
    assert message.result is None and call in client.calls()
    client.post_result(agent, call.id, result)
    assert client.message(agent, message.id, wait=60).result.text == told


def test_a_schedule_takes_and_gives_times(client):
    agent, at = client.spawn("assistant").id, datetime(2031, 1, 2, tzinfo=UTC)
    assert client.set_schedule(agent, "later", "Wake up.", at=at).next_at == at
    assert [each.name for each in client.schedules(agent)] == ["later"]
    client.delete_schedule(agent, "later")
    assert list(client.schedules(agent)) == []


def test_a_stream_gives_a_partial_and_then_its_event(client, tmp_path):
    agent = client.spawn("assistant").id
    client.send(agent, f"until {tmp_path / 'gate'}")
    frames = client.stream(agent)
    partial = next(frame for frame in frames if isinstance(frame, Partial))
    assert (partial.type, partial.text) == ("Content", "Waiting.\n")
    (tmp_path / "gate").touch()
    event = next(frame for frame in frames if isinstance(frame, Event))
    assert (event.id, event.body.text) == (partial.id, "Waiting.\nThere.")
    client.erase(agent)
    with pytest.raises(NotFound):
        list(frames)


def test_usage_is_totalled_between_two_times(client, request):
    agent, now = client.spawn("assistant", owner=request.node.name).id, datetime.now(UTC)
    client.send(agent, "count", wait=60)
    day = timedelta(days=1)
    while not (found := [t for t in client.usage("owner", "agent") if t.agent == agent]):
        time.sleep(0.05)  # totals are written after the turn's end
    assert [(total.owner, total.output) for total in found] == [(request.node.name, 5)]
    assert list(client.usage("agent", since=now + day, until=now + 2 * day)) == []


def test_a_workspace_has_projects_with_knowledge_and_files(client, tmp_path):
    workspace = client.create_workspace("Bakery", owner="ada")
    project = client.create_project(workspace.id, "Shop", template=next(client.templates()).name)
    ids = workspace.id, project.id
    assert workspace == client.workspace(workspace.id) and workspace in client.workspaces()
    assert [each.id for each in client.projects(workspace.id)] == [client.project(*ids).id]

    for place in ({}, {"project": project.id}):
        client.set_knowledge(workspace.id, "tone.md", "Be wärm.", **place)
        assert [each.name for each in client.knowledge(workspace.id, **place)] == ["tone.md"]
        assert client.read_knowledge(workspace.id, "tone.md", **place) == "Be wärm."
        client.delete_knowledge(workspace.id, "tone.md", **place)
        assert list(client.knowledge(workspace.id, **place)) == []

    (tmp_path / "bundle").write_bytes(client.bundle(*ids))
    subprocess.run(["git", "clone", "-q", "bundle", "clone"], cwd=tmp_path, check=True)
    files = {each.path: client.file(*ids, each.path) for each in client.files(*ids)}
    assert files and files == {path: (tmp_path / "clone" / path).read_bytes() for path in files}
    assert client.diff(*ids, since=project.commit) == ""

    client.delete_project(*ids)
    assert list(client.projects(workspace.id)) == []
    client.delete_workspace(workspace.id)
    assert workspace not in client.workspaces()


@pytest.mark.parametrize("name", ["..", ".", "", "x/../.."])
def test_a_name_never_leads_to_another_route(client, name):
    agent = client.spawn("assistant").id
    with pytest.raises(Invalid, match="cannot be an id or a name"):
        client.delete_schedule(agent, name)
    assert client.agent(agent).status == "idle"
