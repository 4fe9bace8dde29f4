"""What the built-in tools do. Each appends its events, and returns what the model is told."""

from typing import Any

from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.decisions import budgets, turns
from wakeline_consumers.chats import overseeing
from wakeline_consumers.tools.results import as_json
from wakeline_infra.control.timing import first_time
from wakeline_schemas import events as ev
from wakeline_schemas import excerpts, limits
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.errors import Invalid, NotFound
from wakeline_schemas.requests import NewSchedule, convert_request
from wakeline_schemas.settings import BUILDER_TOOLS
from wakeline_schemas.state import Iteration
from wakeline_schemas.values import ID_RULE, AgentKey, Grant, is_id, moment


class BuiltIns:
    def __init__(self, context: Context, iteration: Iteration, room_bytes: int) -> None:
        self._context = context
        self._iteration = iteration
        self._room_bytes = room_bytes
        self._append = context.journal.append

    async def run(self, call: ev.ToolCall) -> str:
        """Raises `Refused`, in words for the model, before it has appended anything."""
        if call.name in BUILDER_TOOLS:  # with a project, its sandbox answers these
            raise Invalid("no_project", "You have no project.")
        told: str = await getattr(self, f"_{call.name}")(**call.arguments)
        return told

    async def _list_projects(self, cursor: str = "") -> str:
        return await overseeing.list_projects(self._context, cursor, self._room_bytes)

    async def _read_project(self, project: str) -> str:
        return await overseeing.read_project(self._context, project, self._room_bytes)

    async def _send_message_to_project(self, project: str, content: str) -> str:
        builder = (await overseeing.builder_of(self._context, project)).key.agent
        hops = self._context.control.ledger.hops + 1
        self._append(ev.MessageSent(builder, "request", content, hops, directs=True))
        return as_json(project=project, agent=builder, status="sent")

    async def _spawn_agent(self, type: str, content: str, fork: bool = False) -> str:
        context = self._context
        if refusal := budgets.spawn_refusal(context.control, context.budget, context.record.depth):
            raise Invalid("limit_reached", refusal)
        child = f"agent_{context.platform.sources.token()}"
        budget = budgets.inherited(context.budget, context.configuration.budget)
        # Just before this iteration, so that it sees the request and no half-done reply.
        self._append(
            ev.AgentSpawned(child, type, budget, self._iteration.seq - 1 if fork else None)
        )
        return self._request(child, content, self._loan(type))

    async def _send_message(self, agent: str, content: str) -> str:
        context, record = self._context, await self._addressed(agent)
        own = context.agent.key.agent
        in_tree = (record.root or agent) == (context.record.root or own)
        allowed = record.type in context.type.may_message and record.owner == context.record.owner
        if not (in_tree or allowed):
            raise _not_addressable(agent)
        return self._request(
            agent, content, self._loan(record.type) if record.parent == own else None
        )

    async def _stop_agent(self, agent: str) -> str:
        directory, (tenant, own) = self._context.platform.directory, self._context.agent.key
        record: AgentRecord | None = await self._addressed(agent)
        while record is not None and record.parent not in (None, own):
            record = await directory.find(AgentKey(tenant, record.parent or ""))
        if record is None or record.parent is None:
            raise _not_addressable(agent)
        self._append(ev.StopSent(agent))
        return as_json(agent=agent, status="stopping")

    async def _report_progress(self, content: str) -> str:
        reports = turns.progress(self._context.control, self._context.record.parent, content)
        if not reports:
            raise Invalid("no_recipient", "No agent gave you this task. Just reply to the user.")
        self._append(*reports)
        return "Reported."

    async def _schedule(self, name: str, **fields: Any) -> str:
        schedules = self._context.control.schedules
        if not is_id(name):
            raise Invalid("invalid_request", f"`name` must be made {ID_RULE}.")
        if not fields:
            if name not in schedules:
                known = ", ".join(schedules) or "none"
                raise NotFound("no_schedule", f"There is no such schedule. Yours are: {known}.")
            self._append(ev.ScheduleRemoved(name))
            return "Removed."
        new = convert_request(fields, NewSchedule)
        if name not in schedules and len(schedules) >= limits.SCHEDULES:
            raise Invalid("limit_reached", f"You have {limits.SCHEDULES} schedules. Remove one.")
        self._append(ev.ScheduleSet(name, new.content, *first_time(new, self._context.now_ms())))
        return as_json(name=name, next_at=moment(schedules[name].due_ms))

    async def _read_output(self, blob: str, offset: float = 0) -> str:
        if not is_id(blob) or (data := await self._context.agent.history.blob(blob)) is None:
            raise NotFound("blob_not_found", "There is no such blob.")
        if offset >= len(data):
            raise Invalid("invalid_request", f"The blob ends at offset {len(data)}.")
        text, end = excerpts.piece(data, int(offset), self._room_bytes - 100)
        more = f"Read on at offset {end}" if end < len(data) else "That is the end"
        return f"{text}\n\n[{more}, of {len(data)} bytes.]"

    async def _addressed(self, agent: str) -> AgentRecord:
        context = self._context
        if agent == context.agent.key.agent:
            raise Invalid("invalid_request", "That is your own id.")
        await context.journal.effects_sent()  # it may have only just been spawned
        try:
            return await context.platform.directory.get(AgentKey(context.agent.key.tenant, agent))
        except NotFound:
            raise _not_addressable(agent) from None

    def _loan(self, type: str) -> Grant:
        context, calls = self._context, self._iteration.calls.values()
        requests = sum(each.call.name in ("spawn_agent", "send_message") for each in calls)
        child = context.catalog.settings.agents.get(type)
        can_nest = context.record.depth + 1 < (context.budget.depth or 0)
        spawns = can_nest and child is not None and "spawn_agent" in child.tools
        asked = context.configuration.budget
        return budgets.loan(context.control, context.budget, asked, requests - 1, spawns)

    def _request(self, to: str, content: str, grant: Grant | None) -> str:
        hops = self._context.control.ledger.hops + 1
        self._append(ev.MessageSent(to, "request", content, hops, grant=grant))
        return as_json(agent=to, status="sent")


def _not_addressable(agent: str) -> NotFound:
    """The same whether it exists or not, so that a model cannot probe for others' agents."""
    return NotFound("agent_not_found", f"There is no agent `{agent[:200]}` that you may address.")
