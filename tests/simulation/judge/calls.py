"""What tools ran, and what those who answered calls were told, against the logs."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

from tests.simulation.judge.erasure import agent_of
from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev

_STAGES = (
    ev.ToolApprovalRequired
    | ev.ToolApprovalDecided
    | ev.ToolExecutionStart
    | ev.ToolResultAwaited
    | ev.ToolExecutionEnd
)


@dataclass
class Call:
    id: str
    name: str
    step: int
    stages: dict = field(default_factory=dict)  # stored events, by type

    def __getitem__(self, kind):
        return self.stages[kind].event if kind in self.stages else None


def calls_of(life):
    calls, latest = [], {}
    for each in life.main:
        if isinstance(event := each.event, ev.ToolCall):
            calls.append(call := Call(event.call, event.name, each.step))
            latest[event.call] = call
        elif isinstance(event, _STAGES) and event.call in latest:
            latest[event.call].stages[type(event)] = each
    return calls


def judge(world):
    calls = {id: calls_of(life) for id, life in world.archive.agents.items()}
    for agent, made in calls.items():
        waited = set()
        for each in made:
            if each.id in waited:
                yield Violation("Waiting calls", f"two of {agent} share an id, and so an answer")
            if each[ev.ToolApprovalRequired] or each[ev.ToolResultAwaited]:
                waited.add(each.id)
    yield from _runs(world, calls)
    yield from _answers(world, calls)


def _runs(world, calls):
    started = {
        start.key: call for call in chain(*calls.values()) if (start := call[ev.ToolExecutionStart])
    }
    times = Counter(ran.request.key for ran in world.seen.tool_runs)
    results = {(ran.request.key, ran.result.content[:20]) for ran in world.seen.tool_runs}
    for step, request, _ in world.seen.tool_runs:
        call, about = started.get(request.key), f"{request.name} {request.key}"
        if call is None or call.stages[ev.ToolExecutionStart].step > step:
            yield Violation("Tools", f"{about} ran before its start was stored")
            continue
        if times[request.key] > 1 and not world.tools[request.name].repeatable:
            yield Violation("Tools", f"{about} ran twice")
        decision = call[ev.ToolApprovalDecided]
        if request.name == "wire" and not (decision and decision.approved):
            yield Violation("Waiting calls", f"{about} ran without an approval")
    for key, call in started.items():
        end = call[ev.ToolExecutionEnd]
        succeeded = call.name in ("look", "pay", "wire") and end and end.outcome == "ok"
        if succeeded and (key, end.content[:20]) not in results:
            yield Violation("Tools", f"{key} has a result that it never gave")


def _answers(world, calls):
    for sent in world.seen.exchanges:
        if sent.method != "POST" or "/calls/" not in sent.path:
            continue
        life, (id, what) = world.archive.lives[agent_of(sent)], sent.path.split("/")[-2:]
        named = [each for each in calls[life.id] if each.id == id and each.step < sent.answered]
        if not sent.answer.ok or life.erased:
            continue
        if what == "approval":
            decisions = filter(None, (each[ev.ToolApprovalDecided] for each in named))
            stands = any(each.approved == sent.body["approved"] for each in decisions)
        else:
            stands = any(_has_result(each, sent.body["content"]) for each in named)
        if not stands:
            yield Violation("Waiting calls", f"the {what} of {life.id} {id} was taken, and ignored")


def _has_result(call, content):
    if (end := call[ev.ToolExecutionEnd]) is None:
        return False
    # One that is posted before the tool's 202 is stored can lose to a takeover.
    return end.content == content or (end.outcome == "unknown" and not call[ev.ToolResultAwaited])
