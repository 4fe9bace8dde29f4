"""One repository: its home, and the mirror of it on this machine, which may vanish at any time."""

import hashlib
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Final

from wakeline_infra.sandbox.git import Git, GitFailed
from wakeline_infra.sandbox.homes import Home
from wakeline_infra.sandbox.port import Branch
from wakeline_infra.sandbox.programs import Ran, readable, remove
from wakeline_schemas.errors import Conflict, NotFound, Unavailable

MAIN: Final = "main"
MIRROR: Final = ".mirror"

_HEADS: Final = "refs/heads/"
# These outrank a project's `.gitattributes`, so bytes are committed and checked out as they are.
_ATTRIBUTES: Final = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
_EMPTY_TREE: Final = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
# Servers do not let a push delete their default branch, so erasing leaves this commit on it.
_ERASED: Final = "42160bc8b499afa84876012ed82fa6bd548e3162"
_EPOCH: Final = {"GIT_AUTHOR_DATE": "@0 +0000", "GIT_COMMITTER_DATE": "@0 +0000"}
_DECLINED: Final = re.compile(r"hook declined|fsck error|HTTP 413")


class Repository:
    def __init__(self, name: str, folder: Path, home: Home, git: Git) -> None:
        self.name = name
        self.folder = folder
        self._mirror = folder / MIRROR
        self._home = home
        self.git = git.at(self._mirror)
        tracking = {"remote.home.fetch": f"+{_HEADS}*:{_HEADS}*"}
        self._remote = home.reach(self.git, name).given({}, tracking)
        # Held to move the mirror's branches, and while it has objects that none of them holds.
        self.lock = threading.RLock()

    def create(self, template: Path, message: str) -> None:
        with self.lock:
            if MAIN in (heads := self._at_home()) and heads[MAIN] != _ERASED:
                return
            self.discard_mirror()
            self._make_mirror()
            staging = self.git.on(template, self._mirror / "template-index")
            staging("add", "--all")
            first = self.git.line("commit-tree", staging.line("write-tree"), "-m", message)
            self._home.make(self.name)
            self._move({MAIN: (heads.get(MAIN, ""), first)})

    def erase(self) -> None:
        with self.lock:
            if not self._home.remove(self.name) and (heads := self._at_home()):
                self._make_mirror()
                last = self.git.given(_EPOCH).line("commit-tree", _EMPTY_TREE, "-m", "Erased")
                self._move({n: (old, last if n == MAIN else "") for n, old in heads.items()})
            remove(self.folder)

    def erase_branch(self, name: str) -> None:
        with self.lock:
            try:
                heads = self.heads()
            except NotFound:
                return
            if name in heads:
                self._move({name: (heads[name], "")})
            self._home.purge(self.name)
            self.git("gc", "--quiet", "--prune=now")

    def heads(self) -> dict[str, str]:
        """As they are at home. The mirror then has their commits."""
        heads = self._at_home()
        if heads.get(MAIN, _ERASED) == _ERASED:
            raise NotFound("repository_not_found", "The project's repository does not exist.")
        if heads != self._mirrored():
            with self.lock:
                self._make_mirror()
                fetched = self._remote.attempt("fetch", "--quiet", "--prune", "--no-tags", "home")
                if fetched.status:
                    self.discard_mirror()
                    raise self._out_of_reach(fetched)
                heads = self._mirrored()
                if MAIN not in heads:
                    raise Unavailable("The repository's mirror was deleted during the call.")
        os.utime(self._mirror)  # it is not idle
        return heads

    def head(self, branch: Branch) -> str:
        if head := self.heads().get(branch.name):
            return head
        with self.lock:
            if branch.name not in (heads := self.heads()):
                start = self.find(branch.start) if branch.start else self.first(heads[MAIN])
                self._move({branch.name: ("", start)})
                return start
            return heads[branch.name]

    def first(self, head: str) -> str:
        return self.git.line("rev-list", "--first-parent", "--max-parents=0", head)

    def find(self, commit: str) -> str:
        if re.fullmatch(r"[0-9a-f]{7,40}", commit):
            found = self.git.attempt("rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}")
            if found.status == 0:
                return readable(found.output).strip()
            if found.status != 1:
                raise GitFailed(f"git rev-parse failed: {found.error}")
        raise NotFound("commit_not_found", f"The repository has no commit {commit[:64]!r}.")

    def made_by(self, branch: Branch, head: str, key: str) -> tuple[str, bool] | None:
        """The commit that carries the key, and whether its action succeeded."""
        search = f"--grep=^{_trailer(branch, key)} "
        found = self.git.line("log", "-1", "--format=%H %B", search, head, "--")
        return (found.partition(" ")[0], found.endswith(" ok")) if found else None

    def commit(
        self, branch: Branch, head: str, tree: str, subject: str, key: str, ok: bool = True
    ) -> str:
        """It is durable at home when this returns."""
        subject = " ".join(subject[:200].split())
        message = f"{subject[:72]}\n\n{_trailer(branch, key)} {'ok' if ok else 'failed'}"
        with self.lock:
            commit = self.git.line("commit-tree", tree, "-p", head, "-m", message)
            self._move({branch.name: (head, commit)})
        return commit

    def discard_mirror(self) -> None:
        self.discard(self._mirror)

    def discard(self, copy: Path) -> None:
        with self.lock:
            remove(copy)
            with suppress(OSError):
                self.folder.rmdir()  # if that was the last

    def _make_mirror(self) -> None:
        attributes = self._mirror / "info" / "attributes"
        if not attributes.exists():
            self.discard_mirror()
            # Nobody else on the machine has any business with what commands leave here.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.git.init(self._mirror)
            attributes.parent.mkdir(exist_ok=True)
            attributes.write_text(_ATTRIBUTES)

    def _move(self, branches: dict[str, tuple[str, str]]) -> None:
        """Each from one commit to another, where "" is none, unless someone else has moved it."""
        leases = [f"--force-with-lease={_HEADS}{n}:{old}" for n, (old, _) in branches.items()]
        targets = [f"{new}:{_HEADS}{n}" for n, (_, new) in branches.items()]
        with self._home.writing(self.name):
            pushed = self._remote.attempt("push", "--quiet", *leases, "home", *targets)
        if _DECLINED.search(pushed.error) and pushed.status:
            reason = self._home.hide_secrets(pushed.error)
            raise Conflict("push_declined", f"The git server declined the change: {reason}")
        if pushed.status:
            raise self._out_of_reach(pushed)

    def _at_home(self) -> dict[str, str]:
        listed = self._remote.attempt("ls-remote", "--heads", "home")
        if listed.status and not self._home.lacks(self.name, listed.error):
            raise self._out_of_reach(listed)
        return _branches(listed)

    def _mirrored(self) -> dict[str, str]:
        return _branches(self.git.attempt("show-ref", "--heads"))

    def _out_of_reach(self, ran: Ran) -> Unavailable:
        reason = self._home.hide_secrets(ran.error)
        if "could not read Username" in reason:
            reason = "It wants other credentials. See sandbox.git_credentials_env."
        return Unavailable(f"The repository's home did not take the request: {reason}")


def _branches(ran: Ran) -> dict[str, str]:
    lines = (readable(line).split(None, 1) for line in ran.output.splitlines())
    return {name.removeprefix(_HEADS): commit for commit, name in lines}


def _trailer(branch: Branch, key: str) -> str:
    # A fork has its source's commits, and must not take their keys for its own.
    digest = hashlib.sha256(f"{branch.name}\0{key}".encode()).hexdigest()
    return f"Wakeline-Call: {digest[:32]}"
