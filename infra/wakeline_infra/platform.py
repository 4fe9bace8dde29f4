"""What a node runs on, put together over the two ports."""

import asyncio
from weakref import WeakValueDictionary

from wakeline_infra.bus.port import Bus
from wakeline_infra.chats.knowledge import Knowledge
from wakeline_infra.control.alarms import Alarms
from wakeline_infra.control.bills import Bills
from wakeline_infra.control.directory import Directory
from wakeline_infra.control.post import Post
from wakeline_infra.control.receipts import Receipts
from wakeline_infra.control.waiting import WaitingCalls
from wakeline_infra.patience import Patience
from wakeline_infra.sandbox.port import Sandboxes
from wakeline_infra.sources import Sources
from wakeline_infra.store.patient import PatientStore
from wakeline_infra.store.port import Store
from wakeline_infra.store.stamp import Stamp
from wakeline_infra.trajectory.blobs import Blobs
from wakeline_infra.trajectory.history import History
from wakeline_infra.trajectory.log import Log
from wakeline_infra.trajectory.prompts import Prompts
from wakeline_schemas.agents import AgentRecord
from wakeline_schemas.errors import Unavailable
from wakeline_schemas.settings import Settings
from wakeline_schemas.values import AgentKey


class Platform:
    """The fleet's has endless patience with the store. The API's has little: a caller waits."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        bus: Bus,
        stamp: Stamp,
        sources: Sources,
        patience: Patience,
        sandboxes: Sandboxes | None = None,
    ) -> None:
        self.settings = settings
        self.store: Store = PatientStore(store, patience)
        self.bus = bus
        self.sources = sources
        self.patience = patience
        self._sandboxes = sandboxes
        self.blobs = Blobs(self.store)
        self.prompts = Prompts(self.store)
        self.directory = Directory(self.store)
        self.alarms = Alarms(self.store, stamp, sources, settings.fleet.reconcile_every)
        self.receipts = Receipts(self.store)
        self.waiting = WaitingCalls(self.store)
        self.bills = Bills(self.store)
        self.knowledge = Knowledge(self.store, self.blobs)
        self.locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.post = Post(self.store, bus, self.alarms, self.receipts, sources)

    @property
    def sandboxes(self) -> Sandboxes:
        if self._sandboxes is None:
            raise Unavailable("Projects are out of reach: this node has no [chats].")
        return self._sandboxes

    def log(self, key: AgentKey, head: str) -> Log:
        return Log(self.store, key, head)

    def history(self, key: AgentKey, record: AgentRecord) -> History:
        return History(self.store, self.directory.find, key, record)
