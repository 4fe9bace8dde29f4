"""One chat with one agent: what is sent, what is shown, and when the user has the word."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from msgspec import to_builtins

from wakeline.client import Client, Event, Frame, Partial
from wakeline.commands.activity import Activity
from wakeline.commands.feed import Feed
from wakeline.commands.keyboard import Keyboard
from wakeline.commands.live import LiveView
from wakeline.commands.summary import summary_of
from wakeline.commands.terminal import report
from wakeline_schemas.errors import Conflict, WakelineError
from wakeline_schemas.events import AgentWaiting
from wakeline_schemas.views import Agent


class Conversation:
    def __init__(self, client: Client, agent: Agent) -> None:
        self._client = client
        self._agent = agent.id
        self._activity = Activity(agent)
        self._feed = Feed(client.stream(self._agent, after=agent.seq))
        self._view = LiveView(cache(self._project_of) if agent.workspace else str)
        self._stopping = False
        self.failed = False
        if agent.waiting_for is not None:
            self._view.note(to_builtins(AgentWaiting(agent.waiting_for, [], agent.last_error)))

    def play(self, lines: Iterable[str], keyboard: Keyboard | None = None) -> None:
        """Each line waits for all that the last one caused, subagents' answers included."""
        activity = self._activity
        for line in lines:
            try:
                self._send(line)
                while activity.busy:
                    activity.waiting_for = None
                    self._follow(lambda: activity.busy and activity.waiting_for != "approval")
                    if keyboard is not None and activity.busy:
                        self._ask_for_approvals(keyboard)
            except EOFError:
                print()
            except KeyboardInterrupt:
                self._stop()
                raise

    def interact(self, keyboard: Keyboard) -> None:
        """The prompt returns when a turn ends or waits. Later turns are shown above it."""
        while True:
            try:
                self._exchange(keyboard)
            except EOFError:
                print()
                return
            except KeyboardInterrupt:
                self._view.end_line()
                print("\r", end="")
                if not self._activity.busy:
                    print()
                    raise
                self._stop()

    def _exchange(self, keyboard: Keyboard) -> None:
        activity = self._activity
        if not (activity.waiting_for == "approval" and self._ask_for_approvals(keyboard)):
            with self._feed.diverted(partial(self._take_aside, keyboard)):
                line = keyboard.line()
            if not line.strip():
                return
            self._send(line)
            # A message cancels approvals. Behind any other wait, it may be held for days.
            if activity.waiting_for not in (None, "approval"):
                return
        activity.waiting_for = None
        self._follow(lambda: activity.answering and activity.waiting_for is None)

    def _ask_for_approvals(self, keyboard: Keyboard) -> bool:
        """False if none was left to give."""
        calls = [c for c in self._client.calls(self._agent) if c.waiting_for == "approval"]
        for call in calls:
            try:
                self._client.decide(self._agent, call.id, *keyboard.decision(call))
            except Conflict as error:  # it expired, or someone else was first
                report(str(error))
        return bool(calls)

    def _project_of(self, agent: str) -> str:
        """A builder's own id means nothing to the user."""
        try:
            return self._client.agent(agent).project or agent
        except WakelineError:  # it may be erased by now, and its notice still counts
            return agent

    def _send(self, text: str) -> None:
        self._activity.unanswered.add(self._client.send(self._agent, text).id)

    def _stop(self) -> None:
        """A second Ctrl-C leaves without waiting for the turn's end."""
        self._stopping = True
        self._client.stop(self._agent)
        self._follow(lambda: self._activity.busy)
        self._stopping = False

    def _follow(self, goes_on: Callable[[], bool]) -> None:
        try:
            while goes_on():
                self._take(self._feed.next())
        finally:
            self._view.end_line()

    def _take(self, frame: Frame) -> None:
        self._view.show(frame)
        if not isinstance(frame, Event):
            return
        self._activity.take(frame)
        if frame.type != "AgentDone":
            return
        self._view.end_line()
        if frame.json["status"] != "completed" and not self._stopping:
            report(f"The turn ended as {summary_of(frame.json)}")
            self.failed = True

    def _take_aside(self, keyboard: Keyboard, frame: Frame) -> None:
        if isinstance(frame, Partial):  # a partial would fight the user for the line
            return
        with keyboard.above_the_prompt():
            self._take(frame)
            self._view.end_line()
            if isinstance(frame, Event) and frame.json.get("waiting_for") == "approval":
                print("?? Press Enter to decide.")
