"""The built-in tools, as a model sees them. What they do is in `agent.builtin`."""

from collections.abc import Mapping
from typing import Final

from wakeline_consumers.tools.arguments import schema_problem
from wakeline_infra.config.schema import compile_schema
from wakeline_schemas.setup import ToolDefinition
from wakeline_schemas.values import JsonObject


class BuiltIn:
    """It acts through events, in the commit that holds its result, so it happens exactly once."""

    def __init__(
        self, name: str, description: str, required: JsonObject, optional: JsonObject | None = None
    ) -> None:
        parameters = {
            "type": "object",
            "properties": {**required, **(optional or {})},
            "required": list(required),
            "additionalProperties": False,
        }
        self.definition = ToolDefinition(name, description, parameters)
        self._validator = compile_schema(parameters, trusted=True)

    def problem_with(self, arguments: JsonObject) -> str | None:
        return schema_problem(self._validator, arguments)


def text_parameter(description: str) -> JsonObject:
    return {"type": "string", "minLength": 1, "description": description}


def spawn_agent(types: list[str]) -> BuiltIn:
    return BuiltIn(
        "spawn_agent",
        "Start a subagent on a task. It returns at once with the subagent's id, and the result "
        "comes later as a notice, so end your reply when you have nothing else to do. Several "
        "subagents work at the same time.",
        {
            "type": {"type": "string", "enum": types},
            "content": text_parameter(
                "The task. Without `fork`, this is all that the subagent knows."
            ),
        },
        {"fork": {"type": "boolean", "description": "Let it see this conversation so far."}},
    )


READ_OUTPUT: Final = BuiltIn(
    "read_output",
    "Read on in a long result or message of which you were shown an excerpt.",
    {"blob": {"type": "string", "pattern": "^[0-9a-f]{64}$"}},
    {"offset": {"type": "integer", "minimum": 0, "description": "In bytes. By default, 0."}},
)

FIXED: Final[Mapping[str, BuiltIn]] = {
    tool.definition.name: tool
    for tool in (
        READ_OUTPUT,
        BuiltIn(
            "send_message",
            "Hand work to an agent that exists, or add to its task. It returns at once, and the "
            "answer comes later as a notice. To answer a request, do not use this: just reply.",
            {"agent": text_parameter("Its id."), "content": text_parameter("What you ask of it.")},
        ),
        BuiltIn(
            "report_progress",
            "Tell whoever gave you this task how it is going. Your result is your last reply.",
            {"content": text_parameter("A short report.")},
        ),
        BuiltIn(
            "stop_agent",
            "Stop one of your subagents, and everything that it started.",
            {"agent": text_parameter("Its id.")},
        ),
        BuiltIn(
            "schedule",
            "Have a message sent to yourself later, once or repeatedly. Give `content` and one of "
            "`at`, `after`, `every` and `cron`. Using a name again replaces that schedule, and a "
            "name alone removes it.",
            {"name": text_parameter("Letters, digits, `-` and `_`.")},
            {
                "content": text_parameter("The message that you will get."),
                "at": text_parameter("A time with its offset, such as 2030-01-31T09:00:00+01:00."),
                "after": {"type": "number", "description": "Seconds from now."},
                "every": {"type": "number", "description": "Seconds between messages."},
                "cron": text_parameter("Five fields, such as `0 9 * * MON-FRI`."),
                "timezone": text_parameter(
                    "For `cron`, such as Europe/Stockholm. By default, UTC."
                ),
            },
        ),
    )
}
