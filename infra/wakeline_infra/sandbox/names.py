"""Which names a repository and a branch may have. Both become paths and arguments of git."""

import re
from typing import Final

from wakeline_schemas.errors import Invalid

_REPOSITORY: Final = re.compile(r"\w{1,200}", re.ASCII)
_BRANCH: Final = re.compile(r"(?!HEAD\Z)\w[\w+=@.-]*(/\w[\w+=@.-]*)*", re.ASCII)
_NOT_IN_A_BRANCH: Final = re.compile(r"\.\.|\.lock(/|\Z)|\.\Z")


def check_repository(name: str) -> None:
    if not _REPOSITORY.fullmatch(name):
        raise Invalid("invalid_repository", "A repository's name is 1 to 200 letters, digits or _.")


def folder_of(branch: str) -> str:
    if len(branch) > 200 or not _BRANCH.fullmatch(branch) or _NOT_IN_A_BRANCH.search(branch):
        raise Invalid("invalid_branch", f"{branch[:200]!r} cannot be the name of a branch.")
    return branch.replace("/", "%")


def branch_of(folder: str) -> str:
    return folder.replace("%", "/")
