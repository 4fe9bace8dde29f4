"""Structs to Avro's single-object encoding, and back.

A value starts with the fingerprint of the schema that wrote it. It is read with that schema, and
the struct's defaults fill in the fields that were added since.
"""

import json
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from io import BytesIO
from typing import Any, Final, Generic, TypeVar

import fastavro
import msgspec
from fastavro.read import LOGICAL_READERS
from fastavro.schema import fingerprint, to_parsing_canonical_form
from fastavro.write import LOGICAL_WRITERS

from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.commits import AnyEvent, Commit, Unknown
from wakeline_schemas.errors import Damaged
from wakeline_schemas.frames import Activations, Live
from wakeline_schemas.requests import InboxRecord
from wakeline_schemas.setup import ClientTools, Setup
from wakeline_schemas.state import Control, InboxProgress
from wakeline_schemas.text import parse_json
from wakeline_schemas.usage import Charge
from wakeline_schemas.values import Usage

T = TypeVar("T", bound=msgspec.Struct)

MAGIC: Final = b"\xc3\x01"
HEADER_BYTES: Final = 10

# Avro has no type for a free-form object, so those travel as JSON text.
LOGICAL_WRITERS["string-json"] = lambda data, _schema: (
    msgspec.json.encode(data).decode() if isinstance(data, dict) else data
)
LOGICAL_READERS["string-json"] = lambda data, _writer, _reader: parse_json(data)
# Asked to name the branch of a union, fastavro would take half as long again over a commit.
LOGICAL_READERS["record-tagged"] = lambda data, writer, _reader: {
    "type": writer and writer["name"],
    **data,
}

_BRANCHES: Final = (
    ("parent", "string"),
    ("inbox", "InboxProgress"),
    ("control", "Control"),
    ("bill", "map"),
)


class UnknownSchema(Damaged):
    """A newer version wrote the value."""


def header_of(schema: Any) -> bytes:
    return MAGIC + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))


class Codec(Generic[T]):
    def __init__(self, name: str, struct: type[T]) -> None:
        self.name = name
        self.struct = struct

    def versions(self) -> list[Any]:
        """The committed schemas, oldest first."""
        folder = files(__package__) / "versions"
        found: list[Any] = []
        while (file := folder / f"{self.name}.{len(found) + 1}.avsc").is_file():
            found.append(json.loads(file.read_bytes()))
        return found

    @cached_property
    def _schemas(self) -> dict[bytes, Any]:
        return {header_of(each): self._parse(each) for each in self.versions()}

    @cached_property
    def newest(self) -> tuple[bytes, Any]:
        """The header and the parsed schema that this version writes with."""
        return list(self._schemas.items())[len(self.versions()) - 1]

    def learn(self, schema: Any) -> None:
        """Be able to read what a newer version writes with `schema`."""
        self._schemas[header_of(schema)] = self._parse(schema)

    def encode(self, value: T) -> bytes:
        header, schema = self.newest
        buffer = BytesIO()
        buffer.write(header)
        fastavro.schemaless_writer(buffer, schema, self._to_avro(value))
        return buffer.getvalue()

    def decode(self, data: bytes) -> T:
        return msgspec.convert(self.read(data), self.struct)

    def read(self, data: bytes) -> Any:
        """The value as plain dicts and lists, not yet checked against the struct."""
        buffer = BytesIO(data)
        header = buffer.read(HEADER_BYTES)
        if (schema := self._schemas.get(header)) is None:
            raise UnknownSchema(
                f"No {self.name} schema that this version knows has the fingerprint "
                f"{header[len(MAGIC) :].hex()}."
            )
        return fastavro.schemaless_reader(buffer, schema)

    def _to_avro(self, value: T) -> Any:
        return msgspec.to_builtins(value, builtin_types=(bytes,))

    def _parse(self, schema: Any) -> Any:
        # With no names left to look up, their table can go. fastavro copies it on every call.
        expanded: Any = fastavro.parse_schema(schema, expand=True)
        return expanded | {"__named_schemas": {}}


class CommitCodec(Codec[Commit]):
    """An event's type is its branch of the union, which spares each event a field."""

    def decode(self, data: bytes) -> Commit:
        fields = self.read(data)
        try:
            return msgspec.convert(fields, Commit)
        except msgspec.ValidationError:  # a type or a value that only a newer version knows
            events = [_or_unknown(each) for each in fields["events"]]
            inbox, control = msgspec.convert(fields["inbox"], InboxProgress | None), None
            with suppress(msgspec.ValidationError):  # a reader then folds from an earlier one
                control = msgspec.convert(fields["control"], Control | None)
            bill = msgspec.convert(fields["bill"], dict[str, Usage] | None)
            return Commit(fields["at_ms"], fields["parent"], events, inbox, control, bill)

    def _to_avro(self, value: Commit) -> Any:
        # Given a union's value without its branch, fastavro checks all of it before it writes it.
        datum = msgspec.to_builtins(value)
        events = datum["events"]
        for index, event in enumerate(events):
            if (name := event["type"]) == "ToolCall" and event["usage"] is not None:
                event["usage"] = "Usage", event["usage"]
            events[index] = name, event
        for field, branch in _BRANCHES:
            datum[field] = ("null", None) if datum[field] is None else (branch, datum[field])
        return datum

    def _parse(self, schema: Any) -> Any:
        parsed = super()._parse(schema)
        (events,) = (field["type"] for field in parsed["fields"] if field["name"] == "events")
        events["items"] = [each | {"logicalType": "tagged"} for each in events["items"]]
        return parsed


class LiveCodec(Codec[Live]):
    """Names each frame's branch, for the same reason."""

    def _to_avro(self, value: Live) -> Any:
        return {"items": [(each["type"], each) for each in super()._to_avro(value)["items"]]}


def _or_unknown(fields: Any) -> Any:
    try:
        return msgspec.convert(fields, AnyEvent)
    except msgspec.ValidationError:
        return Unknown(fields)


COMMIT: Final = CommitCodec("commit", Commit)
AGENT: Final = Codec("agent", AgentRecord)
SETUP: Final = Codec("setup", Setup)
TOOLS: Final = Codec("tools", ClientTools)
ACTIVATION: Final = Codec("activation", Activations)
LIVE: Final = LiveCodec("live", Live)
INBOX: Final = Codec("inbox", InboxRecord)

CHARGE: Final = Codec("charge", Charge)
CODECS: Final[tuple[Codec[Any], ...]] = (
    COMMIT,
    AGENT,
    SETUP,
    TOOLS,
    ACTIVATION,
    LIVE,
    INBOX,
    CHARGE,
)
