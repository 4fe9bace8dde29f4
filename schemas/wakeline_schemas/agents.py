"""An agent's permanent row, and the log that ties its forks to it."""

from msgspec import Struct

from wakeline_schemas.values import NO_BUDGET, AgentKey, Budget, Changes, JsonObject


class ForkPoint(Struct, frozen=True):
    source: str
    seq: int


class Checkout(Struct, frozen=True):
    """The project that an agent works on, and its branch, which begins at the commit `start`."""

    id: str
    template: str
    repository: str
    branch: str
    start: str | None


class Workplace(Struct, frozen=True):
    """A workspace is its chat agent's row, and a project its builder's. Only those have a `name`.

    Their forks and subagents have the rest.
    """

    workspace: str
    project: Checkout | None = None
    name: str = ""


class AgentRecord(Struct, frozen=True):
    """What an agent was created with. Only erasure changes it."""

    type: str
    owner: str | None
    metadata: JsonObject
    created_at_us: int  # finer than other times, since it orders the list of agents
    instructions: str | None = None  # a blob, as `tools` is: its own, or an ancestor's
    tools: str | None = None
    budget: Budget = NO_BUDGET
    model: str | None = None
    preset: str | None = None
    fork: ForkPoint | None = None
    parent: str | None = None
    root: str | None = None
    depth: int = 0
    spawned_at: int = 0  # in the parent's trajectory
    summarizes: bool = False  # it is a side trajectory of `parent`, and no agent to users
    workplace: Workplace | None = None
    erased: bool = False

    @property
    def project(self) -> Checkout | None:
        return None if self.workplace is None else self.workplace.project

    @property
    def is_principal(self) -> bool:
        """It is the agent of a workspace or of a project."""
        return self.workplace is not None and self.parent is None and self.fork is None

    @property
    def has_own_branch(self) -> bool:
        """A subagent works on its parent's."""
        return self.project is not None and self.parent is None

    @property
    def configuration(self) -> Changes:
        return Changes(self.instructions, self.model, None, self.budget)


def side_head(start: int) -> str:
    return f"compaction-{start}"


def side_key(key: AgentKey, head: str) -> AgentKey:
    """No caller can name it, since an id has no `#`."""
    return AgentKey(key.tenant, f"{key.agent}#{head}")


class ForkTied(Struct, frozen=True, tag=True):
    """Written before the fork exists, so that its source cannot be erased from under it."""

    fork: str


class TiesClosed(Struct, frozen=True, tag=True):
    """An erasure has seen every fork up to here."""


Tie = ForkTied | TiesClosed
