"""From TOML's tables to the structs in `settings`.

msgspec judges each value, but the walk is ours: its errors hide the names of tables, and the text
of a variable can be read only once the key's type is known.
"""

import math
import re
import tomllib
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Literal, Union, get_args, get_origin

import msgspec

from wakeline_infra.config.mistake import Key, Mistake, nearest
from wakeline_schemas import limits
from wakeline_schemas.settings import Target, Url
from wakeline_schemas.settings.api import Origin
from wakeline_schemas.values import Id, ToolName

# What these accept, said better than their patterns say it.
_FORMS: Final[dict[Any, str]] = {
    Url: "a URL that starts with http:// or https://",
    Origin: "an origin with no path, such as https://app.example.com, or '*'",
    Target: "'module:attribute'",
    ToolName: "a name of 1 to 64 ASCII letters, digits, '_' and '-'",
    Id: f"a name of 1 to {limits.ID_CHARACTERS} ASCII letters, digits and '_.:@=+~-', "
    "starting with a letter, a digit or '_'",
}
_TOML_WORDS: Final = {
    "str": "a string",
    "int": "an integer",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


@dataclass(frozen=True)
class Untyped:
    """The text of an environment variable."""

    text: str


def read(value: Any, annotation: Any, key: Key) -> Any:
    if len(key) > limits.JSON_DEPTH:
        raise Mistake(key[:3], f"Nested more than {limits.JSON_DEPTH} levels deep.")
    annotation = _without_none(annotation)
    if isinstance(value, Untyped):
        value = _typed(value.text, annotation)
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return _read_section(_table(value, key), annotation, key)
    if get_origin(annotation) is dict:
        names, values = get_args(annotation)
        return {
            _read_value(name, names, (*key, name)): read(inner, values, (*key, name))
            for name, inner in _table(value, key).items()
        }
    if get_origin(annotation) is list and isinstance(value, list):
        [items] = get_args(annotation)
        if items in _FORMS:
            return [_read_value(item, items, (*key, str(n))) for n, item in enumerate(value)]
    if annotation is Any:
        return _read_json(value, key)
    return _read_value(value, annotation, key)


def _table(value: Any, key: Key) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Mistake(key, "Expected a table.")
    return value


def _read_section(table: dict[str, Any], section: type[msgspec.Struct], key: Key) -> Any:
    fields = {field.name: field for field in msgspec.structs.fields(section)}
    for name in table:
        if name not in fields:
            raise Mistake((*key, name), f"Unknown key. {nearest(name, fields)}")
    for name, field in fields.items():
        if field.required and name not in table:
            raise Mistake((*key, name), "This key is required.")
    return section(**{name: read(table[name], fields[name].type, (*key, name)) for name in table})


def _read_json(value: Any, key: Key) -> Any:
    if isinstance(value, dict):
        return read(value, dict[str, Any], key)
    if isinstance(value, list):
        return [read(inner, Any, (*key, str(index))) for index, inner in enumerate(value)]
    if not isinstance(value, str | int | float):
        raise Mistake(key, "JSON has no dates or times. Put it in quotes.")
    if isinstance(value, float) and not math.isfinite(value):
        raise Mistake(key, "JSON has no inf or nan.")
    return value


def _read_value(value: Any, annotation: Any, key: Key) -> Any:
    """The error repeats no free text, because a URL or an option may hold a password."""
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        if get_origin(annotation) is Literal:
            reason = f"Expected one of {', '.join(map(repr, get_args(annotation)))}"
        elif annotation in _FORMS:
            reason = f"Expected {_FORMS[annotation]}"
        else:
            reason = re.sub(r"`(\w+)`", lambda m: _TOML_WORDS.get(m[1], m[1]), str(error))
            reason = re.sub(r" - at `\$\[(\d+)\]`", r" at index \1", reason)
        raise Mistake(key, f"{reason}.") from None


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _without_none(annotation: Any) -> Any:
    """TOML has no null, so an optional key that is present has the other type."""
    members = [each for each in _members(annotation) if each is not NoneType]
    return members[0] if len(members) == 1 else annotation


def _typed(text: str, annotation: Any) -> Any:
    bare = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    if str in _members(bare) or get_origin(bare) is Literal:
        return text
    if get_origin(bare) is list and not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return tomllib.loads(f"value = {text.lower() if bare is bool else text}")["value"]
    except (ValueError, RecursionError):
        return text
