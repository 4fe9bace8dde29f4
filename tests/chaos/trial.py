"""One run: faults under load, then calm, then the verdict."""

import asyncio
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

import aiohttp

from local.errors import SetupError
from tests.chaos import judge
from tests.chaos.caller import Caller
from tests.chaos.evidence import Evidence
from tests.chaos.faults import Faults, Lane
from tests.chaos.inquiry import collect
from tests.chaos.load import Load
from tests.chaos.outside import CONFIG, TOOLS, Outside
from tests.chaos.stages import PATIENCE_S
from tests.rig.api import Api
from tests.rig.config import BASE, Config, merged, on_mocks
from tests.rig.deployment import Deployment
from tests.rig.mock_model import MockModel
from tests.rig.mock_tools import MockTools
from tests.rig.world import World

_CLIENTS = 16
_ANSWERS_BETWEEN_FAULTS = 8
_NEEDED = [
    *("answers", "events streamed", "subagents", "approvals decided", "stops", "forks"),
    *("compactions", "erasures", *(f"calls of {name}" for name in TOOLS)),
]


@dataclass
class Report:
    faults: Counter[str] = field(default_factory=Counter)
    work: Counter[str] = field(default_factory=Counter)
    evidence: Evidence = field(default_factory=Evidence)
    checked: str = ""  # what `wakeline check` said
    violations: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = []
        for title, counts in (("Faults", self.faults), ("Work", self.work)):
            lines += [title, *(f"{counts[name]:>8}  {name}" for name in sorted(counts))]
        lines += [f"wakeline check: {self.checked}", f"Violations: {len(self.violations)}"]
        return "\n".join([*lines, *self.violations])


async def run_trial(
    deploy: Callable[[Config], Deployment],
    *changes: Config,
    seconds: float,
    seed: int,
    patience_s: float = PATIENCE_S,
) -> Report:
    """Whole rounds of faults, at least one, until `seconds` have passed."""
    outside = Outside(Random(seed))
    # A quiet stream gets a comment every 15 s, so a longer silence is a frozen node.
    timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=20)
    async with (
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=timeout) as http,
        MockModel() as model,
        MockTools() as tools,
        deploy(on_mocks(merged(BASE, CONFIG, *changes), model, tools)) as deployment,
    ):
        world = World(deployment, model, tools, Api(deployment, http))
        model.respond, tools.handlers = outside.reply, dict.fromkeys(TOOLS, outside.tool)
        return await _Trial(world, seed, patience_s).run(seconds)


class _Trial:
    def __init__(self, world: World, seed: int, patience_s: float) -> None:
        self._world = world
        self._patience_s = patience_s
        self._random = Random(seed)
        self._report = report = Report()
        self._faults = Faults(world, self._random)
        self._caller = Caller(world, Random(seed), report.work)
        self._load = Load(self._caller, report.evidence, Random(seed), report.work)
        self._began = time.monotonic()

    async def run(self, seconds: float) -> Report:
        report = self._report
        try:
            async with asyncio.TaskGroup() as group:
                clients = [group.create_task(self._load.converse()) for _ in range(_CLIENTS)]
                deciding = group.create_task(self._load.decide())
                await self._inflict(seconds)
                self._say("The faults have ended.")
                self._load.ending = True
                _, stuck = await asyncio.wait(clients, timeout=self._patience_s)
                for client in stuck:
                    report.violations.append("A client still waits for an answer or its stream.")
                    client.cancel()
                await self._settle(0 if stuck else self._patience_s)
                deciding.cancel()
        except* (AssertionError, SetupError, TimeoutError) as errors:
            report.violations.append("".join(traceback.format_exception(errors)))
        finally:
            self._caller.close()
        await self._close_the_books()
        return report

    async def _inflict(self, seconds: float) -> None:
        acts = self._faults.round()
        self._report.faults.update({name: 0 for act in acts for lane in act for name in lane})
        while True:
            for act in acts:
                async with asyncio.TaskGroup() as group:
                    for lane in act:
                        group.create_task(self._play(lane))
            if time.monotonic() - self._began >= seconds:
                return await self._progress()

    async def _play(self, lane: Lane) -> None:
        for name in self._random.sample(list(lane), len(lane)):
            await self._faults.lull()
            await self._progress()
            self._say(name)
            await lane[name]()
            self._report.faults[name] += 1

    async def _progress(self) -> None:
        """So that each fault meets work in flight, and none hides that the last stopped it."""
        work, deadline = self._report.work, time.monotonic() + self._patience_s
        goal = work["answers"] + _ANSWERS_BETWEEN_FAULTS
        while work["answers"] < goal:
            assert time.monotonic() < deadline, f"Next to no progress in {self._patience_s} s."
            await asyncio.sleep(0.1)

    async def _settle(self, patience_s: float) -> None:
        """Subagents and records may be on their way. Logs only grow, so waiting hides no harm."""
        evidence, deadline = self._report.evidence, time.monotonic() + patience_s
        while True:
            async with asyncio.timeout(PATIENCE_S + len(evidence.seen)):
                await collect(self._world, self._caller, evidence)
            if not (found := judge.violations(evidence)) or time.monotonic() > deadline:
                self._report.violations += found
                return
            await asyncio.sleep(1)

    async def _close_the_books(self) -> None:
        report, deployment = self._report, self._world.deployment
        report.work.update(judge.work_done(report.evidence))
        found = report.violations
        found += [f"Never happened: {name}." for name, times in report.faults.items() if not times]
        found += [f"The load had no {name}." for name in _NEEDED if not report.work[name]]
        found += [f"{node.url} is down." for node in deployment.nodes if not node.running]
        await deployment.kill()
        try:
            self._world.end_test()  # no traceback in a log, and no prompt that the model refused
        except AssertionError as error:
            found.append(str(error))
        try:
            report.checked = (await deployment.check()).strip()
        except SetupError as error:
            found.append(str(error))

    def _say(self, what: str) -> None:
        answers = self._report.work["answers"]
        print(f"{time.monotonic() - self._began:6.0f} s {answers:>6} answers  {what}", flush=True)
