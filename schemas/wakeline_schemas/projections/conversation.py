"""The conversation that a line of history amounts to. It is valid for a provider at each boundary.

It is folded forward. A `Revert` cannot be: whoever meets one starts again, and `Line` picks the
events to start from.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from wakeline_schemas import events as ev
from wakeline_schemas.commits import AnyEvent, Unknown
from wakeline_schemas.entries import Assistant, Entry, ToolResults, User
from wakeline_schemas.errors import Damaged
from wakeline_schemas.projections import wording
from wakeline_schemas.projections.digest import Digest
from wakeline_schemas.values import TOO_LONG, FilePart, Opening, files_of


class Conversation:
    def __init__(self) -> None:
        self.opening = Opening()
        # It only grows. When anything else changes it is a new list, and prompts start again.
        self.entries: list[Entry] = []
        self.call_ids: set[str] = set()
        self.files: list[FilePart] = []
        self.summary_bytes = 0
        self.digest: Digest | None = None  # a summarizer's
        self._blocks: list[ev.Block] = []
        self._results: dict[str, ev.ToolExecutionEnd] = {}
        self._covered = 0  # the entries before the last PromptCompactionStart

    def apply(self, event: AnyEvent | Unknown) -> None:
        if type(event) is ev.Thinking or type(event) is ev.Content:
            self._blocks.append(event)
        elif type(event) is ev.ToolCall:
            self._blocks.append(event)
            self.call_ids.add(event.call)
        elif type(event) is ev.ToolExecutionEnd:
            self._results[event.call] = event
        elif type(event) is ev.IterationEnd:
            self._close_iteration(event)
        elif type(event) in _RARE:
            self._apply_rare(event)

    def unseen_and_covered(self) -> list[User]:
        """The messages that a pending summary would replace before the model has replied."""
        unseen: list[User] = []
        for index in reversed(range(1 if self.summary_bytes else 0, len(self.entries))):
            if isinstance(entry := self.entries[index], Assistant):
                break
            if isinstance(entry, User) and index < self._covered:
                unseen.append(entry)
        return unseen[::-1]

    def _apply_rare(self, event: AnyEvent | Unknown) -> None:
        match event:
            case ev.AgentStart(opening=opening) | ev.ConfigChanged(opening=Opening() as opening):
                if opening != self.opening:
                    self.opening = opening
                    self._covered = len(_unsigned(self.entries[: self._covered]))
                    self._restart(_unsigned(self.entries))
            case ev.ModelCallFailed() if self.digest and event.error.code == TOO_LONG:
                self.digest.was_too_long()
                self._restart([self.digest.request()])
            case ev.UserMessage() | ev.ExternalAgentNotification(shown=True) if not self.digest:
                self.entries.append(wording.message(event))
                self.files += files_of(event.content)
            case ev.OutputRejected():
                self.entries.append(wording.repair(event.problem))
            case ev.PromptCompactionStart():
                self._covered = len(self.entries)
                if self.opening.setup is None:  # the line starts here
                    self.opening = event.opening
            case ev.PromptCompactionEnd():
                summary = wording.summary(event.summary)
                self._restart([summary, *_unsigned(self.entries[self._covered :])])
                self.summary_bytes = len(summary.text.encode())
            case ev.ThreadForkConfig():
                self._inherit(event)
            case Unknown():
                raise Damaged(f"{event.fields.get('type')} is from a newer version of Wakeline.")

    def _close_iteration(self, end: ev.IterationEnd) -> None:
        reply, results = Assistant(self._blocks), self._results
        self._blocks, self._results = [], {}
        if self.digest is not None:
            if end.finish != "interrupted" and not results:
                self.digest.answered(reply.text)
                self._restart([self.digest.request()])
        elif reply.blocks:
            self.entries.append(reply)
            if results:
                if any(each.call not in results for each in reply.calls):
                    raise Damaged("An iteration ends while a call has no result.")
                # In the order of the calls, not of the results, which depends on timing.
                self.entries.append(ToolResults([results[each.call] for each in reply.calls]))

    def _inherit(self, fork: ev.ThreadForkConfig) -> None:
        if fork.piece_bytes is not None:
            self.digest = Digest(wording.as_text(self.entries), fork.piece_bytes)
            return self._restart([self.digest.request()])
        if (shown := _without_hidden(self.entries, fork.notices)) != self.entries:
            self._restart(_unsigned(shown))
        if fork.inherited == "quoted" and self.entries:
            self._restart([wording.quotation(self.entries)])
            self.summary_bytes = 0
        if fork.frame:
            self.entries.append(User(fork.frame))
        return None

    def _restart(self, entries: list[Entry]) -> None:
        self.entries = entries
        replies = [entry for entry in entries if isinstance(entry, Assistant)]
        self.call_ids = {call.call for reply in replies for call in reply.calls}
        parts = [entry.parts for entry in entries if isinstance(entry, User) and entry.parts]
        self.files = [file for each in parts for file in files_of(each)]


_RARE = frozenset(
    {
        ev.AgentStart,
        ev.ConfigChanged,
        ev.UserMessage,
        ev.ExternalAgentNotification,
        ev.ModelCallFailed,
        ev.OutputRejected,
        ev.PromptCompactionStart,
        ev.PromptCompactionEnd,
        ev.ThreadForkConfig,
        Unknown,
    }
)


def _unsigned(entries: Sequence[Entry]) -> list[Entry]:
    """A provider signs a block with all that precedes it, and refuses it after any other start."""
    kept: list[Entry] = []
    for entry in entries:
        if not isinstance(entry, Assistant):
            kept.append(entry)
        elif blocks := [each for each in entry.blocks if not isinstance(each, ev.Thinking)]:
            kept.append(Assistant([replace(each, opaque=None) for each in blocks]))
    return kept


def _without_hidden(entries: Sequence[Entry], shown: Sequence[str]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if isinstance(entry, User) and entry.notice not in (None, "request", *shown):
            continue
        # A reply must have something to reply to.
        if isinstance(entry, Assistant) and (not kept or isinstance(kept[-1], Assistant)):
            kept.append(wording.HIDDEN_NOTICE)
        kept.append(entry)
    return kept
