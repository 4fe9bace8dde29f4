"""Which events a prompt is made from, chosen while walking backwards from its position."""

from wakeline_schemas.commits import AnyEvent, Stretch
from wakeline_schemas.events import PromptCompactionEnd
from wakeline_schemas.projections.conversation import Conversation


class Line:
    """Give it the events that no revert hides, newest first, until it is `complete`."""

    def __init__(self) -> None:
        self._events: list[AnyEvent] = []
        self._start: int | None = None  # of the newest compaction that was adopted
        self.complete = False

    def take(self, stretch: Stretch) -> None:
        seq = stretch.seq + len(stretch.events)
        for event in reversed(stretch.events):
            if type(event) is PromptCompactionEnd and self._start is None:
                self._start = event.start
            self._events.append(event)
            if (seq := seq - 1) == self._start:
                self.complete = True
                return

    def conversation(self) -> Conversation:
        conversation = Conversation()
        for event in reversed(self._events):
            conversation.apply(event)
        return conversation
