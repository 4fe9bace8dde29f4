"""Tools that note each time that they run."""

import asyncio
from typing import NamedTuple

from tests.simulation.loop import PROCESS
from wakeline_consumers.tools.client import ClientTool
from wakeline_consumers.tools.interface import ToolRequest, ToolResult
from wakeline_consumers.tools.results import PENDING, timed_out
from wakeline_schemas.setup import ToolDefinition


class Ran(NamedTuple):
    step: int
    request: ToolRequest
    result: ToolResult


class FaultyTool:
    """The one named `later` answers that its result will be posted."""

    def __init__(self, world, name, settings):
        self.definition = ToolDefinition(name, "", settings.parameters)
        self.problem_with = ClientTool(self.definition).problem_with
        self.repeatable = settings.repeatable
        self._timeout_s = settings.timeout
        self._world = world
        self._deadly = set()

    async def run(self, request):
        world, chance = self._world, self._world.chance
        step = chance.note(f"runs {request.name} {request.key} for {request.agent}")
        seconds = request.arguments.get("seconds") or chance.choice((0.01, 1, 8)) * chance.random()
        result = ToolResult("ok", f"Result {step}." + " More." * chance.choice((0, 0, 0, 40, 700)))
        if request.name == "later":
            result = PENDING
        elif chance.strikes("tool: hang"):
            seconds, result = self._timeout_s, timed_out(self._timeout_s)
        elif chance.strikes("tool: fail"):
            result = ToolResult("error", f"Error {step}.")
        world.seen.tool_runs.append(Ran(step, request, result))
        if self.repeatable and chance.strikes("tool: kill every worker that runs it"):
            self._deadly.add(request.key)
        if request.key in self._deadly and chance.rates:
            world.cluster.kill(PROCESS.get(), noticed_in_s=0.1)
        await asyncio.sleep(seconds)
        return result
