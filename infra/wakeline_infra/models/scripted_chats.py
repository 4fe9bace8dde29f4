"""The scripted model as a chat agent and as a builder. Each returns what it says, if anything.

They call the real tools, so the edits, commits and builds that they show are real.
"""

import html
import re
from collections.abc import Sequence
from typing import Any, Final

import msgspec

from wakeline_infra.models.reply import Reply
from wakeline_schemas.entries import Assistant, Entry, ToolResults, User

_YES: Final = re.compile(r"\W*(y|yes|yep|ok|okay|sure|go|confirm\w*|do it|please do)\b", re.I)
_QUOTED: Final = re.compile('["\u201c]([^"\u201c\u201d\n]{1,200})["\u201d]')
_LINK: Final = re.compile(r"link to ([\w-]{1,60}\.html)", re.I)
_HEADING: Final = re.compile(r"(<h1[^>]*>).*?</h1>")
_MEASURED: Final = re.compile(r"^\[Measured by the service: (.*)\]$", re.M)
_PROPOSAL: Final = "Shall I go ahead?"
_PAGE: Final = "index.html"


def direct(entries: Sequence[Entry], reply: Reply) -> str:
    news = _since_last_reply(entries)
    said = [_of_notice(each) for each in news if isinstance(each, User) and each.notice]
    asked = [each for each in news if isinstance(each, User) and each.notice is None]
    request, projects = _proposal(entries)
    if asked and projects and _YES.match(asked[-1].text) and _awaits_confirmation(entries):
        for project in projects:
            reply.call("send_message_to_project", {"project": project["id"], "content": request})
    elif asked:
        reply.call("list_projects", {})
    elif (called := _last_calls(entries)) == ["list_projects"] and not projects:
        said.append("This workspace has no project yet.")
    elif called == ["list_projects"]:
        names = " and ".join(project["name"] for project in projects)
        said.append(f"I would send this to {names}: {request}\n{_PROPOSAL}")
    elif called and isinstance(results := news[0], ToolResults):
        refused = [each.content for each in results.results if each.outcome != "ok"]
        said.insert(0, " ".join(refused) or "The builders are at work. I will report back.")
    return "\n".join(said)


def build(entries: Sequence[Entry], reply: Reply) -> str:
    task = next(each for each in reversed(entries) if isinstance(each, User))
    if not isinstance(last := entries[-1], ToolResults):
        reply.call("read_file", {"path": _PAGE})
        return ""
    result = last.results[-1]
    if _last_calls(entries) != ["read_file"]:
        verdict = "passes" if result.outcome == "ok" else f"fails: {result.content[:300]}"
        return f"I changed the heading of {_PAGE}. The build {verdict}."
    if (heading := _HEADING.search(result.content)) is None:
        return f"I only know how to change the heading of {_PAGE}, and found none."
    text = task.text.partition("\n")[2] if task.notice else task.text
    title = html.escape(
        found[1] if (found := _QUOTED.search(text)) else " ".join(text.split())[:80]
    )
    if task.notice == "request":
        reply.call("report_progress", {"content": f"Editing {_PAGE}."})
    edits = {heading[0]: f"{heading[1]}{title}</h1>"}
    if link := _LINK.search(text):
        edits["</main>"] = f'<p><a href="{link[1]}">{link[1]}</a></p></main>'
    for old, new in edits.items():
        reply.call("edit_file", {"path": _PAGE, "old_text": old, "new_text": new})
    reply.call("run_command", {"command": "sh build.sh"})
    return ""


def _since_last_reply(entries: Sequence[Entry]) -> Sequence[Entry]:
    replies = (at for at in reversed(range(len(entries))) if isinstance(entries[at], Assistant))
    return entries[next(replies, -1) + 1 :]


def _last_calls(entries: Sequence[Entry]) -> list[str]:
    reply = next((each for each in reversed(entries) if isinstance(each, Assistant)), None)
    return [] if reply is None else [call.name for call in reply.calls]


def _awaits_confirmation(entries: Sequence[Entry]) -> bool:
    for entry in reversed(entries):
        if isinstance(entry, Assistant) and (entry.calls or entry.text.endswith(_PROPOSAL)):
            return not entry.calls
    return False


def _proposal(entries: Sequence[Entry]) -> tuple[str, list[Any]]:
    """The request behind the last listing, and the projects that it names, or else all."""
    listed: list[Any] | None = None
    for entry in reversed(entries):
        if listed is None and isinstance(entry, ToolResults):
            if (content := entry.results[0].content).startswith('{"projects":'):
                listed = msgspec.json.decode(content)["projects"][::-1]
        elif listed is not None and isinstance(entry, User) and entry.notice is None:
            text = _QUOTED.sub("", entry.text)
            named = [each for each in listed if _names(text, each["id"], each["name"])]
            return entry.text, named or listed
    return "", []


def _names(text: str, *names: str) -> bool:
    return any(re.search(rf"\b{re.escape(name)}\b", text, re.I) for name in names)


def _of_notice(notice: User) -> str:
    if (measured := _MEASURED.match(text := notice.text.partition("\n")[2])) is None:
        return f"A builder reports: {text[:200]}"
    report = msgspec.json.decode(measured[1])
    files = ", ".join(report["files_changed"]) or "no file"
    build = report["build"].replace("not_run", "was not run")
    return (
        f"{report['project']}: {files} changed, at commit {report['commit'][:7]}. "
        f"The build {build}. {report['build_output']}"
    ).strip()
