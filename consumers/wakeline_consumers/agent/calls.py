"""Takes the tool calls of one iteration to their results, side by side."""

import asyncio
import logging
from contextlib import suppress

from wakeline_consumers.agent.attention import Interrupted
from wakeline_consumers.agent.builtin import BuiltIns
from wakeline_consumers.agent.catalog import Offer, Offers
from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.decisions import calls as decide
from wakeline_consumers.agent.openings import offers_of
from wakeline_consumers.tools.builtin import BuiltIn
from wakeline_consumers.tools.client import ClientTool
from wakeline_consumers.tools.interface import CommittedResult, ToolRequest
from wakeline_infra import metrics
from wakeline_schemas import events as ev
from wakeline_schemas import excerpts
from wakeline_schemas import messages as msg
from wakeline_schemas.errors import Erased, Refused
from wakeline_schemas.projections.control import open_calls
from wakeline_schemas.state import Iteration, OpenCall, Turn
from wakeline_schemas.values import Outcome

log = logging.getLogger(__name__)

_Ended = list[ev.Event]


class Calls:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._journal = context.journal
        self._running: dict[str, asyncio.Task[_Ended]] = {}

    async def take_over(self) -> None:
        if (turn := self._context.control.turn) is None or (iteration := turn.iteration) is None:
            return
        if decide.was_in_flight(iteration):
            offers, inbox = await offers_of(self._context), self._context.inbox
            await inbox.read()
            self._journal.append(*decide.takeover(turn, iteration, offers, inbox.holds_result))
            await self._journal.commit()  # fences the old run before this one acts
            metrics.TAKEOVERS.inc()

    async def advance(self, turn: Turn, iteration: Iteration) -> bool:
        """One step: start what can start, and wait for news. False: only a caller can bring any."""
        context, journal = self._context, self._journal
        if context.inbox.interrupts():
            return True
        offers = await offers_of(context)
        for open in list(iteration.calls.values()):
            await self._prepare(iteration, open, offers)
        fresh = [
            open
            for id, open in iteration.calls.items()
            if open.stage == "started" and id not in self._running
        ]
        if fresh:
            await journal.commit()  # a tool's start is stored before it runs
            context.seat.busy()
        with suppress(Interrupted):
            # A child that asks for credits must not have to wait for its parent's tool.
            if len(fresh) == len(iteration.calls) == 1 and not context.control.ledger.awaited:
                await self._run_alone(iteration, fresh[0], offers)
            elif fresh or self._running:
                await self._run_together(iteration, fresh, offers)
            elif iteration.calls:
                return await self._wait_for_callers(turn, iteration)
        if not iteration.calls:
            journal.append(ev.IterationEnd(iteration.usage))
        return True

    def take_approval(self, answer: msg.ApprovalReceived) -> None:
        if self._open(answer.call, answer.key, "approval"):
            self._journal.append(*decide.decided(answer))

    async def take_result(self, result: msg.ResultReceived) -> None:
        context = self._context
        if self._open(result.call, result.key, "started", "result"):
            assert context.control.turn is not None and context.control.turn.iteration is not None
            if (task := self._running.pop(result.call, None)) is not None:
                task.cancel()
            content = result.content
            if result.blob is not None:
                content = (await context.agent.history.named_blob(result.blob)).decode()
            iteration = context.control.turn.iteration
            end = await self._end(iteration, result.call, result.outcome, content)
            if self._open(result.call, result.key, "started"):  # the result overtook the 202
                self._journal.append(ev.ToolResultAwaited(result.call, None))
            self._journal.append(end)

    async def cancel(self) -> None:
        """Close the open iteration, if there is one. Results that are in are kept."""
        await self._collect()
        self.abandon()
        if (turn := self._context.control.turn) is not None and turn.iteration is not None:
            self._journal.append(*decide.cancellation(turn.iteration))

    def abandon(self) -> None:
        while self._running:
            self._running.popitem()[1].cancel()

    def _open(self, call: str, key: str, *stages: str) -> bool:
        open = open_calls(self._context.control).get(call)
        return open is not None and open.key == key and open.stage in stages

    async def _prepare(self, iteration: Iteration, open: OpenCall, offers: Offers) -> None:
        journal, call = self._journal, open.call
        down = self._context.tools_down
        if down and call.name not in offers and open.stage in ("called", "validated", "cleared"):
            return journal.append(decide.out_of_reach(call, down))
        if open.stage == "called":
            journal.append(decide.vetting(call, offers))
        if open.stage not in ("validated", "cleared"):
            return None
        if (offer := offers.get(call.name)) is None:
            return journal.append(decide.withdrawn(call))
        if open.stage == "validated" and offer.approval:
            required = ev.ToolApprovalRequired(call.call, journal.next_id(), offer.approval_timeout)
            return journal.append(required)
        journal.append(ev.ToolExecutionStart(call.call, key=journal.next_id()))
        if isinstance(offer.tool, ClientTool):
            journal.append(ev.ToolResultAwaited(call.call, offer.result_timeout))
        elif isinstance(offer.tool, BuiltIn):
            journal.append(await self._run_built_in(iteration, call))
        return None

    async def _run_built_in(self, iteration: Iteration, call: ev.ToolCall) -> ev.ToolExecutionEnd:
        context, seq = self._context, self._context.control.seq
        try:
            told = await BuiltIns(context, iteration, self._room(iteration)).run(call)
        except Erased:
            raise
        except Refused as error:
            return ev.ToolExecutionEnd(call.call, "error", str(error))
        except Exception:
            if context.control.seq != seq:  # half of what it does must not be stored
                raise
            log.exception("The built-in tool %s failed.", call.name)
            metrics.CRASHES.labels("run").inc()
            return decide.broken(call)
        return ev.ToolExecutionEnd(call.call, "ok", told)

    async def _run_alone(self, iteration: Iteration, open: OpenCall, offers: Offers) -> None:
        """The usual case, which needs no task."""
        inbox = self._context.inbox

        def news() -> bool:
            return inbox.interrupts() or inbox.holds_result(open.key)

        run = self._run(iteration, open, offers[open.call.name])
        self._journal.append(*await self._context.attention.unless(news, run))

    async def _run_together(
        self, iteration: Iteration, fresh: list[OpenCall], offers: Offers
    ) -> None:
        context, inbox = self._context, self._context.inbox
        await context.agent.metadata()  # read once, so that the calls start in their order
        if inbox.interrupts():
            return
        for open in fresh:
            run = self._run(iteration, open, offers[open.call.name])
            self._running[open.call.call] = asyncio.create_task(run)
        await self._journal.commit()  # a fast call's result must outlive a crash during a slow one
        if await self._expire(iteration):
            return

        def news() -> bool:
            superseded = inbox.interjected and bool(decide.superseded(iteration.calls))
            return inbox.sealed or inbox.holds("control") or superseded

        expiries = filter(None, (each.expires_ms for each in iteration.calls.values()))
        due_ms = min(expiries, default=None)
        timeout_s = None if due_ms is None else (due_ms + 1 - context.now_ms()) / 1000
        first = asyncio.FIRST_COMPLETED
        wait = asyncio.wait(self._running.values(), timeout=timeout_s, return_when=first)
        await context.attention.unless(news, wait)
        await self._collect()

    async def _collect(self) -> None:
        for id in [id for id, task in self._running.items() if task.done()]:
            self._journal.append(*(ended := self._running.pop(id).result()))
            if self._journal.is_full(len(getattr(ended[0], "content", ""))):
                await self._journal.commit()

    async def _wait_for_callers(self, turn: Turn, iteration: Iteration) -> bool:
        context = self._context
        if context.inbox.interjected and decide.superseded(iteration.calls):
            return True
        if await self._expire(iteration):
            return True
        approvals = any(each.stage == "approval" for each in iteration.calls.values())
        reason: ev.WaitingFor = "approval" if approvals else "result"
        if turn.waiting_for != reason:
            self._journal.append(ev.AgentWaiting(reason, list(context.control.message_ids)))
        return False

    async def _expire(self, iteration: Iteration) -> bool:
        """An expiry goes through the inbox, where it races a caller's answer under the same id."""
        platform, now_ms = self._context.platform, self._context.now_ms()
        expiries: list[msg.InboxEvent] = [
            msg.ApprovalReceived(msg.approval_id(open.key), id, open.key, False, expired=True)
            if open.stage == "approval"
            else msg.ResultReceived(
                msg.result_id(open.key), id, open.key, "unknown", decide.NO_RESULT
            )
            for id, open in iteration.calls.items()
            if open.expires_ms is not None and open.expires_ms <= now_ms
        ]
        if expiries:
            with suppress(Erased):
                await platform.patience.call(
                    platform.post.deliver, self._context.agent.key, expiries
                )
        return bool(expiries)

    async def _run(self, iteration: Iteration, open: OpenCall, offer: Offer) -> _Ended:
        call, agent = open.call, self._context.agent
        assert not isinstance(offer.tool, BuiltIn)
        request = ToolRequest(
            call=call.call,
            name=call.name,
            arguments=call.arguments,
            agent=agent.key.agent,
            tenant=agent.key.tenant,
            owner=agent.record.owner,
            metadata=await agent.metadata(),
            key=open.key,
        )
        clock = asyncio.get_running_loop().time
        started = clock()
        outcome, content = result = await offer.tool.run(request)
        metrics.tool_seconds(call.name).observe(clock() - started)
        metrics.tool_calls(outcome).inc()
        if outcome == "pending":
            return [ev.ToolResultAwaited(call.call, offer.result_timeout)]
        end = await self._end(iteration, call.call, outcome, content)
        return [end, ev.FilesCommitted(result.commit)] if type(result) is CommittedResult else [end]

    async def _end(
        self, iteration: Iteration, call: str, outcome: Outcome, content: str
    ) -> ev.ToolExecutionEnd:
        room = self._room(iteration)
        if len(content) * 4 <= room or len(data := content.encode()) <= room:
            return ev.ToolExecutionEnd(call, outcome, content)
        blob = await self._context.platform.blobs.put(self._context.agent.key, data)
        return ev.ToolExecutionEnd(call, outcome, excerpts.excerpt(data, blob, room), blob)

    def _room(self, iteration: Iteration) -> int:
        model = self._context.model
        return excerpts.result_room(model.settings.context_window if model else 0, iteration.called)
