"""From what is stored to what the API answers with."""

from functools import lru_cache
from typing import Final, Literal

import msgspec

from wakeline_infra.control.standing import Standing
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.commits import Placed, Unknown
from wakeline_schemas.projections.control import waiting_for
from wakeline_schemas.state import OpenCall
from wakeline_schemas.values import AgentKey, Changes, JsonObject, moment
from wakeline_schemas.views import Accepted as Accepted
from wakeline_schemas.views import Agent as Agent
from wakeline_schemas.views import AgentType as AgentType
from wakeline_schemas.views import Blob as Blob
from wakeline_schemas.views import Call as Call
from wakeline_schemas.views import ForkedFrom
from wakeline_schemas.views import Message as Message
from wakeline_schemas.views import NamedHead as NamedHead
from wakeline_schemas.views import Page as Page
from wakeline_schemas.views import ReplayedPrompt as ReplayedPrompt
from wakeline_schemas.views import Schedule as Schedule
from wakeline_schemas.views import Transcript as Transcript

FIRST_MESSAGE: Final = "first"  # the id of the message that comes with a fork

_encode: Final = msgspec.json.Encoder().encode


def call_view(agent: str, open: OpenCall) -> Call:
    reason: Literal["approval", "result"] = "approval" if open.stage == "approval" else "result"
    expires = None if open.expires_ms is None else moment(open.expires_ms)
    call = open.call
    return Call(call.call, agent, call.name, call.arguments, reason, moment(open.since_ms), expires)


def agent_view(
    key: AgentKey, record: AgentRecord, standing: Standing, changes: Changes, metadata: JsonObject
) -> Agent:
    head, status = standing.head, standing.status
    control, created_ms = head.control, record.created_at_us // 1000
    return Agent(
        id=key.agent,
        type=record.type,
        owner=record.owner,
        metadata=metadata,
        status=status,
        waiting_for=waiting_for(control) if status == "waiting" else None,
        last_error=control.last_error,
        seq=head.seq,
        parent=record.parent,
        forked_from=ForkedFrom(record.fork.source, record.fork.seq) if record.fork else None,
        workspace=record.workplace.workspace if record.workplace else None,
        project=record.project.id if record.project else None,
        model=changes.model,
        budget=changes.budget,
        usage=control.usage,
        created_at=moment(created_ms),
        updated_at=moment(created_ms if head.last is None else head.last.commit.at_ms),
    )


def event_json(placed: Placed) -> bytes:
    """The event's place, then its own fields, as one object."""
    seq, id, parent, at_ms, agent, event = placed
    place = {"seq": seq, "id": id, "parent": parent, "at": _moment(at_ms), "agent": agent}
    return b"%b,%b" % (
        _encode(place)[:-1],
        _encode(event.fields if isinstance(event, Unknown) else event)[1:],
    )


_moment: Final = lru_cache(maxsize=16)(moment)  # a commit's events share their time
