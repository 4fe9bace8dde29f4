"""One request to the model: whether it may be made, its prompt, and what comes of it."""

from wakeline_consumers.agent.attention import Interrupted
from wakeline_consumers.agent.compaction import Compaction
from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.decisions import budgets, replies, window
from wakeline_consumers.agent.decisions import turns as turn_decisions
from wakeline_consumers.agent.openings import choose_opening
from wakeline_consumers.agent.turns import Turns
from wakeline_consumers.chats.briefing import brief
from wakeline_consumers.tools.interface import ToolsUnavailable
from wakeline_infra import metrics
from wakeline_infra.models.configured import ConfiguredModel
from wakeline_infra.models.error import ModelError
from wakeline_infra.models.reply import Reply
from wakeline_schemas import events as ev
from wakeline_schemas.projections.conversation import Conversation
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.state import Turn
from wakeline_schemas.values import Failure


class Requests:
    def __init__(self, context: Context, turns: Turns, compaction: Compaction) -> None:
        self._context = context
        self._turns = turns
        self._compaction = compaction
        self._control = context.control
        self._journal = context.journal
        self._opening_chosen_for: object = None
        self.suspended = False  # the turn could go on, but not here and now

    async def make(self, turn: Turn) -> bool:
        """False: the turn has to wait, and the run can end."""
        context = self._context
        if not context.has_type or (model := context.model) is None:
            await self._turns.end(_unconfigured(context))
            return True
        context.backs_off = turn.retry_at_ms > context.now_ms()
        if context.backs_off or self._waits_for_budget(turn):
            return False
        if context.seat.must_suspend() or not context.seat.take_seat():
            self.suspended = True
            return False
        try:
            await self._keep_opening_current(model)
        except Interrupted:
            return True
        except ToolsUnavailable as error:
            self._failed(
                turn, model, ModelError(str(error), code="tools_unavailable", retryable=True)
            )
            return True
        agent, conversation = context.agent, await self._journal.conversation()
        prompt = await context.platform.prompts.current(agent.history, conversation, agent.prompt)
        agent.prompt = prompt
        if not self._fits(turn, model, conversation, prompt):
            if self._control.compaction is not None:
                return False  # the summary will wake it
            await self._turns.end(window.hopeless(self._control, turn, conversation))
            return True
        if await self._take_slot(model):
            try:
                await self._ask(turn, model, conversation, prompt)
            finally:
                model.slots.release(context.share)
        return True

    def _waits_for_budget(self, turn: Turn) -> bool:
        context, control = self._context, self._control
        limits = context.budget, context.configuration.budget
        if (limit := budgets.limit_reached(control, turn, *limits)) is None:
            return False
        if limit.code == "credit_limit":
            if plea := budgets.plea(control, *limits):
                self._journal.append(plea)
            if control.ledger.plea == "sent":
                return True  # the parent answers without a model call, so this is not yet news
        if turn.waiting_for != "budget" or control.last_error != limit:
            # The parent knows of credits already. It must not wait for the rest in the dark.
            if limit.code != "credit_limit" or control.ledger.plea is None:
                report = f"It waits for a larger budget. {limit.message}"
                self._journal.append(
                    *turn_decisions.progress(control, context.record.parent, report)
                )
            self._journal.append(ev.AgentWaiting("budget", list(control.message_ids), limit))
        return True

    async def _keep_opening_current(self, model: ConfiguredModel) -> None:
        context, control = self._context, self._control
        if context.record.project is not None and not (control.work and control.work.attached):
            await brief(context)
        inputs = model, context.configuration, control.has_excerpts, context.briefing
        if self._opening_chosen_for != (inputs, control.opening):
            if (opening := await choose_opening(context, model, keep=True)) != control.opening:
                self._journal.append(ev.ConfigChanged(opening))
            self._opening_chosen_for = inputs, opening

    def _fits(
        self, turn: Turn, model: ConfiguredModel, conversation: Conversation, prompt: Prompt
    ) -> bool:
        if conversation.digest is not None:  # a summarizer cuts its pieces to fit
            return True
        control, threshold = self._control, self._context.type.compaction.threshold
        fill = window.fill(control, turn, conversation, prompt, model.settings, threshold)
        if fill != "roomy" and window.hopeless(control, turn, conversation) is None:
            self._compaction.start()
        return fill != "full"

    async def _take_slot(self, model: ConfiguredModel) -> bool:
        """False if something came in first that may change the request."""
        context, inbox = self._context, self._context.inbox
        if model.slots.try_take(context.share):
            return True
        await self._journal.commit()

        def news() -> bool:
            return inbox.sealed or inbox.holds("control") or context.seat.must_suspend()

        try:
            await context.attention.unless(news, model.slots.take(context.share))
        except Interrupted:
            return False
        return True

    async def _ask(
        self, turn: Turn, model: ConfiguredModel, conversation: Conversation, prompt: Prompt
    ) -> None:
        context, journal, key = self._context, self._journal, self._context.agent.key
        if context.inbox.interrupts():
            return
        journal.append(ev.IterationStart(prompt.hash(), prompt.weight()))
        await journal.commit()
        metrics.ITERATIONS.inc()
        reply = Reply(journal.token, replies.UsedIds(conversation, self._control))
        if context.asked_ms is not None:
            reply.on_first_block = self._time_first_token
        context.live.reply_began(key, context.agent.head.seq, reply)
        try:
            call = model.call(prompt, reply)
            blocks = await context.attention.unless(context.inbox.interrupts, call)
        except Interrupted:
            journal.append(*replies.after_reply(reply.blocks_so_far(), reply.usage, "interrupted"))
        except ModelError as error:
            journal.skip_token()
            self._failed(turn, model, error, reply)
        else:
            if context.record.summarizes:  # it was offered no tool
                blocks = [each for each in blocks if not isinstance(each, ev.ToolCall)]
            journal.append(*replies.after_reply(blocks, reply.usage, reply.finish))
        finally:
            context.live.reply_ended(key)
            reply.close()

    def _time_first_token(self) -> None:
        context = self._context
        if (asked_ms := context.asked_ms) is not None:
            metrics.FIRST_TOKEN_SECONDS.observe(max(0, context.now_ms() - asked_ms) / 1000)
            context.asked_ms = None

    def _failed(
        self, turn: Turn, model: ConfiguredModel, error: ModelError, reply: Reply | None = None
    ) -> None:
        """A failed request ends its iteration, so that a retry starts from an ordinary boundary."""
        context, main = self._context, self._context.main_model or model
        has_fallback = reply is not None and main.settings.fallback in context.catalog.models
        retries = replies.Retries(main.settings.retry_for, has_fallback)
        jitter = context.platform.sources.fraction()
        failed = replies.after_failure(turn, error, retries, context.now_ms(), jitter)
        self._journal.append(failed)
        if reply is not None:
            self._journal.append(ev.IterationEnd(reply.usage, "interrupted"))
        if (failed.retry_in or 0) >= replies.LONG_WAIT_S:
            self._journal.append(ev.AgentWaiting("retry", list(self._control.message_ids)))


def _unconfigured(context: Context) -> Failure:
    if not context.has_type:
        return Failure("unknown_type", "This agent's type is no longer in the configuration.")
    return Failure("unknown_model", "This agent's model is not configured, or lacks its key.")
