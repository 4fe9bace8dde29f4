"""What the judge is given: what was seen from outside, and what is stored."""

from dataclasses import dataclass, field

from tests.rig.api import Json


@dataclass
class Sent:
    """A message that was acknowledged. An agent's are sent one after another."""

    id: str
    content: str
    mode: str
    channel: str  # http or kafka
    result: Json | None = None  # as a client was told it


@dataclass
class Seen:
    """What a client did to an agent of its own, and what it was shown."""

    id: str
    source: str | None = None  # of a fork
    sent: list[Sent] = field(default_factory=list)
    streamed: list[Json] = field(default_factory=list)
    stopped: bool = False
    erased: bool = False


@dataclass
class Ran:
    """A request that a tool got."""

    agent: str
    name: str
    ticket: str
    key: str


@dataclass
class Stored:
    agent: Json
    events: list[Json]  # inherited ones too
    inbox: list[Json]

    def own(self, *types: str) -> list[Json]:
        id = self.agent["id"]
        return [each for each in self.events if each["agent"] == id and each["type"] in types]


@dataclass
class Evidence:
    seen: dict[str, Seen] = field(default_factory=dict)
    approved: set[str] = field(default_factory=set)  # tickets
    ran: list[Ran] = field(default_factory=list)
    stored: dict[str, Stored] = field(default_factory=dict)  # every agent that is listed
    readable: set[str] = field(default_factory=set)  # those that should be gone, and are not
    results: list[Json] | None = None  # None where there are no topics
    dead_letters: list[str] = field(default_factory=list)  # their keys
