"""Counts the features that a run used and the races that it met, from what crossed the ports."""

import json
from itertools import pairwise

from tests.simulation.chance import FAULTS
from tests.simulation.judge.calls import calls_of
from wakeline_infra import metrics
from wakeline_infra.store.port import Table
from wakeline_schemas import events as ev
from wakeline_schemas import messages as msg
from wakeline_schemas.commits import run_of
from wakeline_schemas.projections.control import open_calls

# Each is a test of one stored event.
_EVENTS = {
    "feature: queued message": lambda e: type(e) is ev.UserMessage and e.mode == "queue",
    "feature: excerpt": lambda e: type(e) is ev.ToolExecutionEnd and e.blob,
    "feature: approval": lambda e: type(e) is ev.ToolApprovalDecided and e.approved,
    "feature: denial": lambda e: type(e) is ev.ToolExecutionEnd and e.outcome == "denied",
    "feature: posted result": lambda e: type(e) is msg.ResultReceived and e.outcome == "ok",
    "feature: subagent": lambda e: type(e) is ev.AgentSpawned and e.fork_at is None,
    "feature: forked subagent": lambda e: type(e) is ev.AgentSpawned and e.fork_at,
    "feature: request to a peer": lambda e: _is(e, "request") and e.grant is None,
    "feature: progress report": lambda e: _is(e, "progress"),
    "feature: credits for a child": lambda e: type(e) is ev.CreditsSent and e.credits,
    "feature: stop": lambda e: type(e) is ev.AgentStopped and e.by is None,
    "feature: stop of a child": lambda e: type(e) is ev.AgentStopped and e.by,
    "feature: fork": lambda e: type(e) is ev.ThreadForkConfig and e.preset == "default",
    "feature: revert": lambda e: type(e) is ev.Revert,
    "feature: compaction": lambda e: type(e) is ev.PromptCompactionEnd,
    "feature: schedule": lambda e: type(e) is ev.ScheduleFired,
    "feature: fallback model": lambda e: type(e) is ev.ModelCallFailed and e.switches,
    "feature: change of configuration": lambda e: type(e) is ev.ConfigChanged and e.opening,
    "race: a takeover": lambda e: type(e) is ev.RunTakenOver,
    "race: ten takeovers fail a turn": lambda e: _failed(e, "too_many_takeovers"),
    "race: a summary comes after a stop or a revert": lambda e: _failed(e, "stale_summary"),
    "race: an approval expires": lambda e: type(e) is msg.ApprovalReceived and e.expired,
    "race: a request meets an erased agent": lambda e: (
        type(e) is msg.MessageReceived and e.message_id.endswith(":bounce")
    ),
}
_REFUSALS = {
    "id_conflict": "race: an id is used for another message",
    "call_decided": "race: two answers to one call, or an answer and its expiry",
    "call_closed": "race: an answer comes after its call was closed",
    "being_erased": "race: a fork meets an erasure",
    "has_forks": "race: an erasure meets a fork",
}
_OTHERS = (
    "feature: interjection in mid-turn",
    "feature: parallel tools",
    "feature: erasure",
    "feature: partial",
    "race: a run is fenced",
    "race: a stale copy's first append is refused",
    "race: an append that timed out turns out to have won",
    "race: two writers append to one inbox",
    "race: a writer meets a seal",
    "race: a commit's effects are sent by another node",
    "race: a spawn's effects are sent by another node",
    "race: a message is indexed by another node than stored it",
    "race: an alarm lands behind the scan",
    "race: a heartbeat keeps a new owner off",
    "race: a node that lost a shard looks at its successor's running tool",
    "race: an erasure is finished by another node",
    "race: a record is replayed for an erased agent",
    "race: a request's recipient is erased before its crashed sender repeats it",
    "race: a repeatable tool runs again",
    "race: a crash leaves a tool's outcome unknown",
    "race: a tool starts after its outcome was stored",
    "race: a partial is discarded when another run commits",
    "race: a stream gets an event whose frame was lost",
    "race: the reconciler finds work that no activation brought",
    "race: a turn is suspended at a boundary, and goes on elsewhere",
    "race: a child that has lent credits on is stopped",
)
EXPECTED = (*FAULTS, *_EVENTS, *_REFUSALS.values(), *_OTHERS)


def _is(event, kind):
    return type(event) is ev.MessageSent and event.kind == kind


def _failed(event, code):
    return getattr(getattr(event, "error", None), "code", None) == code


