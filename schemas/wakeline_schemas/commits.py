"""A commit: the events that one write stores, and what gives each its place in history."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from wakeline_schemas.agents import Tie
from wakeline_schemas.events import Event
from wakeline_schemas.messages import InboxEvent
from wakeline_schemas.state import Control, InboxProgress
from wakeline_schemas.values import JsonObject, Usage

AnyEvent = Event | InboxEvent | Tie


class Unknown(Struct, frozen=True):
    """An event that a newer version wrote. It can be listed, but not folded."""

    fields: JsonObject


class Commit(Struct, frozen=True):
    at_ms: int
    parent: str | None  # the id of the event before its first
    events: list[AnyEvent]
    inbox: InboxProgress | None = None  # if it moved
    control: Control | None = None  # the state after its last event
    bill: dict[str, Usage] | None = None  # it takes over all that was unbilled


class Placed(NamedTuple):
    """An event, and where it stands."""

    seq: int
    id: str
    parent: str | None
    at_ms: int
    agent: str  # that wrote it
    event: AnyEvent


class Stretch(NamedTuple):
    """Events of one commit, from the one at `seq`. A long read cannot afford to place each."""

    seq: int
    at_ms: int
    events: list[AnyEvent]


def commit_token(run: str, number: int) -> str:
    return f"{run}.{number}"


def run_of(token: str) -> str:
    return token.partition(".")[0]


def event_id(token: str, index: int) -> str:
    """Known before the event is stored, which lets a partial carry it."""
    return f"{token}.{index}"


class StoredCommit(NamedTuple):
    seq: int
    token: str
    commit: Commit

    @property
    def last_seq(self) -> int:
        return self.seq + len(self.commit.events) - 1

    @property
    def last_id(self) -> str:
        return event_id(self.token, len(self.commit.events) - 1)

    def placed(self, agent: str = "") -> Iterator[Placed]:
        parent, at_ms = self.commit.parent, self.commit.at_ms
        for index, event in enumerate(self.commit.events):
            own = event_id(self.token, index)
            yield Placed(self.seq + index, own, parent, at_ms, agent, event)
            parent = own
