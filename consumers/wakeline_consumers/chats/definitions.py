"""The tools of a chat agent and of a builder, as a model sees them."""

from collections.abc import Mapping
from typing import Final

from wakeline_consumers.tools.builtin import BuiltIn, text_parameter

_PROJECT: Final = text_parameter("The project's id, from list_projects.")
_FILE: Final = text_parameter("From the project's root, such as src/app.js.")
_FOLDER: Final = text_parameter("A folder, from the project's root. By default, all of it.")
_COUNT: Final = {"type": "integer", "minimum": 1, "maximum": 10**9}

TOOLS: Final[Mapping[str, BuiltIn]] = {
    tool.definition.name: tool
    for tool in (
        BuiltIn(
            "list_projects",
            "The workspace's projects, newest first, each with its id, its name, whether its "
            "builder is at work, and the status of its last build.",
            {},
            {"cursor": text_parameter("The `next` of the last result, to list more.")},
        ),
        BuiltIn(
            "read_project",
            "One project's state (its builder's status, its commit, and its last build with the "
            "output) and the latest of its builder's conversation, where users also write.",
            {"project": _PROJECT},
        ),
        BuiltIn(
            "send_message_to_project",
            "Ask a project's builder for a change that the user has confirmed. It returns at once. "
            "Progress and the measured result come later as notices, so end your reply after it. "
            "Several calls in one reply run side by side. A builder that is at work takes the "
            "message into its present task.",
            {
                "project": _PROJECT,
                "content": text_parameter(
                    "The whole task. The builder sees only this, so give the goal, every exact "
                    "detail, and how to tell that it is done."
                ),
            },
        ),
        BuiltIn(
            "list_files",
            "The paths of the files under a folder, at any depth. What .gitignore covers is left "
            "out.",
            {},
            {"path": _FOLDER},
        ),
        BuiltIn(
            "read_file",
            "A text file, with each line's number before it. The numbers are not part of the "
            "file. A long file is cut, and the result says where to read on.",
            {"path": _FILE},
            {
                "start_line": {**_COUNT, "description": "By default, 1."},
                "lines": {**_COUNT, "description": "How many to read."},
            },
        ),
        BuiltIn(
            "search_files",
            "The lines that match a pattern, each with its file and number. Use it to find where "
            "something is defined or used before you read or change it.",
            {"pattern": text_parameter("An extended regular expression, as for grep -E.")},
            {
                "path": text_parameter("A file or a folder. By default, the whole project."),
                "ignore_case": {"type": "boolean"},
            },
        ),
        BuiltIn(
            "write_file",
            "Create a file, with any folders that it needs, or replace all of one. To change a "
            "part of a file, use edit_file. The change is committed.",
            {"path": _FILE, "content": {"type": "string", "description": "The whole file."}},
        ),
        BuiltIn(
            "edit_file",
            "Replace a piece of a file that you have read. It fails, and changes nothing, unless "
            "`old_text` occurs exactly once. The change is committed.",
            {
                "path": _FILE,
                "old_text": text_parameter(
                    "Exactly as in the file, with its indentation and without line numbers. "
                    "Include enough around it to make it unique."
                ),
                "new_text": {"type": "string", "description": "Empty, to delete it."},
            },
            {"replace_all": {"type": "boolean", "description": "Replace every occurrence."}},
        ),
        BuiltIn(
            "run_command",
            "Run a bash command in the project's root, and get its output and exit status. Use "
            "it to build, test, move and delete. Each call is a new shell with no input, and "
            "whatever it starts ends with it, so it cannot keep a server running. Time, memory "
            "and output are limited. Files that it changes are committed.",
            {"command": text_parameter("Such as: sh build.sh")},
            {
                "timeout": {
                    "type": "number",
                    "exclusiveMinimum": 0,
                    "description": "In seconds. By default, the most that is allowed.",
                }
            },
        ),
    )
}
