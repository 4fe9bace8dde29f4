r"""A history as rows of a graph. Its lanes are the line, the turn, the iteration and a side head.

o/        6 AgentDone               inherited
+-->        where the fork leaves its source
*         7 ThreadForkConfig
x         8 UserMessage             reverted
*-----.  15 PromptCompactionStart
|     *  16 ThreadForkConfig        the summarizer's own events
*<----'  16 PromptCompactionEnd
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

from wakeline.commands.outline import Outline
from wakeline_schemas.values import JsonObject

# How a bracket is drawn, and how the events after it are.
_BRACKETS: Final = {
    "AgentStart": ("*\\", "| *"),
    "IterationStart": ("| *\\", "| | *"),
    "IterationEnd": ("| */", "| *"),
    "AgentDone": ("*/", "*"),
    "ThreadForkConfig": ("*", "*"),  # a fork from mid-turn leaves that turn behind
    "Revert": ("*", "*"),
}
_OF_AN_ITERATION: Final = ("Thinking", "Content", "Tool", "ModelCallFailed", "RunTakenOver")
_SIDE_COLUMN: Final = 6
WIDTH: Final = _SIDE_COLUMN + 1


class Row(NamedTuple):
    lanes: str
    event: JsonObject | None  # None: `label` is all that the row says
    label: str = ""
    reverted: bool = False


def rows_of(
    events: Iterable[JsonObject],
    outline: Outline,
    head: str,
    side_of: Callable[[JsonObject], list[JsonObject]],
) -> Iterator[Row]:
    """`side_of` gives the events of the summarizer that a `PromptCompactionStart` forked."""
    following, side = None, outline.open_side
    for event in events:
        kind, seq = event["type"], event["seq"]
        if following is None:  # `--after` may start anywhere
            following = "| | *" if kind.startswith(_OF_AN_ITERATION) else "*"
        lanes, following = _BRACKETS.get(kind, (following, following))
        if kind == "ThreadForkConfig":
            side = None
            yield Row("+-->", None, f"{event['source']} goes its own way")
        branches = kind == "PromptCompactionStart" and side_head(event) != head
        if branches:
            lanes, side = lanes.ljust(_SIDE_COLUMN, "-") + ".", seq
        elif side is not None:
            lanes, side = _beside(lanes, event, side)
        reverted = outline.is_reverted(seq) and kind != "ThreadForkConfig"  # its framing stays
        node = "x" if reverted else "o" if seq <= outline.inherited_to else "*"
        yield Row(lanes.replace("*", node), event, head if seq == outline.tip else "", reverted)
        if branches:
            passing = following.replace("*", "|").ljust(_SIDE_COLUMN)
            for each in (found := side_of(event)):
                label = side_head(event) if each is found[-1] else ""
                yield Row(passing + node, each, label, reverted)


def side_head(start: JsonObject) -> str:
    return f"compaction-{start['seq']}"


def _beside(lanes: str, event: JsonObject, side: int) -> tuple[str, int | None]:
    """With the lane of the summarizer that began at `side`, and `side` again if it stays open."""
    if side not in (event.get("start"), event.get("compaction")):
        return lanes.ljust(_SIDE_COLUMN) + "|", side
    if event["type"] == "PromptCompactionEnd":
        return f"{lanes}<".ljust(_SIDE_COLUMN, "-") + "'", None
    return lanes.ljust(_SIDE_COLUMN) + "!", None
