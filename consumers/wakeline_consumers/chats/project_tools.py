"""A builder's tools, bound to its branch."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from typing import Final

import msgspec

from wakeline_consumers.chats.definitions import TOOLS
from wakeline_consumers.tools.interface import CommittedResult, ToolRequest, ToolResult
from wakeline_consumers.tools.results import unknown
from wakeline_infra.chats.branches import branch_of
from wakeline_infra.patience import Patience
from wakeline_infra.platform import Platform
from wakeline_infra.sandbox import port
from wakeline_infra.sandbox.templates import templates_of
from wakeline_schemas.agents import Checkout
from wakeline_schemas.errors import Refused, Unavailable
from wakeline_schemas.text import clean
from wakeline_schemas.values import JsonObject

log = logging.getLogger(__name__)

_ACTIONS: Final[Mapping[str, type[port.Action]]] = {
    "list_files": port.ListFiles,
    "read_file": port.ReadFile,
    "search_files": port.SearchFiles,
    "write_file": port.WriteFile,
    "edit_file": port.EditFile,
    "run_command": port.RunCommand,
}
_OUTAGE_S: Final = 120.0  # room for the sandbox service to be restarted


class ProjectTool:
    def __init__(
        self, name: str, platform: Platform, project: Checkout, order: asyncio.Lock
    ) -> None:
        self.definition = TOOLS[name].definition
        # A call is a transaction, so only what it did over the network could happen twice.
        template = templates_of(platform.settings).get(project.template)
        self.repeatable = name != "run_command" or (template is not None and not template.network)
        self._platform = platform
        self._branch = branch_of(project)
        self._order = order

    def problem_with(self, arguments: JsonObject) -> str | None:
        return TOOLS[self.definition.name].problem_with(arguments)

    async def run(self, request: ToolRequest) -> ToolResult:
        action = msgspec.convert(request.arguments, _ACTIONS[request.name], strict=False)
        patience = Patience(_OUTAGE_S if self.repeatable else 0)
        try:
            async with self._order:
                act = self._platform.sandboxes.act
                done = await patience.call(act, self._branch, action, request.key)
        except Refused as error:
            return ToolResult("error", clean(str(error)))
        except Unavailable as error:
            log.warning("%s", error)
            return unknown("The sandbox did not answer.")
        result = ToolResult("ok" if done.ok else "error", clean(done.text))
        if done.commit is not None:
            result = CommittedResult(*result)
            result.commit = done.commit
        return result


def project_tools(
    platform: Platform, project: Checkout, names: Iterable[str]
) -> dict[str, ProjectTool]:
    order = asyncio.Lock()  # it is fair, so a reply's calls run in the order they were written
    return {name: ProjectTool(name, platform, project, order) for name in names if name in _ACTIONS}
