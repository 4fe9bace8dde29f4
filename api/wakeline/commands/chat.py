"""`wakeline chat`: find or create the agent, and talk to it from a terminal or a pipe."""

import contextlib
import sys
from argparse import Namespace

from wakeline.client import Client
from wakeline.commands.connection import connect
from wakeline.commands.conversation import Conversation
from wakeline.commands.keyboard import Keyboard
from wakeline.commands.terminal import report
from wakeline_schemas.errors import Conflict, Invalid, NotFound
from wakeline_schemas.settings.chats import BUILDER, CHAT
from wakeline_schemas.views import Agent


def run(arguments: Namespace) -> int:
    client = connect(arguments)
    if arguments.workspace is None:
        agent = _find_or_spawn(client, arguments.agent, arguments.type)
    else:
        agent = chat_agent(client, arguments.workspace, arguments.project)
    conversation = Conversation(client, agent)
    keyboard = Keyboard() if sys.stdin.isatty() and sys.stdout.isatty() else None
    if arguments.message:
        conversation.play(arguments.message, keyboard)
    elif keyboard is None:
        conversation.play(line.rstrip("\r\n") for line in sys.stdin if line.strip())
    else:
        conversation.interact(keyboard)
    return int(conversation.failed)


def chat_agent(client: Client, workspace: str, projects: list[str]) -> Agent:
    """What is new is created, with its id for a name."""
    try:
        found = client.workspace(workspace)
    except NotFound:
        found = client.create_workspace(workspace, workspace)
        report(f"Created workspace {workspace}")
    for project in projects:
        try:
            client.project(workspace, project)
        except NotFound:
            template = client.create_project(workspace, project, project).template
            report(f"Created project {project} from the template {template}")
    return client.agent(found.agent)


def _find_or_spawn(client: Client, agent: str | None, agent_type: str | None) -> Agent:
    if agent:
        with contextlib.suppress(NotFound):
            found = client.agent(agent)
            if agent_type not in (None, found.type):
                raise Conflict(
                    "other_type", f"{agent} has the type {found.type}, not {agent_type}."
                )
            return found
    spawned = client.spawn(agent_type or _default_type(client), agent or None)
    report(f"Spawned agent {spawned.id} of type {spawned.type}")
    return spawned


def _default_type(client: Client) -> str:
    # Agents of these two types come with a workspace or a project.
    names = [each.name for each in client.types() if each.name not in (CHAT, BUILDER)]
    if len(names) == 1:
        return names[0]
    if "assistant" not in names:
        raise Invalid("type_needed", f"Choose a type with --type: {', '.join(names)}.")
    return "assistant"
