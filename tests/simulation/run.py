"""One run: nodes, clients and faults for a while, then recovery, then the judge."""

from collections import Counter
from typing import NamedTuple

from tests.simulation.chance import FAULTS, Chance
from tests.simulation.clients import Clients
from tests.simulation.coverage import Coverage
from tests.simulation.judge.verdict import verdict
from tests.simulation.judge.violation import Violation
from tests.simulation.loop import Stuck
from tests.simulation.nemesis import Nemesis
from tests.simulation.recovery import recover
from tests.simulation.world import World

_CLUSTERS = (
    ("serve",),
    ("serve", "serve", "serve"),
    ("serve", "serve"),
    ("api", "worker", "worker"),
    ("api", "serve", "worker"),
    ("api", "api", "worker", "worker", "worker"),
)
# Chance alone would seldom meet the races that need several things at once, so some seeds aim.
_AIMS = (
    {"send_message": 12, "node: die as it sends a request": 0.7, "erase at MessageSent": 0.5},
    {"look": 15, "node: pause": 0.2, "node: pause before a tool starts": 0.5},
    {"spawn_agent": 15, "stop at AgentSpawned": 0.3, "stop_agent": 2},
    {"listen": 9, "node: die as the model replies": 0.2},
    {"produce": 8, "erase": 2, "bus: rewind offsets": 0.5},
    *({},) * 4,
)


class Outcome(NamedTuple):
    seed: int
    violations: list[Violation]
    tally: Counter
    digest: str  # of the trace


def simulate(seed, echo=None, insist=()):
    chance = Chance(seed, echo, insist)
    chance.insist = chance.choice(_AIMS) | chance.insist
    chance.rates = chance.swarm(FAULTS)
    world = World(chance)
    try:
        violations = world.run(_run(world))
    except Stuck as error:
        violations = [Violation("Answers", str(error))]
    return Outcome(seed, violations, chance.tally, chance.digest())


async def _run(world):
    chance = world.chance
    chance.note(f"has the faults {', '.join(chance.rates)}")
    coverage, nemesis, clients = Coverage(world), Nemesis(world), Clients(world)
    world.cluster.max_runs = chance.choice((2, 64, 64))
    for role in chance.choice(_CLUSTERS):
        world.cluster.start(role)
    world.spawn(nemesis.torment())
    await clients.work(chance.uniform(20, 50))
    nemesis.heal()
    await clients.finish()
    undone = await recover(world)
    coverage.finish()
    return await verdict(world, undone)
