"""`GET /usage` against what the logs say was spent, by erased agents too."""

from collections import defaultdict

from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev
from wakeline_schemas.values import Usage


async def judge(world):
    spent, billed = defaultdict(Usage), defaultdict(Usage)
    for life in world.archive.lives.values():
        for each in life.events(ev.IterationEnd):
            spent[life.id.partition("#")[0]] += each.event.usage
    for row in (await world.api.ask("GET", "/usage?group_by=agent")).body["items"]:
        billed[row["agent"]] = Usage(row["input"], row["output"], credits=row["credits"])
    return [
        Violation("Usage", f"{agent} spent {spent[agent]}, and is billed {billed[agent]}")
        for agent in spent | billed
        if spent[agent].tokens != billed[agent].tokens
        or abs(spent[agent].credits - billed[agent].credits) > 1e-6
    ]
