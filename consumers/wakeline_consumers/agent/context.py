"""What the parts of a run share."""

from typing import Final, Protocol

from wakeline_consumers.agent.agent import Agent
from wakeline_consumers.agent.attention import Attention
from wakeline_consumers.agent.catalog import Catalog
from wakeline_consumers.agent.journal import Journal
from wakeline_infra.control.types import budget_of
from wakeline_infra.fairness import Share
from wakeline_infra.models.configured import ConfiguredModel
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.live import LivePublisher
from wakeline_schemas.settings import AgentSettings, Preset
from wakeline_schemas.values import Budget, Changes

_NO_TYPE: Final = AgentSettings(model="")
_NO_PRESET: Final = Preset()
# Its pieces bound its work. Its cost is its agent's, and is counted when it arrives there.
_SUMMARIZERS: Final = Budget(iterations_per_turn=10**9, hops=1)


class Seat(Protocol):
    """What a run asks of the node that it is on."""

    @property
    def leaving(self) -> bool:
        """The node is giving the agent up, so no new turn begins here."""

    def must_suspend(self) -> bool:
        """It is, and a short turn has had its time."""

    def take_seat(self) -> bool:
        """Before each model call. False: the node is full, and will wake the agent again."""

    def busy(self) -> None:
        """A long wait is about to begin."""


class Context:
    def __init__(
        self, platform: Platform, live: LivePublisher, catalog: Catalog, agent: Agent, seat: Seat
    ) -> None:
        self.platform = platform
        self.live = live
        self.catalog = catalog
        self.agent = agent
        self.seat = seat
        self.record = record = agent.record
        self.inbox = agent.inbox
        self.control = agent.head.control
        self.journal = Journal(platform, live, agent)
        self.attention = Attention(agent.inbox)
        self.now_ms = platform.sources.now_ms
        self.share = Share(agent.key.tenant, record.type)
        self.has_type = record.type in catalog.settings.agents
        self.type = catalog.settings.agents.get(record.type, _NO_TYPE)
        self.tools_down: str | None = None  # why a server's tools are not on offer just now
        self.asked_ms: int | None = None  # of the user's message that has seen no output yet
        self.briefing = self.control.opening.briefing  # for the next request
        self.backs_off = False  # the run ended because a retry is not due yet
        self.configuration: Changes
        self.budget: Budget
        self.configure()

    def configure(self) -> None:
        """After each change that a caller makes."""
        self.configuration = self.control.changes.over(self.record.configuration)
        asked = self.configuration.budget
        self.budget = _SUMMARIZERS if self.record.summarizes else budget_of(self.type, asked)

    @property
    def preset(self) -> Preset:
        return self.catalog.settings.preset(self.record.preset or self.type.preset) or _NO_PRESET

    @property
    def main_model(self) -> ConfiguredModel | None:
        return self.catalog.models.get(self.configuration.model or self.type.model)

    @property
    def model(self) -> ConfiguredModel | None:
        """The one that the next request goes to."""
        main, turn = self.main_model, self.control.turn
        if main is None or turn is None or not turn.on_fallback:
            return main
        return self.catalog.models.get(main.settings.fallback or "", main)
