"""The checker of `wakeline check`, on the store and on what erasures took out of it."""

from tests.simulation.chance import Chance
from tests.simulation.doubles.store import FaultyStore
from tests.simulation.judge.violation import Violation
from wakeline_infra.trajectory.check import check_agent
from wakeline_schemas.values import DEFAULT_TENANT, AgentKey


async def judge(world):
    disks = world.store.disk, world.archive.unerased
    stored, unerased = (world.platform(FaultyStore(Chance(), disk)) for disk in disks)
    violations = []
    for life in list(world.archive.agents.values()):
        key = AgentKey(DEFAULT_TENANT, life.id)
        found = await check_agent(unerased if life.erased else stored, key, life.record)
        violations += [Violation("Checker", f"{life.id} {each}") for each in found.violations]
    return violations
