"""What the model was sent, against the logs."""

from itertools import pairwise

from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev
from wakeline_schemas.entries import Assistant, ToolResults, User
from wakeline_schemas.formats.base import TAIL
from wakeline_schemas.values import text_of

_RESTARTS = ev.Revert | ev.PromptCompactionEnd


def judge(world):
    asked = {}
    for each in world.seen.prompts:
        asked.setdefault(each.agent, {}).setdefault(each.hash, each)
        if problem := _invalid(each.entries):
            yield Violation("Valid prompts", f"one of {each.agent} {problem}")
    for agent, prompts in asked.items():
        life = world.archive.lives[agent]
        starts = {each.event.prompt: each.step for each in life.events(ev.IterationStart)[::-1]}
        for hash, prompt in prompts.items():
            if starts.get(hash, prompt.step) >= prompt.step:
                yield Violation("Prompts", f"{agent} sent {hash} before it was stored")
        if not life.record.summarizes:
            yield from _growth(life, prompts)


def _invalid(entries):
    if not isinstance(entries[0], User) or isinstance(entries[-1], Assistant):
        return "does not start with a message, or ends with a reply"
    ids = []
    for entry, following in pairwise(entries):
        calls = [each.call for each in entry.calls] if isinstance(entry, Assistant) else []
        results = following.results if isinstance(following, ToolResults) else []
        if calls != [each.call for each in results]:
            return "has a call without its result, or a result without its call"
        ids += calls
    return "repeats a call's id" if len(ids) != len(set(ids)) else None


def _growth(life, prompts):
    last, opening, said = b"", None, []
    for _, seq, _, event in life.main:
        if isinstance(event, _RESTARTS):
            last, said = b"", []
        elif isinstance(event, ev.AgentStart | ev.ConfigChanged):
            if event.opening not in (None, opening):
                last, opening = b"", event.opening
        elif isinstance(event, ev.UserMessage):
            said.append(text_of(event.content))
        elif isinstance(event, ev.IterationStart) and (prompt := prompts.get(event.prompt)):
            if not prompt.body.startswith(last):
                yield Violation("Prompts", f"{life.id} {seq} does not extend the last")
            last = prompt.body.removesuffix(TAIL)
            texts = iter(each.text for each in prompt.entries if isinstance(each, User))
            if not all(any(text.startswith(each) for text in texts) for each in said):
                yield Violation("Messages", f"{life.id} {seq} lacks one, or has them out of order")
