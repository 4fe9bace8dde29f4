"""What an agent still owes a chat, as far as its stream tells."""

from collections import Counter

from wakeline.client import Event
from wakeline_schemas import events as ev
from wakeline_schemas.views import Agent


class Activity:
    def __init__(self, agent: Agent) -> None:
        self.unanswered: set[str] = set()
        self.waiting_for: str | None = agent.waiting_for
        self._in_turn = agent.status in ("running", "waiting")
        self._requests: Counter[str] = Counter()  # to other agents, with no final notice yet

    @property
    def answering(self) -> bool:
        return self._in_turn or bool(self.unanswered)

    @property
    def busy(self) -> bool:
        return self.answering or bool(self._requests)

    def take(self, event: Event) -> None:
        match body := event.body:
            case ev.AgentWaiting():
                self.waiting_for = body.waiting_for
            case ev.AgentStart() | ev.IterationStart() | ev.IterationEnd():
                self._in_turn, self.waiting_for = True, None
            case ev.AgentDone():
                self._in_turn, self.waiting_for = False, None
                self.unanswered.difference_update(body.message_ids)
            case ev.MessageSent(kind="request"):
                self._requests[body.to] += 1
            case ev.ExternalAgentNotification():
                self._in_turn = True  # its AgentStart may come second
                self._requests -= Counter({body.sender: body.answers})
            case ev.AgentStopped() | ev.Revert():
                self._requests.clear()
