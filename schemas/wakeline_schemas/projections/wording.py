"""What Wakeline itself says in a prompt. Stored hashes depend on every word: do not edit them."""

from collections.abc import Iterable
from typing import Final

import msgspec

from wakeline_schemas import events as ev
from wakeline_schemas.entries import Assistant, Entry, User
from wakeline_schemas.values import JsonObject, Report, TextPart, files_of, text_of

HIDDEN_NOTICE: Final = User("[A notice is left out here.]")

_HEADINGS: Final = {
    "outside": "[Notice from {sender}]",
    "schedule": "[Your schedule {sender} is due]",
    "request": "[Request from the agent {sender}. Your last reply is sent back to it.]",
    "progress": "[Progress of the agent {sender}]",
    "final": "[The agent {sender} has finished. Status: {status}]",
}


def message(event: ev.Admitted) -> User:
    before, after, kind = [], [], None
    if isinstance(event, ev.ExternalAgentNotification):
        kind = event.kind
        before.append(_HEADINGS[kind].format(sender=event.sender, status=event.status))
        if event.report is not None:
            before.append(_measured(event.report))
    if event.output_schema is not None:
        after.append(schema_demand(event.output_schema))
    text = "\n".join([*before, text_of(event.content), *after])
    if isinstance(event.content, str) or not files_of(event.content):
        return User(text, None, kind)
    return User(text, [*map(TextPart, before), *event.content, *map(TextPart, after)], kind)


def _measured(report: Report) -> str:
    """JSON on one line, so that no file's name and no build's output can pass for more of it."""
    fields = "project", "build", "commit", "file_count", "files_changed", "credits", "build_output"
    text = msgspec.json.encode({name: getattr(report, name) for name in fields}).decode()
    return f"[Measured by the service: {text}]\n[The rest is the agent's own account:]"


def schema_demand(schema: JsonObject) -> str:
    text = msgspec.json.encode(schema).decode()
    return f"\n[Your last reply must be only JSON that matches this schema: {text}]"


def repair(problem: str) -> User:
    return User(f"[Your reply was not accepted. {problem} Reply again, with only the JSON.]")


def summary(text: str) -> User:
    return User(
        f"[The conversation up to here is replaced by this summary. Go on from it.]\n{text}"
    )


def unanswered(messages: Iterable[User]) -> str:
    return "\n\n".join(["[Not answered yet, word for word:]", *(each.text for each in messages)])


def quotation(entries: Iterable[Entry]) -> User:
    return User(
        f"[For context, another agent's conversation:]\n{as_text(entries)}\n[It ends here.]"
    )


def as_text(entries: Iterable[Entry]) -> str:
    lines = []
    for entry in entries:
        if isinstance(entry, User):
            lines.append(f"User: {entry.text}")
        elif isinstance(entry, Assistant):
            lines += [f"Assistant: {entry.text}"] if entry.text else []
            for call in entry.calls:
                arguments = msgspec.json.encode(call.arguments).decode()
                lines.append(f"Assistant calls {call.name} ({call.call}): {arguments}")
        else:
            lines += [f"Result of {r.call} ({r.outcome}): {r.content}" for r in entry.results]
    return "\n\n".join(lines)


def piece_to_summarize(so_far: str, piece: str) -> User:
    earlier = f"<summary_so_far>\n{so_far}\n</summary_so_far>\n\n" if so_far else ""
    return User(
        f"{earlier}<conversation>\n{piece}\n</conversation>\n\n"
        "Write one summary of all of the above."
    )