class Coverage:
    def __init__(self, world):
        self._world = world
        self._count = world.chance.count
        self._runs = set()
        self._writers = {}  # of each log's last commit, and of each erasure's first blank
        self._won = set()
        self._indexed = set()
        self._reconciled = _reconciled()
        world.store.taps.append(self._tap)
        world.archive.watchers.append(self._committed)

    def finish(self):
        world, tally = self._world, self._world.chance.tally
        found = _reconciled() - self._reconciled
        tally["race: the reconciler finds work that no activation brought"] += found
        for life in world.archive.agents.values():
            tally["feature: erasure"] += life.erased
            for each in (*life.main, *life.inbox):
                tally.update(name for name, test in _EVENTS.items() if test(each.event))
            self._calls(life)
        tally.update(filter(None, (_REFUSALS.get(e.answer.code) for e in world.seen.exchanges)))
        for listener in world.seen.listeners:
            lost = {
                getattr(f, "seq", 0) for f in world.bus.lost_frames if f.agent == listener.agent
            }
            repaired = sum(frame.get("seq") in lost for _, frame in listener.heard if frame)
            tally["race: a stream gets an event whose frame was lost"] += repaired
            kinds = [frame["type"] for _, frame in listener.heard if frame]
            tally["feature: partial"] += kinds.count("PartialDelta")
            cut_off = list(pairwise(kinds)).count(("PartialDiscarded", "RunTakenOver"))
            tally["race: a partial is discarded when another run commits"] += cut_off
        for record, *_ in world.bus.dead_letters:
            life = world.archive.lives.get(record.key.decode())
            if life is not None and life.erased and record.value != b"{":
                id = json.loads(record.value)["id"] or f"kafka-{record.origin}"
                tally["race: a record is replayed for an erased agent"] += id in life.letters()

    def _calls(self, life):
        tally = self._world.chance.tally
        for call in calls_of(life):
            start, end = call[ev.ToolExecutionStart], call.stages.get(ev.ToolExecutionEnd)
            runs = [e for e in self._world.seen.tool_runs if start and e.request.key == start.key]
            tally["race: a repeatable tool runs again"] += len(runs) > 1
            if end is not None and end.event.content.startswith("The service was interrupted"):
                tally["race: a crash leaves a tool's outcome unknown"] += 1
                late = any(each.step > end.step for each in runs)
                tally["race: a tool starts after its outcome was stored"] += late

    def _committed(self, committed):
        process, life, head, stored = committed
        kinds, control = [type(each) for each in stored.commit.events], life.control
        self._runs.add(run_of(stored.token))
        writer, before = self._writers.get((life.id, head), (process, ()))
        self._writers[life.id, head] = process, kinds
        if (
            writer is not process
            and ev.ToolExecutionEnd in before
            and before[-1] is ev.IterationEnd
        ):
            self._count("race: a turn is suspended at a boundary, and goes on elsewhere")
        if ev.UserMessage in kinds and ev.AgentStart not in kinds and control.turn:
            self._count("feature: interjection in mid-turn")
        if sum(each.stage == "started" for each in _open(life)) > 1:
            self._count("feature: parallel tools")
        if ev.AgentStopped in kinds and control.ledger.metered and control.ledger.awaited:
            self._count("race: a child that has lent credits on is stopped")

    def _tap(self, applied):
        process, method, arguments, result = applied
        if method == "append":
            self._appended(*arguments, result)
        elif method == "raise_mark" and arguments[0].startswith("effects/"):
            self._sent_effects(process, arguments[0].split("/")[2])
        elif method == "blank":
            first = self._writers.setdefault(arguments[0], process)
            if first.dead and first is not process:
                self._count("race: an erasure is finished by another node")
        elif method == "put" and arguments[0] is Table.ALARMS and "index" not in arguments[1]:
            cursor = self._world.store.disk.mark(f"alarms/{arguments[1].partition('/')[0]}/cursor")
            if int(arguments[2].partition("/")[0]) <= cursor:
                self._count("race: an alarm lands behind the scan")
        elif method == "put" and arguments[0] is Table.MESSAGES and arguments[2] == "r":
            writer, _ = self._writers.get((arguments[1].split("/")[1], "inbox"), (process, ()))
            if writer.dead and writer is not process and arguments[1] not in self._indexed:
                self._count("race: a message is indexed by another node than stored it")
            self._indexed.add(arguments[1])
        elif method == "get" and arguments[0] is Table.HEARTBEATS and not arguments[2]:
            self._looked(process, arguments[1], int(result or 0))

    def _appended(self, log, entry, holder):
        if holder == entry.token:
            if entry.payload and (log, holder) in self._won:
                self._count("race: an append that timed out turns out to have won")
            self._won.add((log, holder))
        elif holder == "sealed":
            self._count("race: a writer meets a seal")
        elif log.endswith("/inbox"):
            self._count("race: two writers append to one inbox")
        elif log.endswith("/main") and "." in entry.token:
            fenced = run_of(entry.token) in self._runs
            stale = "race: a stale copy's first append is refused"
            self._count("race: a run is fenced" if fenced else stale)

    def _sent_effects(self, process, agent):
        writer, kinds = self._writers.get((agent, "main"), (process, ()))
        if writer is process:
            return
        self._count("race: a commit's effects are sent by another node")
        if ev.AgentSpawned in kinds:
            self._count("race: a spawn's effects are sent by another node")
        lives = self._world.archive.lives
        for each in lives[agent].main[-len(kinds) :]:
            to = lives.get(each.event.to) if _is(each.event, "request") else None
            if to is not None and to.erased and f"from:{each.id}" in to.letters():
                self._count(
                    "race: a request's recipient is erased before its crashed sender repeats it"
                )

    def _looked(self, process, key, held_until_ms):
        agent = key.split("/")[1]
        if held_until_ms > process.sources.now_ms():
            self._count("race: a heartbeat keeps a new owner off")
        writer, _ = self._writers.get((agent, "main"), (process, ()))
        running = any(each.stage == "started" for each in _open(self._world.archive.lives[agent]))
        evicted = all(each.process is not process for each in self._world.bus.fleet.readers)
        if evicted and running and writer is not process and writer.awake:
            self._count("race: a node that lost a shard looks at its successor's running tool")


def _reconciled():
    return int(metrics.RECONCILED.collect()[0].samples[0].value)


def _open(life):
    return open_calls(life.control).values()
