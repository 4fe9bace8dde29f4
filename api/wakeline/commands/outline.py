"""What must be known of a whole history before its first line is drawn."""

from bisect import bisect_right
from collections.abc import Iterable

from wakeline_schemas.values import JsonObject


class Outline:
    def __init__(self, events: Iterable[JsonObject]) -> None:
        self.tip = 0
        self.inherited_to = 0
        self.open_side: int | None = None  # of a compaction that began before the first event
        reverts: list[tuple[int, int]] = []
        seen_compaction = False
        for event in events:
            self.tip, kind = event["seq"], event["type"]
            if kind == "Revert":
                reverts.append((event["to"], self.tip))
            elif kind == "ThreadForkConfig":
                self.inherited_to = event["source_seq"]
            elif kind.startswith("PromptCompaction") and not seen_compaction:
                self.open_side, seen_compaction = event.get("start"), True
        self._edges = _edges_of(reverts, self.tip)

    def is_reverted(self, seq: int) -> bool:
        return bisect_right(self._edges, seq) % 2 == 1


def _edges_of(reverts: list[tuple[int, int]], tip: int) -> list[int]:
    """Where each hidden stretch starts and ends. A revert that is itself hidden hides nothing."""
    edges, reached = [], tip
    for to, seq in reversed(reverts):
        if seq <= reached:
            edges += [seq, to + 1]
            reached = to
    return edges[::-1]
