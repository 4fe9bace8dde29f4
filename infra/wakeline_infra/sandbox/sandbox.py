"""One branch's sandbox: each call begins from the head at home, and ends in a push or in nothing.

So nothing is ever undone. What a failed or cancelled call left is gone when the next one begins.
"""

import errno
from collections import deque
from pathlib import Path
from typing import Final

from wakeline_infra.sandbox import browsing, editing
from wakeline_infra.sandbox.checkout import Checkout
from wakeline_infra.sandbox.commands import Commands
from wakeline_infra.sandbox.port import (
    Action,
    Branch,
    Built,
    Done,
    EditFile,
    ListFiles,
    ReadFile,
    RunCommand,
    SearchFiles,
    WriteFile,
)
from wakeline_infra.sandbox.programs import check_stop
from wakeline_infra.sandbox.repository import Repository
from wakeline_schemas.errors import Refused
from wakeline_schemas.settings.sandbox import SandboxSettings, TemplateSettings
from wakeline_schemas.text import clean

Change = WriteFile | EditFile | RunCommand

_REMEMBERED: Final = 8
_BUILD_CHARACTERS: Final = 4000
_MODELS_FAULT: Final = (errno.ENAMETOOLONG, errno.EACCES, errno.ENOTDIR, errno.EILSEQ)


class Sandbox:
    def __init__(
        self, repository: Repository, folder: Path, settings: SandboxSettings, commands: Commands
    ) -> None:
        self._repository = repository
        self._folder = folder
        self._checkout = Checkout(repository, folder, settings)
        self._commands = commands
        # A commit has no room for output, and a command may have made no commit.
        self._recent: deque[tuple[str, Done]] = deque(maxlen=_REMEMBERED)

    def act(self, branch: Branch, template: TemplateSettings, action: Action, key: str) -> Done:
        head = self._repository.head(branch)
        if isinstance(action, Change) and (done := self._done_before(branch, head, key)):
            return done
        self._checkout.reset(head)
        try:
            done = self._perform(action, template.network)
        except Refused as refusal:
            done = Done(False, str(refusal))
        except OSError as error:
            if error.errno not in _MODELS_FAULT:
                raise
            done = Done(False, f"The path cannot be used: {error.strerror}.")
        else:
            if isinstance(action, Change):
                done = self._commit(branch, head, action, key, done)
                self._recent.append((key, done := Done(done.ok, clean(done.text), done.commit)))
                return done
        self._checkout.check_present()
        return Done(done.ok, clean(done.text))

    def build(self, branch: Branch, template: TemplateSettings) -> Built:
        head = self._repository.head(branch)
        if template.build is None:
            return Built(head, "not_run", f"The template {branch.template!r} has no build command.")
        checkout = self._checkout
        checkout.reset(head)
        checkout.matches = None
        try:
            ok, output, ending = self._commands.run(
                checkout.files, template.build, template.network, None
            )
        except Refused as refusal:
            checkout.check_present()
            return Built(head, "not_run", str(refusal))
        checkout.tidy()
        if not ok:
            checkout.check_stays()
            output = f"{output}\n[{ending}]".lstrip()
        checkout.reset(head)
        return Built(head, "passed" if ok else "failed", output[-_BUILD_CHARACTERS:])

    def discard(self) -> None:
        self._repository.discard(self._folder)

    def _done_before(self, branch: Branch, head: str, key: str) -> Done | None:
        commit, ok = self._repository.made_by(branch, head, key) or (None, False)
        for earlier, done in self._recent:
            if earlier == key and done.commit == commit:
                return done
        if commit is None:
            return None
        outcome = "succeeded" if ok else "failed"
        text = f"This call ran earlier and {outcome}. Its output was not kept."
        return Done(ok, f"{text}\n{_committed(commit)}", commit)

    def _perform(self, action: Action, network: bool) -> Done:
        checkout = self._checkout
        if isinstance(action, Change):
            checkout.matches = None
        match action:
            case ListFiles():
                return Done(True, browsing.list_files(checkout, action))
            case SearchFiles():
                return Done(True, browsing.search(checkout, action))
            case ReadFile():
                return Done(True, editing.read(checkout.files, action))
            case WriteFile():
                return Done(True, editing.write(checkout.files, action))
            case EditFile():
                return Done(True, editing.edit(checkout.files, action))
            case RunCommand():
                ran = self._commands.run(checkout.files, action.command, network, action.timeout)
                text = f"{ran.output}\n[{ran.ending}]".lstrip("\n")
                if removed := checkout.tidy():
                    names = editing.shortened(", ".join(removed), 500)
                    text += f"\n[Removed, because a project cannot hold them: {names}]"
                return Done(ran.ok, text)

    def _commit(self, branch: Branch, head: str, action: Change, key: str, done: Done) -> Done:
        ran = isinstance(action, RunCommand)
        repository = self._repository
        try:
            with repository.lock:
                tree = self._checkout.stage(deletes=ran)
                check_stop()
                subject = _subject(action)
                commit = tree and repository.commit(branch, head, tree, subject, key, done.ok)
        except Refused as refusal:
            undone = f"[Nothing was committed, and the changes were undone. {refusal}]"
            return Done(False, f"{done.text}\n{undone}" if ran else undone)
        self._checkout.matches = commit or head
        if commit:
            return Done(done.ok, f"{done.text}\n{_committed(commit)}", commit)
        unchanged = "\n[No commit: the file is as it was, or .gitignore lists it.]"
        return done if ran else Done(done.ok, done.text + unchanged)


def _subject(action: Change) -> str:
    if isinstance(action, RunCommand):
        return f"Run {action.command}"
    return f"{'Write' if isinstance(action, WriteFile) else 'Edit'} {action.path}"


def _committed(commit: str) -> str:
    return f"[Committed as {commit}.]"
