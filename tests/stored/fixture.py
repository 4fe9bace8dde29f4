"""A fixture: one store's data, and what the version that wrote it said about it.

It is one file of JSON, compressed with xz. Fields may be added, but only with a default.
"""

import lzma
from pathlib import Path
from typing import Any

import msgspec

FOLDER = Path(__file__).with_name("fixtures")


class Fixture(msgspec.Struct):
    kind: str  # embedded or cluster
    config: dict[str, Any]  # with no address
    statements: list[str]  # SQL or CQL that makes the tables and their rows
    event_types: list[str]  # those in its logs
    answers: dict[str, Any]  # by path and query
    key: str  # it opens nothing but this data
    files: dict[str, bytes | None]  # of the git repositories; None is a folder

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1)

    def save(self, path: Path) -> None:
        path.write_bytes(lzma.compress(self.encode(), preset=9 | lzma.PRESET_EXTREME))


def load(path: Path) -> Fixture:
    return msgspec.json.decode(lzma.decompress(path.read_bytes()), type=Fixture)


def path_of(version: str, kind: str) -> Path:
    return FOLDER / f"{version}-{kind}.json.xz"


def committed() -> list[Path]:
    return sorted(FOLDER.glob("*.json.xz"))
