"""Reading, writing and editing one file, with answers that tell a model what to do next."""

import difflib
from pathlib import Path
from typing import Final

from wakeline_infra.sandbox.paths import resolve
from wakeline_infra.sandbox.port import EditFile, ReadFile, WriteFile
from wakeline_schemas.errors import Invalid, NotFound, TooLarge
from wakeline_schemas.limits import KIB, MIB

_TEXT_BYTES: Final = 8 * MIB
_RULES_BYTES: Final = MIB  # of `.gitignore` and its like, which git reads whole at every call
_LINES: Final = 2000
_LINE_CHARACTERS: Final = 2000
_SHOWN_CHARACTERS: Final = 48_000
_AROUND: Final = 3


def read(files: Path, action: ReadFile) -> str:
    if action.start_line < 1 or (action.lines is not None and action.lines < 1):
        raise Invalid("invalid_range", "start_line and lines must be 1 or more.")
    text = _text(resolve(files, action.path), action.path)
    if not (lines := _lines(text)):
        return f"{action.path} is empty."
    if action.start_line > len(lines):
        raise Invalid("invalid_range", f"{action.path} ends at line {len(lines)}.")
    shown = _numbered(lines, action.start_line, action.lines or _LINES)
    if (last := action.start_line + len(shown) - 1) < len(lines):
        shown.append(
            f"[Lines {action.start_line} to {last} of {len(lines)}. "
            f"To read on, set start_line to {last + 1}.]"
        )
    if _is_crlf(text):
        shown.append("[Lines end in CRLF. An edit keeps that: write plain line breaks.]")
    return "\n".join(shown)


def write(files: Path, action: WriteFile) -> str:
    file = resolve(files, action.path)
    if file.is_dir() or action.path.endswith("/"):
        raise Invalid("not_a_file", f"{action.path} is a folder. Name a file in it.")
    if blocking := next((each for each in file.parents if each.is_file()), None):
        raise Invalid("not_a_folder", f"{blocking.relative_to(files)} is a file, not a folder.")
    verb = "Replaced" if file.exists() else "Created"
    _save(files, file, action.content)
    return f"{verb} {action.path} ({counted(len(_lines(action.content)), 'line')})."


def edit(files: Path, action: EditFile) -> str:
    text = _text(file := resolve(files, action.path), action.path)
    old, new = action.old_text, action.new_text
    if _is_crlf(text) or (old not in text and "\r\n" in text):
        old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
    if not old:
        raise Invalid("invalid_edit", "old_text is empty. Give text that the file has.")
    if old == new:
        raise Invalid("invalid_edit", "old_text and new_text are the same.")
    if (first := text.find(old)) < 0:
        raise Invalid("invalid_edit", f"old_text is not in {action.path}. {_hint(text, old)}")
    line, count = text.count("\n", 0, first) + 1, text.count(old)
    if not action.replace_all and (second := text.find(old, first + 1)) >= 0:
        other = line + text.count("\n", first, second)
        raise Invalid(
            "invalid_edit",
            f"old_text is in {action.path} {max(count, 2)} times, first at lines {line} and "
            f"{other}. Add the text around it until it is unique, or set replace_all.",
        )
    _check_size(len(text) + count * (len(new) - len(old)), _TEXT_BYTES)
    _save(files, file, text := text.replace(old, new))
    start = max(1, line - _AROUND)
    shown = _numbered(_lines(text), start, min(line - start + new.count("\n") + 1 + _AROUND, 40))
    return "\n".join([f"Edited {action.path} in {counted(count, 'place')}:", *shown])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def shortened(line: str, characters: int) -> str:
    if len(line) <= characters:
        return line
    return f"{line[:characters]} [and {len(line) - characters} more characters]"


def _text(file: Path, path: str) -> str:
    if file.is_dir():
        raise Invalid("not_a_file", f"{path} is a folder. List it to see its files.")
    if not file.is_file():
        siblings = [each.name for each in file.parent.iterdir()] if file.parent.is_dir() else []
        near = difflib.get_close_matches(file.name, siblings[:1000], n=1)
        hint = f" Its folder has {near[0]!r}." if near else ""
        raise NotFound("file_not_found", f"{path} does not exist.{hint}")
    if (size := file.stat().st_size) > _TEXT_BYTES:
        reason = f"{path} has {size} bytes, over the limit of {_TEXT_BYTES // MIB} MiB."
        raise TooLarge("too_large", f"{reason} Use a command, such as head, grep or sed.")
    data = file.read_bytes()
    if b"\0" in data[: 8 * KIB]:
        raise Invalid("binary_file", f"{path} is a binary file of {size} bytes. Use a command.")
    # Bytes that are not UTF-8 go back into the file as they were.
    return data.decode(errors="surrogateescape")


def _save(files: Path, file: Path, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    _check_size(len(data), _RULES_BYTES if file.name.lower().startswith(".git") else _TEXT_BYTES)
    # One at a time, because `parents=True` would also bring back a sandbox that was deleted.
    for folder in reversed(file.relative_to(files).parents[:-1]):
        (files / folder).mkdir(exist_ok=True)
    file.write_bytes(data)


def _check_size(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise TooLarge("too_large", f"The file would be over the limit of {most_bytes // MIB} MiB.")


def _is_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _numbered(lines: list[str], start: int, count: int) -> list[str]:
    shown, room = [], _SHOWN_CHARACTERS
    for number, line in enumerate(lines[start - 1 : start - 1 + count], start):
        shown.append(f"{number:>6}\t" + shortened(line.removesuffix("\r"), _LINE_CHARACTERS))
        if (room := room - len(shown[-1])) < 0:
            break
    return shown


def _hint(text: str, old: str) -> str:
    rule = "It must match exactly, with its indentation and without line numbers."
    wanted = [line.strip() for line in old.split("\n") if line.strip()]
    for line in sorted(wanted, key=len, reverse=True)[:10]:
        if (at := text.find(line)) >= 0:
            start = max(1, text.count("\n", 0, at) + 1 - _AROUND)
            nearest = _numbered(_lines(text), start, 2 * _AROUND + 1)
            return "\n".join([f"{rule} A part of it is here:", *nearest])
    return f"{rule} Read the file again."
