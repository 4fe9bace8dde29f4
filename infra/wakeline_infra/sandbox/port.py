"""What Wakeline needs from a provider of sandboxes.

A sandbox is a checkout of one branch, in which commands can run. It may vanish at any time, and is
then rebuilt: the truth is the repository. Calls on one branch are served one at a time.

A call that takes a `key` is a transaction. Either its changes are pushed as one commit that carries
the key, or the files are as they were, which is also what cancelling it leaves. Sent again, it
finds its commit and changes nothing.

Any call may raise `Unavailable`, and can then be sent again. `Refused` is worded for a model or a
caller, and is `NotFound` with the code `repository_not_found` once the repository is erased.
"""

from typing import Literal, Protocol

from msgspec import Struct


class Branch(Struct, frozen=True):
    """If the repository lacks the branch, it is made at `start`, by default the first commit."""

    repository: str  # letters, digits and `_`
    name: str
    template: str
    start: str | None = None


class ListFiles(Struct, frozen=True, tag=True):
    path: str = "."


class ReadFile(Struct, frozen=True, tag=True):
    path: str
    start_line: int = 1
    lines: int | None = None


class SearchFiles(Struct, frozen=True, tag=True):
    pattern: str  # an extended regular expression
    path: str = "."
    ignore_case: bool = False


class WriteFile(Struct, frozen=True, tag=True):
    path: str
    content: str


class EditFile(Struct, frozen=True, tag=True):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class RunCommand(Struct, frozen=True, tag=True):
    command: str
    timeout: float | None = None  # no more than the operator's limit


Action = ListFiles | ReadFile | SearchFiles | WriteFile | EditFile | RunCommand


class Done(Struct, frozen=True):
    """`text` is for the model. `commit` is the one that the action made, if it made one."""

    ok: bool
    text: str
    commit: str | None = None


class Overview(Struct, frozen=True):
    """`paths` are the first of `file_count`. `context` has the template's context files."""

    commit: str
    paths: list[str]
    file_count: int
    context: dict[str, str]


class Built(Struct, frozen=True):
    """`output` is the end of what the build printed, or why it was not run."""

    commit: str
    status: Literal["passed", "failed", "not_run"]
    output: str


class Changed(Struct, frozen=True):
    """`paths` are the first of `file_count` that differ at `commit`, the branch's head."""

    commit: str
    paths: list[str]
    file_count: int


class File(Struct, frozen=True):
    path: str
    size: int


class Sandboxes(Protocol):
    async def create(self, repository: str, template: str) -> None:
        """With the template's files as the first commit of `main`. Nothing else makes one."""

    async def erase(self, repository: str, branch: str | None = None) -> None:
        """The whole repository or one branch, with the sandboxes. It may be gone already."""

    async def attach(self, branch: Branch) -> Overview:
        """Make the branch if it is new. Its files need not be checked out until an action."""

    async def act(self, branch: Branch, action: Action, key: str) -> Done: ...

    async def restore(self, branch: Branch, commit: str | None, key: str) -> str:
        """Add a commit with the files of `commit` (None: the first), if they differ. The head."""

    async def build(self, branch: Branch) -> Built:
        """Run the template's build on the head. It commits nothing."""

    async def changed(self, branch: Branch, since: str) -> Changed: ...

    async def files(self, branch: Branch, after: str, limit: int) -> list[File]:
        """Committed files, in order of their paths. Like the next three, it waits for no action."""

    async def file(self, branch: Branch, path: str, commit: str | None = None) -> bytes:
        """As committed, by default at the head. A link gives its own text."""

    async def diff(self, branch: Branch, since: str | None, until: str | None) -> bytes:
        """A patch, by default from the first commit to the head."""

    async def bundle(self, repository: str) -> bytes:
        """Every branch, as a file that `git clone` takes."""
