import traceback
from functools import partial

from tests.simulation.judge import calls, erasure, logs, messages, prompts, trees, usage, views
from tests.simulation.judge.violation import Violation


async def verdict(world, undone):
    """`undone` is what recovery found. Without any, the run is finished and more must hold."""
    found = [*await logs.judge(world), *(undone or await usage.judge(world))]
    rules = [each.judge for each in (messages, calls, prompts, views, erasure)]
    for rule in (*rules, partial(trees.judge, finished=not undone)):
        try:
            found += rule(world)
        except Exception:  # logs can be too broken to compare anything with
            found.append(Violation("History", traceback.format_exc(-2)))
    return [*(Violation("Crashes", each) for each in world.seen.crashes), *found]
