"""What a commit causes elsewhere.

There is no outbox. Each effect follows from an event, has an id derived from it, and is safe to
repeat. A commit's effects are acknowledged before the next commit, so only the last commit's can
be missing. A run marks those as it ends, and one that finds them unmarked sends them again.
"""

import asyncio
from typing import Final

import msgspec
from msgspec.structs import replace

from wakeline_consumers.agent.agent import Agent
from wakeline_infra.control.sending import fitted
from wakeline_infra.control.spawning import begin_fork
from wakeline_infra.platform import Platform
from wakeline_schemas import events as ev
from wakeline_schemas import messages as msg
from wakeline_schemas.agents import AgentRecord, ForkPoint, side_head, side_key
from wakeline_schemas.commits import Placed, StoredCommit
from wakeline_schemas.errors import Erased
from wakeline_schemas.results import result_record
from wakeline_schemas.usage import Charge
from wakeline_schemas.values import NO_BUDGET, AgentKey, Changes, Usage

_OUTCOMES: Final = (ev.AgentDone, ev.AgentWaiting)
_CAUSES: Final = frozenset(
    {
        *_OUTCOMES,
        *(ev.AgentSpawned, ev.MessageSent, ev.StopSent, ev.CreditsRequested, ev.CreditsSent),
        *(ev.AgentStopped, ev.Revert, ev.ConfigChanged, ev.ScheduleFired, ev.PromptCompactionStart),
    }
)
_RECIPIENTS_AT_ONCE: Final = 32


def has_effects(stored: StoredCommit) -> bool:
    commit = stored.commit
    return commit.bill is not None or not _CAUSES.isdisjoint(map(type, commit.events))


def has_outcome(stored: StoredCommit) -> bool:
    """Whether it ends a turn, or pauses it."""
    return any(isinstance(event, _OUTCOMES) for event in stored.commit.events)


async def resend_effects(platform: Platform, agent: Agent) -> None:
    if (last := agent.head.last) is not None and has_effects(last):  # noqa: SIM102
        if await platform.store.mark(f"effects/{agent.key}") < last.seq:
            await Effects(platform, agent).send(last)
            await mark_as_sent(platform, agent.key, last)


async def mark_as_sent(platform: Platform, key: AgentKey, stored: StoredCommit) -> None:
    await platform.store.raise_mark(f"effects/{key}", stored.seq)


