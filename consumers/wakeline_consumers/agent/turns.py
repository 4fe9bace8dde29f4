"""Boundaries: where messages come in, and turns begin and end."""

import asyncio
from contextlib import suppress
from typing import Final

from wakeline_consumers.agent.attention import Interrupted
from wakeline_consumers.agent.compaction import Compaction
from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.decisions import budgets
from wakeline_consumers.agent.decisions import turns as decide
from wakeline_consumers.agent.openings import choose_opening, is_outranked
from wakeline_consumers.agent.output import problem_with_output
from wakeline_consumers.chats.briefing import brief
from wakeline_consumers.chats.building import take_stock
from wakeline_consumers.tools.interface import ToolsUnavailable
from wakeline_infra import metrics
from wakeline_infra.control.timing import next_time
from wakeline_schemas import events as ev
from wakeline_schemas import limits
from wakeline_schemas.entries import Assistant
from wakeline_schemas.messages import MessageReceived, characters_of
from wakeline_schemas.projections.admission import admission
from wakeline_schemas.state import Turn
from wakeline_schemas.values import Failure, Mode

_GATHER_S: Final = 0.1
_GATHER_ROUNDS: Final = 10


class Turns:
    def __init__(self, context: Context, compaction: Compaction) -> None:
        self._context = context
        self._compaction = compaction
        self._control = context.control
        self._inbox = context.inbox
        self._journal = context.journal

    async def cross(self) -> Turn | None:
        """Pass a boundary. Returns the turn that needs the model, if one does."""
        control, inbox = self._control, self._inbox
        await self._compaction.take_news()
        if control.schedules:
            self._fire_schedules()
        if (turn := control.turn) is None:
            if (mode := self._next_mode()) is None:
                return None
            await self._gather_notices(mode)
            if inbox.holds("control") or inbox.sealed:
                return None
            turn = await self._begin(mode)
        if (failure := decide.fatal(turn)) is not None:
            await self.end(failure)
            return None
        # A turn that has used up its iterations takes no more work, and gives way to a user.
        limit = budgets.iteration_limit(turn, self._context.budget)
        if limit is not None and control.owes_reply and inbox.interjected:
            await self.end(limit)
            return None
        if inbox.holds("interject") and (limit is None or control.owes_reply):
            self._compaction.make_room()
            while await self._admit_interjections():
                await self._journal.commit()
        # The model would only ask again, and be cancelled again, by a message that it cannot see.
        if turn.superseded and inbox.interjected and not inbox.interrupts():
            await self.end(decide.SUPERSEDED)
            return None
        return turn if control.owes_reply else await self._conclude(turn)

    def has_more(self) -> bool:
        """Whether `cross` has anything to do, for an agent with no turn."""
        return self._next_mode() is not None or self._inbox.holds("control") or self._inbox.sealed

    async def end(self, error: Failure | None) -> None:
        context = self._context
        parent = None if context.record.summarizes else context.record.parent
        held, report, context.asked_ms = "", None, None
        if context.record.has_own_branch:
            try:
                report = await take_stock(context, builds=decide.status_of(error) != "cancelled")
            except Interrupted:  # what came in during the build ends the turn instead
                return
        if error is None and decide.answers_without_a_reply(self._control):
            entries = reversed((await self._journal.conversation()).entries)
            held = next((each.text for each in entries if isinstance(each, Assistant)), "")
        self._journal.append(*(events := decide.ending(self._control, parent, error, held, report)))
        await self._journal.commit()
        if (
            events
            and isinstance(done := events[-1], ev.AgentDone)
            and not context.record.summarizes
        ):
            metrics.TURNS.labels(context.record.type, done.status).inc()

    async def stop(self, position: int, by: str | None, is_held: bool) -> None:
        """Cancel the turn, and with it every message that was sent before the stop."""
        control, inbox = self._control, self._inbox
        while mode := inbox.oldest_mode(before=position):
            if len(control.message_ids) >= limits.TURN_MESSAGES or self._journal.is_full():
                await self.end(decide.STOPPED)
            await self._admit(mode)
            if control.turn is None:
                self._journal.append(
                    ev.AgentStart(control.opening, control.revision, control.deployed_ms)
                )
        if is_held:  # it is taken last, so that a crash on the way leaves it to be obeyed again
            inbox.take("control")
        self._journal.append(ev.AgentStopped(position, by, control.compaction))
        await self.end(decide.STOPPED)

    def _next_mode(self) -> Mode | None:
        stopped_at = self._control.stopped_at
        if self._context.seat.leaving or (stopped_at or -1) >= self._inbox.last_stop_ender:
            return None
        # Notices that waited for a user must not get a turn of their own, ahead of what it wrote.
        if stopped_at is not None and not self._inbox.interjected:
            return self._inbox.last_stop_ender_mode
        return self._inbox.oldest_mode()

    async def _gather_notices(self, mode: Mode) -> None:
        """Children that were started together end together. A short wait makes that one turn."""
        inbox = self._inbox
        if len(self._control.ledger.awaited) < 2:
            return
        for _ in range(_GATHER_ROUNDS):
            message, read_to = (await inbox.peek(mode))[1], inbox.read_to
            if inbox.interjected or not isinstance(message, MessageReceived) or not message.hops:
                return
            await asyncio.sleep(_GATHER_S)
            await inbox.read()
            if inbox.read_to == read_to:
                return

    async def _begin(self, mode: Mode) -> Turn:
        context, control = self._context, self._control
        self._compaction.make_room()
        await self._admit(mode)
        await self._admit_interjections()
        opening, revision, deployed_ms = control.opening, control.revision, control.deployed_ms
        if context.has_type and (model := context.model) is not None:
            if not (keep := is_outranked(context)):
                revision = context.catalog.revisions[context.record.type]
                deployed_ms = max(deployed_ms, context.catalog.started_ms)
            # The request tries these again, and backs off.
            if context.record.workplace is not None:
                with suppress(ToolsUnavailable, Interrupted):
                    await brief(context)
            with suppress(ToolsUnavailable):
                opening = await choose_opening(context, model, keep)
        if opening != control.opening and control.opening.setup and not control.patched:
            self._journal.append(ev.ConfigChanged(opening))
        self._journal.append(ev.AgentStart(opening, revision, deployed_ms))
        assert control.turn is not None
        return control.turn

    async def _admit_interjections(self) -> bool:
        """True if it stopped because the commit is full."""
        control, inbox = self._control, self._inbox
        while inbox.holds("interject") and len(control.message_ids) < limits.TURN_MESSAGES:
            # A stop or a revert that was read during a wait must not undo what was sent after it.
            if inbox.interrupts():
                break
            if self._journal.is_full():
                return True
            _, message = await inbox.peek("interject")
            assert isinstance(message, MessageReceived)
            # A turn has one answer, so a message that wants another shape waits for its own.
            if message.output_schema not in (None, control.output_schema):
                break
            await self._admit("interject")
        return False

    async def _admit(self, mode: Mode) -> None:
        context, control = self._context, self._control
        position, message = await self._inbox.peek(mode)
        assert isinstance(message, MessageReceived)
        shown = self._shows(message)
        first = shown and control.output_schema is None and not context.record.summarizes
        sent_ms = self._inbox.take(mode)
        if control.turn is None and message.sender is None and mode == "interject":
            context.asked_ms = context.asked_ms or sent_ms
        self._journal.append(
            admission(position, message, context.type.output_schema if first else None, shown)
        )
        self._journal.is_full(characters_of(message))

    def _shows(self, message: MessageReceived) -> bool:
        context = self._context
        if message.sender is None or context.record.summarizes:
            return True
        # The model no longer knows of a child whose spawn was reverted.
        awaited = self._control.ledger.awaited.get(message.sender)
        if awaited is not None and awaited.reverted and message.kind in ("progress", "final"):
            return False
        return context.preset.shows(message.kind)

    async def _conclude(self, turn: Turn) -> Turn | None:
        """The model has answered all that it was shown."""
        failure = decide.unfinished(turn)
        if self._context.record.summarizes and turn.finish != "refusal":  # a cut summary will do
            digest = (await self._journal.conversation()).digest
            if digest is not None and not digest.finished:
                return turn
            await self.end(None)
            return None
        schema = self._control.output_schema
        if failure or schema is None or not (problem := problem_with_output(schema, turn.text)):
            await self.end(failure)
            return None
        if turn.repairs >= limits.OUTPUT_REPAIRS:
            await self.end(Failure("invalid_output", problem))
            return None
        self._journal.append(ev.OutputRejected(problem))
        return turn

    def _fire_schedules(self) -> None:
        if not decide.fires_schedules(self._control):
            return
        now_ms = self._context.now_ms()
        for name, schedule in list(self._control.schedules.items()):
            if schedule.due_ms <= now_ms:
                next_ms = next_time(schedule.timing, schedule.due_ms, now_ms)
                self._journal.append(ev.ScheduleFired(name, schedule.seq, next_ms))
