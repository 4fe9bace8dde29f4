"""Tests the guarantees on an agent's stored logs.

It relies on nothing that the writer kept but the commits themselves. The grammar is the one in
`control`; what is added here spans commits, or both logs.
"""

from collections.abc import Callable

from wakeline_schemas import events as ev
from wakeline_schemas.commits import Placed, StoredCommit, run_of
from wakeline_schemas.errors import Damaged
from wakeline_schemas.messages import InboxEvent, MessageReceived, lane_of
from wakeline_schemas.projections import control
from wakeline_schemas.projections.admission import is_admission_of
from wakeline_schemas.projections.conversation import Conversation
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.state import Control


class Chain:
    """No gaps, one parent each, and no id twice."""

    def __init__(
        self, head: str, report: Callable[[str], None], base: Placed | None = None
    ) -> None:
        self._head = head
        self._report = report
        self._seq = 0 if base is None else base.seq
        self._id = None if base is None else base.id
        self._tokens: set[str] = set()

    def add(self, stored: StoredCommit) -> None:
        where = f"{self._head} {stored.seq}"
        if stored.seq != self._seq + 1:
            self._report(f"{where}: follows {self._seq}")
        elif stored.commit.parent != self._id:
            self._report(f"{where}: its parent is {stored.commit.parent}, not {self._id}")
        if stored.token in self._tokens:
            self._report(f"{where}: repeats the commit {stored.token}")
        self._tokens.add(stored.token)
        self._seq, self._id = stored.last_seq, stored.last_id


class Checker:
    """Give it the trajectory, then the inbox, which a running agent's trajectory never passes."""

    def __init__(self, fork_point: Placed | None, inherited: Conversation) -> None:
        self.violations: list[str] = []
        self.conversation = inherited
        self._main = Chain("main", self.violations.append, fork_point)
        self._inbox = Chain("inbox", self.violations.append)
        self._control = Control()
        self._runs: dict[str, None] = {}
        self._admitted: dict[int, ev.Admitted] = {}
        self._last_admitted: dict[str, int] = {}
        self._message_ids: set[str] = set()

    def begin_commit(self, stored: StoredCommit) -> None:
        self._main.add(stored)
        run = run_of(stored.token)
        if run in self._runs and run != next(reversed(self._runs)):
            self.violations.append(f"main {stored.seq}: the run {run} commits after a newer one")
        self._runs[run] = None

    def add_event(self, placed: Placed) -> None:
        """Raises `Damaged` where the grammar breaks, since nothing after that can be judged."""
        event = placed.event
        asked = self._control.ledger.askers.get(event.to, 0) if type(event) is ev.MessageSent else 0
        if isinstance(event, ev.ToolCall) and event.call in self.conversation.call_ids:
            self.violations.append(f"main {placed.seq}: repeats the call id {event.call}")
        try:
            control.apply(self._control, event, placed.at_ms)
        except Damaged as error:
            raise Damaged(f"main {placed.seq}: {error}") from None
        self.conversation.apply(event)
        if isinstance(event, ev.Admitted):
            if event.position <= self._last_admitted.get(event.mode, 0):
                self.violations.append(f"main {placed.seq}: admits out of order, or twice")
            self._admitted[event.position], self._last_admitted[event.mode] = event, event.position
        elif isinstance(event, ev.MessageSent) and event.answers != asked and event.kind == "final":
            self.violations.append(
                f"main {placed.seq}: answers {event.answers} of {asked} requests"
            )

    def check_prompt(self, seq: int, event: ev.IterationStart, prompt: Prompt) -> None:
        if prompt.hash() != event.prompt:
            self.violations.append(f"main {seq}: the replayed prompt has another hash")

    def end_commit(self, stored: StoredCommit) -> None:
        state = self._control
        if stored.commit.bill not in (None, state.unbilled):
            self.violations.append(f"main {stored.seq}: its bill is not what was spent")
        control.close_commit(state, stored.commit)
        if state.unbilled and state.turn is None:
            self.violations.append(f"main {stored.seq}: rests, and has not billed all it spent")
        if not state.message_ids and state.ledger.askers and not state.ledger.awaited:
            self.violations.append(f"main {stored.seq}: rests, and owes a final notice")
        if stored.commit.control not in (None, state):
            self.violations.append(f"main {stored.seq}: its state is not what the events fold to")

    def add_inbox_commit(self, stored: StoredCommit) -> None:
        self._inbox.add(stored)
        for placed in stored.placed():
            if problem := self._problem_with(placed):
                self.violations.append(f"inbox {placed.seq}: {problem}")

    def _problem_with(self, placed: Placed) -> str | None:
        message, state = placed.event, self._control
        if not isinstance(message, InboxEvent):
            return "is not a message"
        admitted = self._admitted.pop(placed.seq, None)
        if message.message_id in self._message_ids:
            return f"repeats the message id {message.message_id}"
        self._message_ids.add(message.message_id)
        if admitted is not None:
            same = isinstance(message, MessageReceived) and is_admission_of(admitted, message)
            return None if same else "differs from the message that was admitted"
        passed = placed.seq <= max(state.inbox.cursor, state.inbox.taken.get(lane_of(message), 0))
        lost = passed and isinstance(message, MessageReceived)
        return "was passed over, and never admitted" if lost else None

    def end(self) -> None:
        for position in self._admitted:
            self.violations.append(f"inbox {position}: was admitted, but is not in the inbox")
