"""An offline stand-in for a model, for the first run and for tests."""

import asyncio
import re
from collections.abc import Callable, Sequence
from typing import Final

from wakeline_infra.models import scripted_chats
from wakeline_infra.models.reply import Reply
from wakeline_schemas.entries import Entry, ToolResults, User
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.settings import BUILDER_TOOLS, CHAT_TOOLS
from wakeline_schemas.values import Usage

NOTICE: Final = (
    "I am Wakeline's scripted offline model. Set WAKELINE_MODEL=provider:name to use a real one."
)

_COMMAND: Final = re.compile(r"^/call +(\S+)(.*)$", re.MULTILINE)
_ARITHMETIC: Final = re.compile(r"[\d(][\d\s().]*(?:[-+*/%]+[\s(]*\d[\d\s().]*)+")
_DELEGATE: Final = re.compile(r"sub-?agent|delegat|spawn", re.IGNORECASE)
_READS_CHARACTERS: Final = 2000
_QUOTES_CHARACTERS: Final = 200
_WORD_PAUSE_S: Final = 0.01


class ScriptedModel:
    async def reply(self, prompt: Prompt, reply: Reply) -> None:
        last = prompt.entries[-1]
        if (role := _role_in_chats(prompt)) is not None:
            await _stream(reply, role(prompt.entries, reply))
        elif isinstance(last, ToolResults):
            told = " ".join(
                f"The tool's answer ({each.outcome}): {each.content[:_QUOTES_CHARACTERS]}"
                for each in last.results
            )
            await _stream(reply, f"{told.rstrip('.')}. {NOTICE}")
        elif isinstance(last, User):
            await self._answer(prompt, last, reply)
        written = sum(len(piece) for draft in reply.drafts for piece in draft.pieces)
        reply.usage = Usage(input=prompt.size_bytes // 4, output=written // 4 + 1)

    async def _answer(self, prompt: Prompt, last: User, reply: Reply) -> None:
        text, tools = (
            last.text[:_READS_CHARACTERS],
            {tool.name: tool for tool in prompt.setup.tools},
        )
        if last.notice is not None:
            text = text.partition("\n")[2]  # without its heading
        if last.notice in ("final", "progress"):
            await _stream(reply, f"My subagent says: {text}")
        elif commands := _COMMAND.findall(text):
            for name, arguments in commands:
                reply.call(name).append(arguments)
        elif "spawn_agent" in tools and _DELEGATE.search(text):
            type = tools["spawn_agent"].parameters["properties"]["type"]["enum"][0]
            reply.think("I will show a subagent, by handing it a sum.")
            reply.call("spawn_agent", {"type": type, "content": f"What is {_sum_in(text)}?"})
        elif "calculator" in tools:
            expression = _sum_in(text)
            reply.think(f"I will show a tool call, by working out {expression}.")
            reply.call("calculator", {"expression": expression})
        else:
            await _stream(reply, f'You said: "{text[:_QUOTES_CHARACTERS]}". {NOTICE}')


def _role_in_chats(prompt: Prompt) -> Callable[[Sequence[Entry], Reply], str] | None:
    """None also for the rest of a turn that a `/call` began."""
    tools = {tool.name for tool in prompt.setup.tools}
    if not (tools.issuperset(CHAT_TOOLS) or tools.issuperset(BUILDER_TOOLS)):
        return None
    said = next(each for each in reversed(prompt.entries) if isinstance(each, User))
    if _COMMAND.search(said.text[:_READS_CHARACTERS]):
        return None
    return scripted_chats.direct if "send_message_to_project" in tools else scripted_chats.build


def _sum_in(text: str) -> str:
    found = _ARITHMETIC.search(text[:_QUOTES_CHARACTERS])
    return found[0].strip(" \n.") if found else "6 * 7"


async def _stream(reply: Reply, text: str) -> None:
    for word in re.findall(r"\S+\s*", text):
        reply.say(word)
        await asyncio.sleep(_WORD_PAUSE_S)
