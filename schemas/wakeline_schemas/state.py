"""An agent's control state: what its own events amount to, apart from the conversation.

It ignores forks and reverts, since a revert cannot unspend a credit or unread a message.
`projections.control` folds events into it. Some commits carry a copy, so that a reader needs only
the end of a log.
"""

from typing import Literal

from msgspec import Struct, field

from wakeline_schemas.events import Finish, ToolCall, WaitingFor
from wakeline_schemas.values import NO_USAGE, Changes, Failure, JsonObject, Opening, Timing, Usage

# `approval` and `result` wait for a caller. `cleared` may start.
Stage = Literal["called", "validated", "approval", "cleared", "started", "result"]


class OpenCall(Struct):
    call: ToolCall
    stage: Stage = "called"
    key: str = ""
    since_ms: int = 0  # of its wait
    expires_ms: int | None = None


class Iteration(Struct):
    seq: int
    calls: dict[str, OpenCall] = {}  # those with no result yet
    called: int = 0
    usage: Usage = NO_USAGE
    taken_over: bool = False


class Turn(Struct):
    iteration: Iteration | None = None
    iterations: int = 0  # those that the model answered
    usage: Usage = NO_USAGE
    text: str = ""  # of the last reply
    finish: Finish = "stop"  # of the last reply
    waiting_for: WaitingFor | None = None
    takeovers: int = 0  # since the last clean iteration
    repairs: int = 0
    superseded: bool = False  # a user's message cancelled an approval of the last iteration
    fatal: Failure | None = None
    failures: int = 0  # model calls, in a row
    failing_since_ms: int = 0
    retry_at_ms: int = 0
    on_fallback: bool = False
    other_rests_until_ms: int = 0  # the model that is not in use
    too_longs: int = 0  # since the last reply
    too_long: bool = False  # says the provider
    compaction_failures: int = 0


class Awaited(Struct):
    """A child that owes this agent a final notice."""

    seq: int  # of its spawn, or 0 if that was answered before
    requests: int = 0
    reverted: bool = False
    lent: float = 0.0  # the credits that no final notice has accounted for yet


class Plea(Struct):
    """A child's, for credits."""

    debt: float
    position: int


class Ledger(Struct):
    """An agent's dealings with its tree. Every number moves only in a message."""

    askers: dict[str, int] = {}  # how many requests of each are not answered yet
    awaited: dict[str, Awaited] = {}
    hops: int = 0
    children: int = 0  # spawned since the last message from outside the tree
    spawns_used: int = 0  # those, and what was lent to them
    spawns_granted: int | None = None  # by the parent; without any, the budget applies
    metered: bool = False  # the parent has a budget of credits
    borrowed: float = 0.0
    lent: float = 0.0
    settled_to: int = 0  # an inbox position: the credits of final notices up to here are counted
    plea: Literal["sent", "refused"] | None = None
    starved: dict[str, Plea] = {}  # the children that were not sent any yet


class Schedule(Struct):
    seq: int  # of its ScheduleSet, which has the content
    timing: Timing
    due_ms: int
    made_at: int  # the seq at which its name was first declared


class Work(Struct):
    """A builder's, on its branch."""

    commit: str
    attached: bool = False  # the open turn has seen the branch
    since: str | None = None  # the commit before the work that no final notice has reported yet
    spent_before: float = 0.0
    built: str | None = None  # the commit of the last build
    built_at: int = 0  # the seq of its BuildFinished


class InboxProgress(Struct, frozen=True):
    cursor: int = 0  # everything up to here is taken
    read: int = 0  # nothing up to here is both held, and able to change a waiting call
    taken: dict[str, int] = {}  # by lane: the last position


class Control(Struct):
    seq: int = 0
    inbox: InboxProgress = field(default_factory=InboxProgress)
    turn: Turn | None = None
    message_ids: list[str] = []  # admitted, and not answered yet
    owes_reply: bool = False  # the conversation ends with something that the model must answer
    output_schema: JsonObject | None = None
    stopped_at: int | None = None  # an inbox position
    usage: Usage = NO_USAGE
    last_error: Failure | None = None
    opening: Opening = field(default_factory=Opening)
    revision: str = ""
    deployed_ms: int = 0
    changes: Changes = field(default_factory=Changes)
    patched: bool = False  # since `opening` was chosen
    has_excerpts: bool = False
    request_weight: int = 0  # of the last request, and what its provider counted
    request_tokens: int = 0
    compaction: int | None = None  # the seq of a start that has no end yet
    ledger: Ledger = field(default_factory=Ledger)
    schedules: dict[str, Schedule] = {}
    waited: list[str] = []  # the last calls that a caller may answer, if a server may reuse the id
    work: Work | None = None
    unbilled: dict[str, Usage] = {}  # by setup, which names the model
    unbilled_since_ms: int = 0
