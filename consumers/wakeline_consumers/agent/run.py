"""A run: one stay of an agent on a node, from the work that it finds to the work that is left."""

from enum import Enum, auto

from wakeline_consumers.agent.calls import Calls
from wakeline_consumers.agent.compaction import Compaction
from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.controls import Controls
from wakeline_consumers.agent.requests import Requests
from wakeline_consumers.agent.turns import Turns
from wakeline_schemas.errors import Erased


class RunEnd(Enum):
    RESTING = auto()  # only a message or a timer can give it more to do
    SUSPENDED = auto()
    ERASED = auto()


class Run:
    def __init__(self, context: Context) -> None:
        self.context = context
        compaction = Compaction(context)
        self._calls = Calls(context)
        self._turns = Turns(context, compaction)
        self._controls = Controls(context, self._calls, self._turns)
        self._requests = Requests(context, self._turns, compaction)

    async def run(self) -> RunEnd:
        context, journal = self.context, self.context.journal
        try:
            if (end := await self._work_unless_erased()) is RunEnd.ERASED:
                await self._controls.stop_for_erasure()
            await journal.finish()
        finally:
            self._calls.abandon()
            context.attention.close()
            journal.abandon()
        return end

    async def _work_unless_erased(self) -> RunEnd:
        try:
            return await self._work()
        except Erased:  # what it inherits may be blanked first, and it still owes final notices
            await self.context.inbox.read()
            if not self.context.inbox.sealed:
                raise
            return RunEnd.ERASED

    async def _work(self) -> RunEnd:
        await self._calls.take_over()
        while True:
            await self.context.inbox.read()
            await self._controls.obey()
            if self.context.inbox.sealed:
                return RunEnd.ERASED
            if not await self._step():
                return RunEnd.SUSPENDED if self._requests.suspended else RunEnd.RESTING

    async def _step(self) -> bool:
        """A boundary, a request and its calls, as far as they go. False: there is nothing to do."""
        if (turn := self.context.control.turn) is None or turn.iteration is None:
            turn = await self._turns.cross()
            self._controls.move_credits()  # a child that finished has given credits back
            if turn is None:
                return self._turns.has_more()
            if not await self._requests.make(turn):
                return False
        return turn.iteration is None or await self._calls.advance(turn, turn.iteration)
