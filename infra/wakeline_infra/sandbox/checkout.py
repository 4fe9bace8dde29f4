"""A branch's files on this machine's disk. Commands write them, so nothing in them is trusted.

git's own folder and index lie outside. No command is running while the service looks at the files,
and after each one, `tidy` removes whatever could make git wait, or look elsewhere.
"""

import os
import time
from collections import Counter
from pathlib import Path
from typing import Final

from wakeline_infra.sandbox.git import GitFailed
from wakeline_infra.sandbox.paths import PATH_BYTES
from wakeline_infra.sandbox.programs import TimedOut, readable, remove, run
from wakeline_infra.sandbox.repository import Repository
from wakeline_schemas.errors import Invalid, TooLarge, Unavailable
from wakeline_schemas.limits import MIB
from wakeline_schemas.settings.sandbox import SandboxSettings

_UNLOCK: Final = (
    "find . -mindepth 1 ( -type d ! -perm -700 -execdir chmod u+rwx {} ; ) "
    "-o ( -type f ! -perm -400 -execdir chmod u+r {} + )"
)
_SWEEP: Final = (
    "find . ( -iname .git -o ! -type f ! -type d ! -type l "
    "-o -type l ( -iname .gitignore -o -iname .gitattributes -o -iname .gitmodules ) "
    "-o -type f -size +2048 ( -iname .gitignore -o -iname .gitattributes -o -iname .gitmodules ) "
    ") -prune -print0 -execdir rm -rf {} +"
)
_CLEANINGS: Final = 8
_SETTLE_S: Final = 0.1


class Checkout:
    def __init__(self, repository: Repository, folder: Path, settings: SandboxSettings) -> None:
        self._repository = repository
        self._folder = folder
        self._settings = settings
        self._index = folder / "index"
        self.files = folder / "files"
        self.git = repository.git.on(self.files, self._index)
        # The commit that the files are known to match. A process that died may have left others.
        self.matches: str | None = None

    def reset(self, head: str) -> None:
        """Afterwards the files are those of `head`, and the ignored ones."""
        try:
            self._reset(head)
        except (GitFailed, TimedOut, TooLarge):
            # Both are only copies, and either may be what is damaged.
            remove(self._folder)
            self._repository.discard_mirror()
            self._repository.heads()
            self._reset(head)

    def _reset(self, head: str) -> None:
        stale, self.matches = self.matches != head, None
        if not (self._index.exists() and self.files.exists()):
            remove(self._folder)
            self.files.mkdir(parents=True)
        elif stale:
            self._index.with_suffix(".lock").unlink(missing_ok=True)
            self.tidy()
            self.git.attempt("update-index", "-q", "--refresh")
        os.utime(self._folder)  # it is not idle
        self.git("read-tree", "--reset", "-u", head)
        # Removing a `.gitignore` brings more files to light.
        for _ in range(_CLEANINGS if stale else 0):
            if b".gitignore" not in self.git("clean", "-ffd"):
                break
        self.matches = head

    def tidy(self) -> list[str]:
        """The paths that had to go."""
        self.check_present()
        self.files.chmod(0o755)
        for command in (_UNLOCK, _SWEEP):
            if (ran := run(command.split(), cwd=self.files)).status or ran.cut:
                remove(self._folder)
                raise Unavailable(f"The sandbox was damaged, and will be rebuilt: {ran.error}")
        return [path.removeprefix("./") for path in readable(ran.output).split("\0")[:-1]]

    def stage(self, deletes: bool) -> str | None:
        """The tree of the files, if they differ from the head's."""
        try:
            return self._stage(deletes)
        except TimedOut:
            reason = "git took too long over the files. Simplify the patterns in .gitignore."
            raise TooLarge("commit_too_large", reason) from None

    def _stage(self, deletes: bool) -> str | None:
        self.git.attempt("update-index", "-q", "--refresh")
        kept = self.git("diff-files", "-z", "--name-only", "--diff-filter=d")
        kept += self.git("ls-files", "-z", "--others", "--exclude-standard")
        self._check_size([os.fsdecode(path) for path in kept.split(b"\0")[:-1]])
        if gone := self._deleted():
            if not deletes:
                raise _vanished()
            self.check_stays()
        self.check_present()
        if not kept and not gone:
            return None
        added = self.git.attempt("add", "--all")
        self.check_present()
        if "invalid path" in added.error and added.status:
            raise Invalid("invalid_path", f"git cannot store one of the files: {added.error}")
        if added.status:
            raise GitFailed(f"git add failed: {added.error}")
        tree = self.git.line("write-tree")
        self.check_present()
        return tree

    def check_present(self) -> None:
        if not (self._index.exists() and self.files.exists()):
            raise _vanished()

    def check_stays(self) -> None:
        """Deleting a sandbox takes a while, and half way it looks like a command's work."""
        before = self._deleted()
        time.sleep(_SETTLE_S)
        self.check_present()
        if self._deleted() != before:
            raise _vanished()

    def _deleted(self) -> bytes:
        return self.git("diff-files", "-z", "--name-only", "--diff-filter=D")

    def _check_size(self, paths: list[str]) -> None:
        settings = self._settings
        if long := next((path for path in paths if len(os.fsencode(path)) > PATH_BYTES), None):
            raise Invalid("invalid_path", f"The path {long[:80]!r}... is over {PATH_BYTES} bytes.")
        if len(paths) > settings.commit_files:
            weights = dict.fromkeys(paths, 1)
            excess = f"{len(paths)} files, and the limit is {settings.commit_files}"
        else:
            weights = {path: (self.files / path).lstat().st_size for path in paths}
            if (size := sum(weights.values())) <= settings.commit_mb * MIB:
                return
            excess = f"{size / MIB:.1f} MiB, and the limit is {settings.commit_mb} MiB"
        tops: Counter[str] = Counter()
        for path, weight in weights.items():
            tops[path.partition("/")[0]] += weight
        raise TooLarge(
            "commit_too_large",
            f"The commit would have {excess}. The largest part is {tops.most_common(1)[0][0]!r}. "
            "List dependencies and generated files in .gitignore first.",
        )


def _vanished() -> Unavailable:
    return Unavailable("The sandbox was deleted during the call, and will be rebuilt.")
