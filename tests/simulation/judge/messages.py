"""What senders were told, against the inboxes and the turns."""

import json

import msgspec

from tests.simulation.judge.erasure import agent_of
from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev
from wakeline_schemas import messages as msg

_CONTROLS = {
    ("POST", "stop"): msg.StopReceived,
    ("POST", "revert"): msg.RevertReceived,
    ("POST", "compact"): msg.CompactionAsked,
    ("PUT", "schedules"): msg.ScheduleReceived,
    ("PATCH", ""): msg.PatchReceived,
}


def judge(world):
    yield from _sends(world)
    yield from _records(world)
    yield from _controls(world)
    for life in world.archive.lives.values():
        ids = [each.event.message_id for each in life.events(ev.Admitted)]
        if len(ids) != len(set(ids)):
            yield Violation("Messages", f"{life.id} admitted one twice")
        fired = [(e.event.set_at, e.event.next_ms) for e in life.events(ev.ScheduleFired)]
        if len(fired) != len(set(fired)):
            yield Violation("Schedules", f"one of {life.id} fired twice for one occurrence")
    for agent, value in world.bus.results:
        record = json.loads(value)
        stored = world.archive.line(world.archive.lives[agent])[record["seq"] - 1 :][:1]
        if [(e.id, e.event.message_ids) for e in stored] != [(record["id"], record["message_ids"])]:
            yield Violation("History", f"the result record {record['id']} is not in the log")


def _sends(world):
    first = {}
    for sent in world.seen.exchanges:
        if sent.method != "POST" or "/messages" not in sent.path:
            continue
        life, id = world.archive.lives[agent_of(sent)], sent.body["id"]
        repeats = first.setdefault(id, sent.body) == sent.body
        if repeats and sent.answer.code == "id_conflict":
            yield Violation("Messages", f"a repeat of {id} was refused as another message")
        if not sent.answer.ok:
            continue
        letter = life.letters(msg.MessageReceived).get(id)
        if letter is None or letter.step > sent.answered:
            yield Violation("Messages", f"{id} was acknowledged, and was not in the inbox")
        elif _start_of(letter.event.content) != _start_of(sent.body["content"]):
            yield Violation("Messages", f"{id} was acknowledged, and another has its id")
        if (result := sent.answer.body["result"]) is not None:
            dones = [e for e in life.events(ev.AgentDone) if id in e.event.message_ids]
            shown = [(e.event.status, e.event.text) for e in dones if e.step < sent.answered]
            if shown != [(result["status"], result["text"])]:
                yield Violation("History", f"the result of {id} was not in the log")


def _start_of(content):
    """Of a long text, an excerpt keeps no more than its ends."""
    return msgspec.to_builtins(content[:100])


def _controls(world):
    for sent in world.seen.exchanges:
        what = sent.method, "".join(sent.path.split("/")[3:4])
        if sent.answer.ok and what in _CONTROLS:
            letters = world.archive.lives[agent_of(sent)].letters(_CONTROLS[what]).values()
            if not any(sent.sent < each.step < sent.answered for each in letters):
                yield Violation("Messages", f"{sent.path} was acknowledged, and was not stored")


def _records(world):
    buried, last = {record.origin for record, *_ in world.bus.dead_letters}, {}
    for _, record in world.seen.records:
        life = world.archive.lives.get(record.key.decode())
        body = None if record.value == b"{" else json.loads(record.value)
        if body is None or (life is not None and life.erased and record.origin in buried):
            if record.origin not in buried:
                yield Violation("Messages", f"the bad record {record.origin} was not buried")
            continue
        id = body["id"] or f"kafka-{record.origin}"
        if record.origin in buried:
            yield Violation("Messages", f"the record {id} was buried, for no reason")
        elif life is None or (letter := life.letters().get(id)) is None:
            yield Violation("Messages", f"the record {id} was lost")
        elif letter.seq <= last.get(life.id, 0):
            yield Violation("Messages", f"the record {id} overtook an earlier one")
        else:
            last[life.id] = letter.seq
