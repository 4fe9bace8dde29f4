"""A stream, written out as it comes. Text appears once, however its partials and events overlap."""

import sys
from collections.abc import Callable
from typing import Final

from wakeline.client import Discarded, Event, Frame
from wakeline.commands.summary import is_failure, report_of, summary_of
from wakeline.commands.terminal import CYAN, DIM, GREEN, RED, excerpt, styled
from wakeline_schemas.values import JsonObject

_NOTE_CHARACTERS: Final = 300
_NOTES: Final = {
    "ToolCall": "->",
    "ToolExecutionEnd": "<-",
    "ExternalAgentNotification": "<<",
    "BuildFinished": "== Build",
    "AgentWaiting": ".. Waiting",
    "ModelCallFailed": "!!",
    "OutputRejected": "!!",
    "AgentStopped": "!! Stopped",
}


class LiveView:
    def __init__(self, name_of: Callable[[str], str] = str) -> None:
        self._name_of = name_of  # an agent that sends notices
        self._styles: dict[str, str | None] = {"Content": None}
        if sys.stdout.isatty():  # in a pipe, nothing would set thinking apart from the answer
            self._styles["Thinking"] = DIM
        self._shown: dict[str, int] = {}  # how many characters of each open block
        self._writing: str | None = None  # the id whose line is not yet ended

    def show(self, frame: Frame) -> None:
        """Partials may be left out: the next frame of their block makes up for them."""
        if isinstance(frame, Discarded):
            if self._shown.pop(frame.id, 0):
                self._line("!! The text above was discarded.", RED)
        elif frame.type not in self._styles:
            if isinstance(frame, Event):
                self.note(frame.json)
        elif isinstance(frame, Event):
            self._catch_up(frame.id, frame.type, frame.json["text"])
            del self._shown[frame.id]
        else:
            self._catch_up(frame.id, frame.type, frame.text)

    def note(self, event: JsonObject) -> None:
        if (mark := _NOTES.get(event["type"])) is None:
            return
        if event.get("kind") in ("progress", "final"):
            event = event | {"sender": self._name_of(event["sender"])}
        told = excerpt(summary_of(event | {"report": None}), _NOTE_CHARACTERS)
        self._line(f"{mark} {told}".rstrip(), RED if is_failure(event) else CYAN)
        if report := event.get("report"):  # on a line of its own, since it is measured
            told = excerpt(f"{report['project']}: {report_of(report)}", _NOTE_CHARACTERS)
            self._line(f"== {told}", RED if report["build"] == "failed" else GREEN)

    def end_line(self) -> None:
        if self._writing is not None:
            self._writing = None
            print(flush=True)

    def _catch_up(self, block: str, kind: str, text: str) -> None:
        new, self._shown[block] = text[self._shown.get(block, 0) :], len(text)
        if not new:
            return
        if self._writing != block:
            self.end_line()
        self._writing = None if new.endswith("\n") else block
        print(styled(new, self._styles[kind]), end="", flush=True)

    def _line(self, text: str, style: str) -> None:
        self.end_line()
        print(styled(text, style), flush=True)
