"""Answers as the server's own structs, also when a newer server has added to them.

Those structs are strict where they are also input, and list the words that a field may hold. So
what does not fit them is read again, leniently: an unknown field is dropped, a new word such as a
status is kept, and a list leaves out an item of an unknown kind.
"""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, Final, TypeVar

import msgspec
from msgspec import inspect

from wakeline_schemas.errors import Misconfigured

T = TypeVar("T")

_shape_of: Final[Callable[[Any], inspect.Type]] = cache(inspect.type_info)


class _UnknownKind(Exception):
    pass


def read(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        try:
            lenient: T = _read(value, _shape_of(kind))
        except (TypeError, msgspec.ValidationError, _UnknownKind):
            raise Misconfigured(f"The service did not answer as Wakeline does: {error}.") from None
        return lenient


def _read(value: Any, shape: inspect.Type) -> Any:
    match shape, value:
        case inspect.Metadata(type=inner), _:
            return _read(value, inner)
        case inspect.StructType() as struct, dict():
            known = [field for field in struct.fields if field.encode_name in value]
            return struct.cls(**{f.name: _read(value[f.encode_name], f.type) for f in known})
        case inspect.ListType(item_type=inner), list():
            return [item for each in value for item in _if_known(each, inner)]
        case inspect.UnionType(types=members), _ if value is not None:
            for member in members:
                if _fits(value, member):
                    return _read(value, member)
            if isinstance(value, dict):
                raise _UnknownKind
        case inspect.DateTimeType(), _:
            return msgspec.convert(value, datetime)
        case inspect.StructType() | inspect.ListType(), _:
            raise TypeError
    return value


def _if_known(value: Any, shape: inspect.Type) -> list[Any]:
    try:
        return [_read(value, shape)]
    except _UnknownKind:
        return []


def _fits(value: Any, member: inspect.Type) -> bool:
    match member:
        case inspect.Metadata(type=inner):
            return _fits(value, inner)
        case inspect.StructType(tag_field=field, tag=tag):
            return isinstance(value, dict) and (field is None or value.get(field) == tag)
        case inspect.ListType():
            return isinstance(value, list)
        case inspect.DictType():
            return isinstance(value, dict)
    return isinstance(member, inspect.DateTimeType)
