"""`wakeline log` and `wakeline prompt` across forks, reverts and compactions."""

import re
from typing import get_args

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.client.stand_in import StandIn, answer
from tests.unit import cli_rig
from tests.unit.avro_samples import values_of
from wakeline.cli import main
from wakeline.commands.outline import Outline
from wakeline.commands.summary import _SUMMARIES, summary_of
from wakeline_schemas.events import Event
from wakeline_schemas.messages import InboxEvent

service = cli_rig.service


def talk(service, agent, *lines):
    service.run("chat", agent, stdin="\n".join(lines)).check_returncode()


def drawn(service, *argv):
    """Each line's lanes, and its words up to the event's type."""
    log = service.run("log", *argv)
    log.check_returncode()
    lines = [re.sub(r"( [A-Z]\w+) .*", r"\1", line) for line in log.stdout.splitlines()]
    return [f"{line[:7]} {line[7:].strip()}" for line in lines]


@pytest.fixture(scope="module")
def compacted(service):
    talk(service, "compacted", "one")
    service.client.compact("compacted")
    service.await_event("compacted", "PromptCompactionEnd")
    return "compacted"


def test_a_fork_shows_what_it_inherits_and_where_it_leaves(service):
    talk(service, "source", "one", "two")
    service.client.fork("source", id="fork", at=6)
    assert drawn(service, "fork")[-4:] == [
        "| o/    5 IterationEnd",
        "o/      6 AgentDone",
        "+-->    source goes its own way",
        "*       7 (main) ThreadForkConfig",
    ]


def test_a_reverted_stretch_is_marked(service):
    talk(service, "undone", "one", "two")
    service.client.revert("undone", to=6)
    service.await_event("undone", "Revert")
    lines = drawn(service, "undone")
    assert [n for n, line in enumerate(lines, 1) if "x" in line[:7]] == list(range(7, 13))
    assert lines[-1] == "*       13 (main) Revert"


def test_a_revert_that_is_reverted_hides_nothing():
    reverts = {13: 6, 20: 12}
    outline = Outline(
        {"seq": seq, "type": "Revert" if seq in reverts else "Content", "to": reverts.get(seq)}
        for seq in range(1, 22)
    )
    assert list(filter(outline.is_reverted, range(1, 22))) == list(range(13, 20))


def test_a_history_is_asked_for_once(capsys):
    place = {"id": "id", "parent": None, "at": "2030-01-01T00:00:00Z", "agent": "a"}
    said = {"seq": 1, "type": "Content", "text": "Two\nlines.", **place}
    revert = {"seq": 2, "type": "Revert", "to": 0, **place}
    with StandIn() as server:
        server.answers.append(answer({"items": [said, revert], "next": None}))
        assert main(["log", "a", "--url", server.url]) == 0
    assert len(server.heard) == 1
    assert capsys.readouterr().out.startswith("| | x      1 Content Two lines.\n")


def test_a_summarizer_branches_at_its_start_and_is_adopted_at_its_end(service, compacted):
    lines = drawn(service, compacted)
    assert lines[6:8] == ["*-----. 7 PromptCompactionStart", "|     * 8 ThreadForkConfig"]
    assert lines[-2:] == [
        "|     * 14 (compaction-7) AgentDone",
        "*<----' 8 (main) PromptCompactionEnd",
    ]
    assert drawn(service, compacted, "--after", "7") == lines[-1:]


def test_a_side_head_is_drawn_as_a_fork(service, compacted):
    lines = drawn(service, compacted, "--head", "compaction-7")
    assert lines[6] == "o       7 PromptCompactionStart"
    assert lines[-1] == "*/      14 (compaction-7) AgentDone"


def test_a_fork_shows_the_side_heads_that_it_inherits(service):
    talk(service, "elder", "one")
    service.client.compact("elder")
    service.await_event("elder", "PromptCompactionEnd")
    talk(service, "elder", "two")
    service.client.fork("elder", id="heir")
    assert "|     o 14 (compaction-7) AgentDone" in drawn(service, "heir")


@pytest.mark.parametrize("kind", [*get_args(Event), *get_args(InboxEvent)])
@settings(max_examples=10, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_every_type_of_event_has_a_summary(kind, data):
    event = msgspec.to_builtins(data.draw(values_of(kind)))
    event |= {name: 1_800_000_000_000 for name in ("due_ms", "next_ms") if event.get(name)}
    assert kind.__name__ in _SUMMARIES
    assert isinstance(summary_of(event), str)


def test_prompt_shows_what_changed_between_two_iterations(service):
    talk(service, "growing", "one", "two")
    diff = service.run("prompt", "growing", "--diff", "3")
    old, new, *lines = diff.stdout.splitlines()
    assert (diff.returncode, old, new) == (0, "--- request at 3", "+++ request at 9")
    added = "".join(line for line in lines if line.startswith("+"))
    assert '"Echo: one"' in added and '"two"' in added
    assert not [line for line in lines if line.startswith("-")]
    assert service.run("prompt", "growing", "--diff", "3", "--at", "3").stdout == ""


def test_prompt_replays_a_summarizers_request(service, compacted):
    prompt = service.run("prompt", compacted, "--head", "compaction-7")
    assert prompt.returncode == 0
    assert "Echo: one" in prompt.stdout
