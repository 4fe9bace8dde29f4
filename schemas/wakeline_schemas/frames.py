"""What nodes tell each other. None of it is the truth: losing or repeating it changes timing."""

from typing import Literal

from msgspec import Struct


class Watch(Struct, frozen=True):
    """An API node has a listener. It wants everything, or only what ends or pauses a turn."""

    node: str
    wants: Literal["outcomes", "everything"]
    resend: bool = False  # the node lacks the start of the open partials
    mark: str = ""  # the last that it got, of a `Marked` or as a `Committed`'s token


class Activation(Struct, frozen=True):
    """Look at this agent's inbox (`wake`), or send its frames to a node (`watch`), or both."""

    tenant: str
    agent: str
    wake: bool = True
    watch: Watch | None = None


class Committed(Struct, frozen=True, tag=True):
    """A log entry was stored. A large one travels with no payload, and is read from the store."""

    tenant: str
    agent: str
    seq: int
    size: int
    token: str
    payload: bytes | None


class Delta(Struct, frozen=True):
    """More of the block that will be stored as the event `id`. At `offset` 0 it opens the block."""

    id: str
    kind: Literal["Thinking", "Content", "ToolCall"]
    call: str
    name: str
    offset: int
    text: str


class Streamed(Struct, frozen=True, tag=True):
    """Output for the iteration that started at `iteration`. The next commit ends all of it."""

    tenant: str
    agent: str
    iteration: int
    delta: Delta


class Marked(Struct, frozen=True, tag=True):
    """The log may have grown. A node that has not had this `mark` reads the store."""

    tenant: str
    agent: str
    mark: str


Frame = Committed | Streamed | Marked


class Activations(Struct, frozen=True):
    """A record of the activation topic."""

    items: list[Activation]


class Live(Struct, frozen=True):
    """A record of the live topic."""

    items: list[Frame]
