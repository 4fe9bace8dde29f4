"""A model's path, resolved as a command would see it, and never to a place outside the project."""

from pathlib import Path
from typing import Final

from wakeline_schemas.errors import Invalid

PROJECT: Final = "/project"  # where a command finds the files
PATH_BYTES: Final = 1024

_LINKS: Final = 40


def resolve(files: Path, path: str) -> Path:
    """The result has no link in it. It stays so, because no command runs meanwhile."""
    if "\0" in path or len(path.encode()) > PATH_BYTES:
        raise Invalid("invalid_path", f"A path has at most {PATH_BYTES} bytes, and no NUL.")
    outside = Invalid(
        "invalid_path", f"{path} leads outside the project. Give a path relative to its root."
    )
    here, ahead, links = files, [path], 0
    while ahead:
        part = ahead.pop()
        if part.startswith("/"):
            if not f"{part}/".startswith(f"{PROJECT}/"):
                raise outside
            here = files
            ahead.append(part.removeprefix(PROJECT).lstrip("/"))
        elif "/" in part:
            ahead += reversed(part.split("/"))
        elif part == "..":
            if here == files:
                raise outside
            here = here.parent
        elif part.lower() == ".git":
            reason = "A project has no .git folder. Every change is committed for you."
            raise Invalid("invalid_path", reason)
        elif (here / part).is_symlink():
            if (links := links + 1) > _LINKS:
                raise Invalid("invalid_path", f"{path} is a loop of symbolic links.")
            ahead.append(str((here / part).readlink()))
        else:
            here /= part
    return here
