"""What the commands make of stored data that is damaged, or is in another format."""

import json
import shutil
from operator import attrgetter

import pytest
from msgspec.structs import replace

from tests.unit.stored_data import StoredData, write_history
from wakeline_infra.store.stamp import FORMAT_VERSION
from wakeline_schemas.events import AgentStart, IterationStart, ToolExecutionEnd
from wakeline_schemas.state import InboxProgress


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    write_history(folder := tmp_path_factory.mktemp("history"))
    return folder


@pytest.fixture
def data(history, tmp_path):
    return StoredData(shutil.copytree(history, tmp_path / "copy"))


def violations(data):
    checked = data.command("check")
    assert (checked.returncode, checked.stderr) == (1, "")
    *lines, total = checked.stdout.splitlines()
    assert total.endswith(f"Violations: {len(lines)}.")
    assert all(line.startswith("default/ada: ") for line in lines)
    return [line.removeprefix("default/ada: ") for line in lines]


def test_what_a_real_run_wrote_passes(data):
    checked = data.command("check")
    events = sum(len(commit.events) for commit in data.commits().values())
    assert checked.stdout == f"Agents: 1. Events: {events}. Violations: 0.\n"
    assert checked.returncode == 0


def test_a_gap_is_found(data):
    _, second, third, *_ = data.commits()
    data.delete(second)
    assert violations(data)[0] == f"main {third}: follows {second - 1}"


def test_a_wrong_parent_is_found(data):
    data.change_commit(seq := max(data.commits()), parent="nobody.0.0")
    [found] = violations(data)
    assert found.startswith(f"main {seq}: its parent is nobody.0.0")


@pytest.mark.parametrize("head", ["main", "inbox"])
def test_a_flipped_byte_is_found(data, head):
    payload = bytearray(data.get(1, "payload", head))
    payload[len(payload) // 2] ^= 1
    data.set(1, "payload", bytes(payload), head)
    [found] = violations(data)
    assert f"default/ada/{head} at 1" in found


def test_an_old_run_that_commits_after_a_newer_one_is_found(data):
    old_run = data.get(1, "token").partition(".")[0]
    data.set(seq := max(data.commits()), "token", f"{old_run}.99")
    assert violations(data) == [f"main {seq}: the run {old_run} commits after a newer one"]


def test_a_message_that_the_inbox_lost_is_found(data):
    data.delete(2, "inbox")
    assert violations(data) == ["inbox 2: was admitted, but is not in the inbox"]


def test_a_message_that_the_agent_passed_over_is_found(data):
    [message] = data.commits("inbox")[2].events
    data.change_commit(2, "inbox", events=[message, replace(message, message_id="unread")])
    data.change_commit(max(data.commits()), inbox=InboxProgress(3, 3), control=None)
    assert violations(data) == ["inbox 3: was passed over, and never admitted"]


def test_a_wrong_prompt_hash_is_found(data):
    data.change_event(seq := max(data.events(IterationStart)), prompt="0" * 24)
    assert violations(data) == [f"main {seq}: the replayed prompt has another hash"]


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        (AgentStart, "opening.setup"),
        (AgentStart, "opening.instructions"),
        (ToolExecutionEnd, "blob"),
    ],
)
def test_a_missing_blob_is_found(data, kind, field):
    digest = attrgetter(field)(next(iter(data.events(kind).values())))
    data.sql("DELETE FROM logs WHERE log LIKE ?", f"%/blob-{digest}")
    [found] = violations(data)
    assert digest in found and "missing" in found


@pytest.mark.parametrize("command", [("serve", "--port", "0"), ("migrate",), ("check",)])
def test_data_in_another_format_is_refused_and_left_alone(data, command):
    stamp = json.dumps({"version": FORMAT_VERSION + 1, "layout": "unheard of"}).encode()
    data.sql("UPDATE meta SET value = ? WHERE part = 'stamp'", stamp)
    refused = data.command(*command)
    assert refused.returncode == 1
    [line] = refused.stderr.splitlines()
    assert f"format {FORMAT_VERSION + 1}" in line
    assert data.sql("SELECT value FROM meta WHERE part = 'stamp'") == [(stamp,)]
