"""Between agents: one final notice for each request, and credits that add up."""

from collections import Counter

from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev
from wakeline_schemas.messages import MessageReceived


def judge(world, finished):
    yield from _notices(world, finished)
    if finished:
        yield from _credits(world)


def _notices(world, finished):
    for life in world.archive.agents.values():
        sent = [each.event for each in life.events(ev.MessageSent)]
        asked, answered = Counter(each.to for each in sent if each.kind == "request"), Counter()
        for each in life.letters(MessageReceived).values():
            answered[each.event.sender] += each.event.answers
        for other in asked | answered:
            lacks = finished and not life.erased and answered[other] < asked[other]
            if lacks or answered[other] > asked[other]:
                detail = f"{life.id} asked {other} {asked[other]} times, and got {answered[other]}"
                yield Violation("Requests between agents", f"{detail} final notices")


def _credits(world):
    """With no request open, a root has lent exactly what its subagents have spent."""
    agents = world.archive.agents.values()
    for root in agents:
        if root.record.parent is not None or root.record.budget.credits is None:
            continue
        tree = [each for each in agents if each.record.root == root.id]
        if not any(each.erased for each in (root, *tree)):
            spent, lent = sum(each.control.usage.credits for each in tree), root.control.ledger.lent
            if abs(lent - spent) > 1e-6:
                yield Violation("Credits", f"{root.id} has lent {lent:g}, and {spent:g} are spent")
