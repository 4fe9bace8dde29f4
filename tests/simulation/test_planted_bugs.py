"""Each bug is patched into the product, and the simulation must find it, for the right reason."""

import asyncio
import re
from contextlib import suppress

import pytest

from tests.simulation.run import simulate
from wakeline_api.live import sse
from wakeline_api.live.feed import Feed
from wakeline_api.live.follower import Follower
from wakeline_consumers.agent.decisions import calls, turns
from wakeline_consumers.agent.effects import Effects
from wakeline_consumers.agent.journal import Journal
from wakeline_consumers.fleet import runner
from wakeline_consumers.fleet.ingest import Ingest
from wakeline_infra.control.alarms import Alarms
from wakeline_infra.control.bills import Bills
from wakeline_infra.control.post import Post, _Tail
from wakeline_infra.control.receipts import Receipts
from wakeline_infra.store.patient import PatientStore
from wakeline_infra.trajectory.blobs import Blobs
from wakeline_infra.trajectory.log import Fenced, Log
from wakeline_schemas import events as ev
from wakeline_schemas.entries import ToolResults
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.projections.conversation import Conversation

SEEDS = 60  # most bugs need fewer than five
BUGS = []


def plant(owner, name, found_as, insist=()):
    """The bug is called in place of `owner.name`, with the real thing as its first argument."""

    def note(bug):
        BUGS.append(pytest.param(owner, name, bug, found_as, insist, id=bug.__name__))

    return note


@plant(Log, "append", "before (it|its start) was stored", {"node: pause after a write": 0.02})
async def no_fence(real, log, stored):
    try:
        return await real(log, stored)
    except Fenced:
        if not log.name.endswith("/main"):
            raise
        return await log.last()


@plant(Ingest, "handle", "record .* was lost", {"produce": 10, "node: die after a write": 0.02})
async def an_offset_stored_early(real, ingest, records):
    asyncio.create_task(real(ingest, records))  # noqa: RUF006


@plant(runner, "resend_effects", "Effects", {"node: die before a commit's effects": 0.3})
async def effects_not_sent_again(real, *_):
    pass


@plant(Alarms, "write", "Answers", {"bus: drop an activation": 0.9})
async def no_activation_log(real, *_):
    pass


@plant(Alarms, "confirm", "Answers", {"bus: drop an activation": 1, "node: skew the clock": 0.5})
async def an_alarm_left_behind_the_scan(real, *_):
    pass


@plant(Journal, "commit", "ran before its start was stored", {"pay": 5})
async def a_tool_run_before_its_start_is_stored(real, journal):
    if not (journal._events and isinstance(journal._events[-1], ev.ToolExecutionStart)):
        await real(journal)


@plant(calls, "takeover", "pay .* ran twice", {"pay": 20, "node: die": 0.3})
def every_tool_repeated_after_a_crash(real, *arguments):
    return [each for each in real(*arguments) if not isinstance(each, ev.ToolExecutionEnd)]


@plant(Post, "_load_tail", "repeats the message id", {"node: die after a write": 0.03})
async def the_last_commit_not_indexed(real, post, key, log):
    stored = await log.last_commit()
    return _Tail() if stored is None else _Tail(stored.last_seq, stored.last_id)


@plant(PatientStore, "append", "acknowledged, and was not in the inbox", {"store: fail": 0.1})
async def a_timeout_taken_for_success(real, store, log, entry):
    if not log.endswith("/inbox"):
        return await real(store, log, entry)
    with suppress(Unavailable):
        return await store._store.append(log, entry)
    return entry.token


@plant(Post, "deliver", "was taken, and ignored", {"wire": 20, "stop": 3})
async def an_answer_taken_after_its_call_closed(real, post, key, letters, watch=None, guard=None):
    return await real(post, key, letters, watch)


@plant(Effects, "_post_to_children", "AgentStopped had none", {"spawn_agent": 10, "stop": 5})
async def a_stop_that_spares_children(real, *_):
    pass


@plant(turns, "ending", "got 0 final notices", {"spawn_agent": 10, "stop": 5})
def no_final_notice_for_a_cancelled_turn(real, *arguments):
    return [
        each
        for each in real(*arguments)
        if not (isinstance(each, ev.MessageSent) and each.status == "cancelled")
    ]


@plant(Conversation, "_close_iteration", "Valid prompts", {"pay": 20, "stop": 3})
def a_cancelled_call_left_without_a_result(real, conversation, end):
    real(conversation, end)
    if conversation.entries and isinstance(last := conversation.entries[-1], ToolResults):
        last.results[:] = [each for each in last.results if each.outcome != "cancelled"]


@plant(Journal, "revert", "another hash", {"revert": 3})
async def a_prompt_built_from_memory_after_a_revert(real, journal, *events):
    journal.append(*events)
    await journal.commit()


@plant(Follower, "catch_up", "Streams: .* stays at", {"listen": 5, "bus: drop a frame": 0.3})
async def a_gap_in_a_stream_never_repaired(real, follower):
    await asyncio.sleep(0.1)


@plant(Feed, "take_output", "Streams: .* showed", {"listen": 9, "bus: drop a frame": 0.2})
def a_delta_taken_whatever_its_offset(real, feed, frame):
    if (partial := feed._partials.get(frame.delta.id)) is not None:
        partial.characters = frame.delta.offset
    return real(feed, frame)


@plant(sse, "discarded", "never closes", {"listen": 9, "model: cut the stream": 0.3})
def a_partial_never_discarded(real, id):
    return b""


@plant(Blobs, "erase", "still has a blob", {"erase": 2})
async def an_erasure_that_leaves_blobs(real, *_):
    pass


@plant(Receipts, "forget", "still has the hash", {"erase": 2})
async def an_erasure_that_leaves_the_index_of_ids(real, *_):
    pass


@plant(Bills, "add", "Usage", {"node: die after a write": 0.03})
async def a_charge_repeated_with_its_effects(real, bills, tenant, at_ms, id, charge):
    await real(bills, tenant, at_ms, f"{id}{asyncio.get_running_loop().time()}", charge)


@pytest.mark.parametrize(("owner", "name", "bug", "found_as", "insist"), BUGS)
def test_the_simulation_finds(monkeypatch, owner, name, bug, found_as, insist):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: bug(real, *given, **named))

    def shows_it(seed):
        found = simulate(seed, insist=insist).violations
        return any(re.search(found_as, str(each)) for each in found)

    seed = next(filter(shows_it, range(SEEDS)), None)
    assert seed is not None, f"None of {SEEDS} seeds found it."
    monkeypatch.undo()
    assert not simulate(seed, insist=insist).violations, "It fails without the bug, too."
