"""What must have happened some time after the faults end."""

import asyncio
import json

from tests.simulation.cluster import EPOCH_MS
from tests.simulation.judge import erasure
from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev
from wakeline_schemas import messages as msg
from wakeline_schemas.agents import side_head
from wakeline_schemas.projections.control import open_calls

_SENT = ev.MessageSent | ev.StopSent | ev.CreditsSent


def outstanding(world):
    """What needs no caller's help, and is not done yet."""
    for node in world.cluster.nodes:
        if not node.awake or node.stopping.is_set():
            yield Violation("Answers", f"{node.name} is still paused, or draining")
    ingest = world.bus.ingest
    if ingest.offsets != list(map(len, ingest.topic)):
        yield Violation("Messages", "the inbox topic was not read to its end")
    published = {json.loads(value)["id"] for _, value in world.bus.results}
    for life in world.archive.lives.values():
        yield from _effects(world, life, published)
        if life.erased:
            yield from erasure.remains(world, life)
        elif reason := _work(life):
            yield Violation("Answers", f"{life.id} {reason}")
    for listener in world.seen.listeners:
        life = world.archive.lives[listener.agent]
        if not (listener.gone if life.erased else listener.seq == len(world.archive.line(life))):
            yield Violation("Streams", f"that of {life.id} stays at {listener.seq}")


def unfinished(world):
    """For when nothing holds any agent."""
    for life in world.archive.lives.values():
        if not life.erased and not life.record.summarizes and (left := life.unanswered()):
            yield Violation("Answers", f"{life.id} never answers {left[0].event.message_id}")


def _work(life):
    control, turn = life.control, life.control.turn
    calls = open_calls(control).values()
    for letter in life.inbox:
        lane = msg.lane_of(event := letter.event)
        if lane != "control" or letter.seq <= control.inbox.taken.get(lane, 0):
            continue
        # An answer that came too late leads to no commit.
        answer = isinstance(event, msg.ApprovalReceived | msg.ResultReceived)
        if not answer or any(call.key == event.key for call in calls):
            return f"has not obeyed {type(event).__name__} at {letter.seq}"
    if control.ledger.plea == "sent":
        return "gets no answer to its plea for credits"
    if calls:
        rests = all(call.stage == "result" and call.expires_ms is None for call in calls)
        return None if rests and turn.waiting_for else "has calls that do not end"
    if turn is not None:
        # A clock that was ahead may have set a back-off that has yet to pass.
        backs_off = turn.retry_at_ms > EPOCH_MS + asyncio.get_running_loop().time() * 1000
        return (
            None
            if turn.waiting_for == "budget" and not backs_off
            else "has a turn that does not end"
        )
    left = life.unanswered()
    if control.stopped_at is not None:
        left = [each for each in left if each.event.ends_a_stop or each.seq < control.stopped_at]
    elif control.compaction is not None:
        return "has a compaction that does not end"
    elif control.schedules:
        late_s = asyncio.get_running_loop().time()
        late_s -= (min(each.due_ms for each in control.schedules.values()) - EPOCH_MS) / 1000
        return f"has a schedule that is {late_s:.0f} s overdue"
    return f"does not answer {left[0].event.message_id}" if left else None


def _effects(world, life, published):
    lives = world.archive.lives

    def lacks(agent, id):
        return agent not in lives or not (lives[agent].erased or id in lives[agent].letters())

    for _, seq, id, event in life.main:
        missing, letter = False, f"from:{id}"
        if isinstance(event, ev.AgentSpawned):
            missing = event.child not in lives and not life.erased
        elif isinstance(event, _SENT):
            missing = lacks(event.to, letter) and (event.to in lives or not life.erased)
        elif isinstance(event, ev.ScheduleFired):
            missing = lacks(life.id, letter)
        elif isinstance(event, ev.PromptCompactionStart):
            missing = lacks(f"{life.id}#{side_head(seq)}", letter) and not life.erased
        elif isinstance(event, ev.AgentStopped) and not life.erased:
            spawns = [each for each in life.events(ev.AgentSpawned) if each.seq < seq]
            missing = any(lacks(each.event.child, letter) for each in spawns)
        elif isinstance(event, ev.AgentDone | ev.AgentWaiting) and not life.record.summarizes:
            missing = id not in published and not life.erased
        if missing:
            yield Violation("Effects", f"{life.id} {seq}: {type(event).__name__} had none")
