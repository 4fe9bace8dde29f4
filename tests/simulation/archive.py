"""Every commit that was ever stored, erased ones too, and when and by whom. The judge reads it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.simulation.doubles.disk import Disk
from tests.simulation.loop import Process
from wakeline_infra.store.port import Table
from wakeline_infra.trajectory.log import INBOX, MAIN
from wakeline_infra.trajectory.packing import unpack
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.avro.codec import AGENT, COMMIT
from wakeline_schemas.commits import AnyEvent, StoredCommit
from wakeline_schemas.errors import Damaged
from wakeline_schemas.events import AgentDone
from wakeline_schemas.messages import MessageReceived
from wakeline_schemas.projections.control import apply_commit
from wakeline_schemas.state import Control


class Stored(NamedTuple):
    step: int
    seq: int
    id: str
    event: AnyEvent


@dataclass
class Life:
    """One agent's, or one side trajectory's."""

    id: str
    record: AgentRecord
    main: list[Stored] = field(default_factory=list)
    inbox: list[Stored] = field(default_factory=list)
    control: Control = field(default_factory=Control)
    sealed_at: int | None = None  # the step at which its erasure began

    @property
    def erased(self):
        return self.sealed_at is not None

    def events(self, kind):
        return [each for each in self.main if isinstance(each.event, kind)]

    def letters(self, kind=object):
        return {e.event.message_id: e for e in self.inbox if isinstance(e.event, kind)}

    def unanswered(self):
        answered = {id for each in self.events(AgentDone) for id in each.event.message_ids}
        return [e for id, e in self.letters(MessageReceived).items() if id not in answered]


class Committed(NamedTuple):
    process: Process
    life: Life
    head: str
    stored: StoredCommit


class Archive:
    """`unerased` is the store as it would be had nothing been deleted."""

    def __init__(self, chance):
        self.lives = {}
        self.agents = {}  # without side trajectories
        self.unerased = Disk()
        self.indexed_at = {}  # the step of the last write to each partition of the index of ids
        self.watchers = []
        self._chance = chance
        self._tokens = set()

    def tap(self, applied):
        process, method, arguments, result = applied
        if method == "append" and "/blob-" in arguments[0]:
            if arguments[1].payload:
                self.unerased.append(*arguments)
        elif method == "append" and result == arguments[1].token:
            self._appended(process, *arguments)
        elif method == "claim":
            self.unerased.claim(*arguments)
            if arguments[0] is Table.AGENTS and (id := _agent(arguments[1])) not in self.lives:
                self._chance.note(f"{process.name} creates {id}")
                self.lives[id] = life = Life(id, AGENT.decode(result))
                if life.record.erased:
                    life.sealed_at = self._chance.step
                elif not life.record.summarizes:
                    self.agents[id] = life
        elif method == "put" and arguments[0] is Table.DIRECTORY:
            self.unerased.put(*arguments, stamp=1)
        elif method == "put" and arguments[0] is Table.MESSAGES:
            self.indexed_at[arguments[1]] = self._chance.step

    def line(self, life):
        """Its history, by seq, with what it inherits."""
        if (fork := life.record.fork) is None:
            return life.main
        return self.line(self.lives[fork.source])[: fork.seq] + life.main

    def _appended(self, process, log, entry):
        if (log, entry.token) in self._tokens:
            return
        self._tokens.add((log, entry.token))
        head, life = log.rpartition("/")[2], self.lives.get(_agent(log))
        if life is None:
            return
        if not entry.payload:
            step = self._chance.note(f"{process.name} seals {life.id}/{head}")
            life.sealed_at = life.sealed_at or step
            return
        self.unerased.append(log, entry)
        stored = StoredCommit(entry.seq, entry.token, COMMIT.decode(unpack(entry.payload)))
        events = stored.commit.events
        names = " ".join(type(each).__name__ for each in events)
        step = self._chance.note(f"{process.name} commits {life.id}/{head} {entry.seq}: {names}")
        if self._chance.echo is not None:
            for placed in stored.placed():
                self._chance.echo(f"{placed.seq:28} {placed.event!r:.300}")
        placed = [Stored(step, each.seq, each.id, each.event) for each in stored.placed()]
        if head == INBOX:
            life.inbox += placed
        elif head == MAIN:
            life.main += placed
            try:
                apply_commit(life.control, stored.commit)
            except Damaged:
                return  # the checker will say so
        for watcher in tuple(self.watchers):
            watcher(Committed(process, life, head, stored))


def _agent(name):
    return name.split("/")[1]
