"""What acts on arrival, wherever the agent is: stops, approvals, results, changes and credits."""

from wakeline_consumers.agent.calls import Calls
from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.decisions import budgets
from wakeline_consumers.agent.decisions import calls as call_decisions
from wakeline_consumers.agent.decisions.turns import REVERTED
from wakeline_consumers.agent.turns import Turns
from wakeline_consumers.chats.building import restore_files
from wakeline_infra.trajectory.log import Fenced
from wakeline_schemas import events as ev
from wakeline_schemas import messages as msg
from wakeline_schemas.projections.control import open_calls


class Controls:
    def __init__(self, context: Context, calls: Calls, turns: Turns) -> None:
        self._context = context
        self._calls = calls
        self._turns = turns
        self._control = context.control
        self._journal = context.journal

    async def obey(self) -> None:
        inbox, journal = self._context.inbox, self._journal
        while inbox.holds("control"):
            position, event = await inbox.peek("control")
            if isinstance(event, msg.StopReceived):
                await self._calls.cancel()
                await self._turns.stop(position, event.by, is_held=True)
            elif isinstance(event, msg.RevertReceived):
                await self._revert(position, event.to)
            else:
                await self._take(position, event)
                inbox.take("control")
                if journal.is_full(msg.characters_of(event)):
                    await journal.commit()
        if inbox.interjected:
            journal.append(*call_decisions.superseded(open_calls(self._control)))
        self.move_credits()

    async def stop_for_erasure(self) -> None:
        await self._calls.cancel()
        await self._turns.stop(self._context.inbox.read_to + 1, None, is_held=False)

    def move_credits(self) -> None:
        """Send starved children credits, or ask the parent for some. Give back what is spare."""
        context, control = self._context, self._control
        for child in list(control.ledger.starved):
            limits = control, context.budget, context.configuration.budget
            if event := budgets.relief(*limits, child) or budgets.plea(*limits):
                self._journal.append(event)
        if control.ledger.metered and (parent := context.record.parent) is not None:
            self._repay(parent)

    def _repay(self, parent: str) -> None:
        append, control = self._journal.append, self._control
        if control.stopped_at is not None:
            for position, (child, credits) in self._context.inbox.refunds.items():
                if position > control.ledger.settled_to:
                    append(ev.CreditsAdded(credits, child, position))
        if (event := budgets.repayment(control, parent)) is not None:
            append(event)

    async def _revert(self, position: int, to: int) -> None:
        log, seq = self._context.agent.history.log, self._context.agent.head.seq
        if to > seq and await log.last_seq() > seq:  # this copy is stale, and lacks that boundary
            raise Fenced(f"{log.name} {seq + 1}")
        await self._calls.cancel()
        if self._control.turn is not None or self._control.ledger.askers:
            await self._turns.end(REVERTED)
        restored = await restore_files(self._context, position, to)
        self._context.inbox.take("control")
        await self._journal.revert(ev.Revert(to, self._control.compaction), *restored)

    async def _take(self, position: int, event: msg.InboxEvent) -> None:
        append, control = self._journal.append, self._control
        match event:
            case msg.ApprovalReceived():
                self._calls.take_approval(event)
            case msg.ResultReceived():
                await self._calls.take_result(event)
            case msg.ScheduleReceived(content=None):
                append(ev.ScheduleRemoved(event.name))
            case msg.ScheduleReceived() if event.content is not None:
                append(ev.ScheduleSet(event.name, event.content, event.timing, event.due_ms))
            case msg.PatchReceived():
                append(ev.ConfigChanged(changes=event.changes))
                self._context.configure()
            case msg.CreditsGiven():
                append(ev.CreditsAdded(event.credits, event.child))
                self._answer_pleas(*control.ledger.starved)
            case msg.CreditsAsked():
                append(ev.CreditsOwed(event.child, event.debt, position))
                self._answer_pleas(event.child)

    def _answer_pleas(self, *children: str) -> None:
        """A child is told that there is nothing only once this agent's parent has said so too."""
        self.move_credits()
        if (ledger := self._control.ledger).plea != "sent":
            self._journal.append(
                *(ev.CreditsSent(to, 0) for to in children if to in ledger.starved)
            )
