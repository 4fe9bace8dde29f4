"""What is billed from. It holds no text and no metadata, so it outlives an erasure."""

from msgspec import Struct

from wakeline_schemas.values import Usage


class Charge(Struct, frozen=True):
    """What one agent spent on one model, in a turn or a stretch of one."""

    agent: str
    type: str
    owner: str | None
    model: str
    usage: Usage
