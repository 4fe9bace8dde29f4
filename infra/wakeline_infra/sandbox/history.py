"""What can be asked of a repository's commits, or done to them, with no checkout."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Concatenate, Final, ParamSpec, TypeVar

from wakeline_infra.sandbox.git import GitFailed
from wakeline_infra.sandbox.port import Branch, Changed, File, Overview
from wakeline_infra.sandbox.programs import readable
from wakeline_infra.sandbox.repository import Repository
from wakeline_schemas.errors import NotFound
from wakeline_schemas.limits import KIB, MIB

P = ParamSpec("P")
T = TypeVar("T")

_PATHS: Final = 300
_CONTEXT_BYTES: Final = 32 * KIB  # of each file
_FILE_BYTES: Final = 64 * MIB
_DIFF_BYTES: Final = 64 * MIB
_BUNDLE_BYTES: Final = 512 * MIB


def _healing(
    work: Callable[Concatenate[Repository, P], T],
) -> Callable[Concatenate[Repository, P], T]:
    """The mirror is only a copy, and may be what is damaged."""

    def healing(repository: Repository, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return work(repository, *args, **kwargs)
        except GitFailed:
            repository.discard_mirror()
            return work(repository, *args, **kwargs)

    return healing


@_healing
def overview(repository: Repository, branch: Branch, context: list[str]) -> Overview:
    head = repository.head(branch)
    paths = repository.git.names("ls-tree", "-r", "--name-only", head)
    shown = {}
    for path in context:
        if blob := _blob(repository, head, path):
            read = repository.git.attempt("cat-file", "blob", blob, most_bytes=_CONTEXT_BYTES)
            rest = "\n[The file goes on.]" if read.cut else ""
            shown[path] = read.output.decode(errors="replace") + rest
    return Overview(head, paths[:_PATHS], len(paths), shown)


@_healing
def restore(repository: Repository, branch: Branch, commit: str | None, key: str) -> str:
    head = repository.head(branch)
    if repository.made_by(branch, head, key):
        return head
    wanted = repository.find(commit) if commit else repository.first(head)
    tree, present = repository.git.line("rev-parse", f"{wanted}:", f"{head}:").split()
    if tree == present:
        return head
    return repository.commit(branch, head, tree, f"Restore the files of {wanted[:12]}", key)


@_healing
def changed(repository: Repository, branch: Branch, since: str) -> Changed:
    head = repository.head(branch)
    paths = repository.git.names("diff-tree", "-r", "--name-only", repository.find(since), head)
    return Changed(head, paths[:_PATHS], len(paths))


@_healing
def files(repository: Repository, branch: Branch, after: str, limit: int) -> list[File]:
    entries = repository.git.names("ls-tree", "-r", "--long", repository.head(branch))
    parted = (entry.partition("\t") for entry in entries)
    found = sorted((path, facts) for facts, _, path in parted if " blob " in facts)
    start = bisect_right(found, after, key=lambda each: each[0])
    return [File(path, int(facts.split()[3])) for path, facts in found[start : start + limit]]


@_healing
def file(repository: Repository, branch: Branch, path: str, commit: str | None) -> bytes:
    head = repository.head(branch)
    if blob := _blob(repository, repository.find(commit) if commit else head, path):
        return repository.git("cat-file", "blob", blob, most_bytes=_FILE_BYTES, what="The file")
    raise NotFound("file_not_found", f"The commit has no file {path[:200]!r}.")


@_healing
def diff(repository: Repository, branch: Branch, since: str | None, until: str | None) -> bytes:
    head = repository.head(branch)
    old = repository.find(since) if since else repository.first(head)
    new = repository.find(until) if until else head
    patch = ("diff-tree", "--patch", "--binary", "--find-renames", old, new)
    return repository.git(*patch, most_bytes=_DIFF_BYTES, what="The patch")


@_healing
def bundle(repository: Repository) -> bytes:
    repository.heads()
    create = ("bundle", "create", "--quiet", "-", "HEAD", "--branches")
    return repository.git(*create, most_bytes=_BUNDLE_BYTES, what="The repository")


def _blob(repository: Repository, commit: str, path: str) -> str | None:
    if "\0" in path or len(path) > 4 * KIB or {"", ".", ".."} & set(path.split("/")):
        return None
    facts = readable(repository.git("ls-tree", commit, "--", path)).split()
    return facts[2] if facts and facts[1] == "blob" else None
