"""Reading from a person at a terminal. Each call raises `EOFError` at Ctrl-D."""

import contextlib
import sys
import termios
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Final

from wakeline.commands.terminal import YELLOW, as_json, styled
from wakeline_schemas.views import Call

_PROMPT: Final = "> "
_CLEAR_LINE: Final = "\r\x1b[K"


class Keyboard:
    def __init__(self) -> None:
        self._editor: ModuleType | None = None
        self._reading = False
        with contextlib.suppress(ImportError):
            self._editor = import_module("readline")  # gives `input` editing and history

    def line(self) -> str:
        self._reading = True
        try:
            return input(_PROMPT)
        finally:
            self._reading = False

    @contextlib.contextmanager
    def above_the_prompt(self) -> Iterator[None]:
        """For whole lines that another thread prints. What the user has typed is kept."""
        if not self._reading:
            yield
            return
        print(_CLEAR_LINE, end="")
        yield
        typed = self._editor.get_line_buffer() if self._editor else ""
        # Until a key is pressed, libedit still holds the last line, with its line break.
        print(_PROMPT + ("" if typed.endswith("\n") else typed), end="", flush=True)

    def decision(self, call: Call) -> tuple[bool, str | None]:
        """Whether the call may run, and else why not. Its arguments are shown whole."""
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer to this
        print(styled(f"?? {call.name} {as_json(call.arguments)}", YELLOW))
        while not (answer := input("Approve? [y, n, or why not] ").strip()):
            pass
        if answer.lower() in ("y", "yes"):
            return True, None
        return False, None if answer.lower() in ("n", "no") else answer