class Effects:
    def __init__(self, platform: Platform, agent: Agent) -> None:
        self._platform = platform
        self._agent = agent
        self._key = agent.key
        self._record = agent.record
        self._said = ""
        self._mail: dict[AgentKey, list[msg.InboxEvent]] = {}  # in order, for each recipient

    async def send(self, stored: StoredCommit) -> None:
        if stored.commit.bill is not None:
            await self._bill(stored, stored.commit.bill)
        events = [each for each in stored.placed() if type(each.event) in _CAUSES]
        # Children come to exist first, so that a stop in the same commit reaches them.
        if births := [self._spawn(p, p.event) for p in events if type(p.event) is ev.AgentSpawned]:
            await asyncio.gather(*births)
        for placed in events:
            await self._follow(placed)
        while self._mail:
            batch = [self._mail.popitem() for _ in range(min(len(self._mail), _RECIPIENTS_AT_ONCE))]
            await asyncio.gather(*(self._deliver(*each) for each in batch))

    async def _bill(self, stored: StoredCommit, bill: dict[str, Usage]) -> None:
        platform, record, (tenant, agent) = self._platform, self._record, self._key
        payer = record.parent if record.summarizes and record.parent else agent
        for setup, usage in bill.items():
            model = (await platform.prompts.setup(tenant, setup)).model
            charge = Charge(payer, record.type, record.owner, model, usage)
            id = f"{stored.token}.{setup[:8]}"
            await platform.bills.add(tenant, stored.commit.at_ms, id, charge)

    async def _follow(self, placed: Placed) -> None:
        id, own, parent = msg.FROM_AN_EVENT + placed.id, self._key.agent, self._record.parent
        match event := placed.event:
            case ev.AgentDone() if self._record.summarizes and self._record.fork:
                start = self._record.fork.seq
                self._post(
                    parent, msg.SummaryReceived(id, start, event.text, event.error, event.usage)
                )
            case ev.AgentDone() | ev.AgentWaiting() if not self._record.summarizes:
                await self._report(placed)
            case ev.MessageSent():
                self._said = event.content or self._said
                self._post(event.to, _message(id, own, replace(event, content=self._said)))
            case ev.StopSent():
                self._post(event.to, msg.StopReceived(id, own))
            case ev.CreditsRequested():
                self._post(parent, msg.CreditsAsked(id, own, event.debt))
            case ev.CreditsSent():
                self._post(
                    event.to, msg.CreditsGiven(id, event.credits, own if event.back else None)
                )
            case ev.AgentStopped() | ev.Revert():
                stop = msg.StopReceived(id, own)
                await self._post_to_children(stop, event.to if isinstance(event, ev.Revert) else 0)
                if event.compaction is not None:
                    self._post(side_key(self._key, side_head(event.compaction)).agent, stop)
            case ev.ConfigChanged(changes=Changes(budget=budget)):
                # Credits reach children when they ask. The other limits hold for the whole tree.
                if (budget := replace(budget, credits=None)) != NO_BUDGET:
                    await self._post_to_children(msg.PatchReceived(id, Changes(budget=budget)), 0)
            case ev.ScheduleFired():
                declared = (await self._agent.history.log.event(event.set_at)).event
                assert isinstance(declared, ev.ScheduleSet)
                due = msg.MessageReceived(id, declared.content, "interject", event.name, "schedule")
                self._post(own, due)
            case ev.PromptCompactionStart():
                self._post(await self._fork_summarizer(placed), _summarize(id, own))

    async def _report(self, placed: Placed) -> None:
        platform, key = self._platform, self._key
        record = result_record(key, self._record.type, await self._agent.metadata(), placed)
        publish = platform.bus.publish_result
        if isinstance(placed.event, ev.AgentDone):
            await platform.receipts.answered(key, placed.seq, placed.event)
        await platform.patience.call(publish, key.agent, msgspec.json.encode(record))

    async def _spawn(self, placed: Placed, event: ev.AgentSpawned) -> None:
        forked, place = event.fork_at is not None, self._record.workplace
        type = self._platform.settings.agents.get(event.agent_type)
        record = replace(
            self._offspring(placed, event.fork_at),
            type=event.agent_type,
            metadata=await self._agent.metadata(),
            budget=event.budget,
            workplace=place and replace(place, name=""),
            preset="subagent" if forked and (type is None or type.preset == "default") else None,
        )
        await self._create(AgentKey(self._key.tenant, event.child), record)

    async def _fork_summarizer(self, placed: Placed) -> str:
        type = self._platform.settings.agents.get(self._record.type)
        chosen = self._agent.head.control.changes.model or self._record.model
        model = type and (type.compaction.model or chosen or type.model)
        record = replace(self._offspring(placed, placed.seq), summarizes=True, model=model)
        await self._create(key := side_key(self._key, side_head(placed.seq)), record)
        return key.agent

    def _offspring(self, placed: Placed, fork_at: int | None) -> AgentRecord:
        own, record = self._key.agent, self._record
        return AgentRecord(
            type=record.type,
            owner=record.owner,
            metadata={},
            created_at_us=placed.at_ms * 1000 + placed.seq % 1000,
            fork=None if fork_at is None else ForkPoint(own, fork_at),
            parent=own,
            root=record.root or own,
            depth=record.depth + 1,
            spawned_at=placed.seq,
        )

    async def _create(self, key: AgentKey, record: AgentRecord) -> None:
        directory = self._platform.directory
        record = await directory.read(key) or await directory.create(key, record)
        await begin_fork(self._platform, self._platform.history(key, record))

    def _post(self, to: str | None, event: msg.InboxEvent) -> None:
        assert to is not None
        self._mail.setdefault(AgentKey(self._key.tenant, to), []).append(event)

    async def _post_to_children(self, event: msg.InboxEvent, spawned_after: int) -> None:
        async for page in self._platform.directory.newest(self._key.tenant, parent=self._key.agent):
            for child in page:
                if child.record.spawned_at > spawned_after:
                    self._post(child.key.agent, event)

    async def _deliver(self, to: AgentKey, events: list[msg.InboxEvent]) -> None:
        platform = self._platform
        try:
            if (record := await platform.directory.read(to)) is None or record.erased:
                raise Erased
            history = platform.history(to, record)
            if record.parent is None:  # a fork that cannot begin any more could not answer either
                await begin_fork(platform, history)
            letters = [
                await fitted(platform, history, each) if type(each) is msg.MessageReceived else each
                for each in events
            ]
            await platform.patience.call(platform.post.deliver, to, letters)
        except Erased:
            for each in events:  # a request gets its final notice even so
                if not isinstance(each, msg.MessageReceived) or each.kind != "request":
                    continue
                if not await platform.receipts.reached(to, each.message_id):
                    self._post(self._key.agent, _bounce(to.agent, each))


def _message(id: str, sender: str, sent: ev.MessageSent) -> msg.MessageReceived:
    return msg.MessageReceived(
        message_id=id,
        content=sent.content or "",
        mode="interject",
        sender=sender,
        kind=sent.kind,
        status=sent.status,
        hops=sent.hops,
        grant=sent.grant,
        answers=sent.answers,
        report=sent.report,
        directs=sent.directs,
    )


def _bounce(recipient: str, request: msg.MessageReceived) -> msg.MessageReceived:
    final = ev.MessageSent(
        "", "final", "It was erased.", request.hops, "cancelled", request.grant, 1
    )
    return _message(f"{request.message_id}:bounce", recipient, final)


def _summarize(id: str, sender: str) -> msg.MessageReceived:
    return msg.MessageReceived(id, "Summarize the conversation.", "interject", sender)
