"""One look at an agent: load it, keep off if another node still runs it, and else run it."""

import logging
from collections.abc import Callable

from wakeline_consumers.agent.agent import Agent
from wakeline_consumers.agent.catalog import Catalog
from wakeline_consumers.agent.context import Context
from wakeline_consumers.agent.decisions.turns import next_timer_ms
from wakeline_consumers.agent.effects import resend_effects
from wakeline_consumers.agent.run import Run, RunEnd
from wakeline_consumers.fleet.deeds import Deeds
from wakeline_consumers.fleet.heartbeats import Heartbeats
from wakeline_consumers.fleet.stay import NOW, Stay
from wakeline_infra import logs, metrics
from wakeline_infra.control.erasure import finish_erasure
from wakeline_infra.platform import Platform
from wakeline_infra.recent import Recent
from wakeline_infra.trajectory.live import LivePublisher
from wakeline_infra.trajectory.log import INBOX, Fenced
from wakeline_schemas.commits import run_of
from wakeline_schemas.errors import Erased, NotFound, Unavailable
from wakeline_schemas.values import AgentKey

log = logging.getLogger(__name__)

Looked = tuple[RunEnd | None, int | None]  # how a run ended, and when to look again


class Runner:
    def __init__(
        self, platform: Platform, live: LivePublisher, catalog: Catalog, deeds: Deeds
    ) -> None:
        self._deeds = deeds
        self._platform = platform
        self._live = live
        self._catalog = catalog
        self._heartbeats = Heartbeats(platform)
        self._cache: Recent[AgentKey, Agent] = Recent(platform.settings.fleet.cache_mb * 2**20)

    def forget(self, is_gone: Callable[[AgentKey], bool]) -> None:
        for key in filter(is_gone, self._cache.keys()):
            self._cache.pop(key)

    async def look(self, stay: Stay) -> Looked:
        try:
            looked = await self._look(stay)
        except Erased:
            # Or else it is an ancestor that went first, and this agent's turn is yet to come.
            sealed = await self._platform.log(stay.key, INBOX).is_sealed()
            looked = (RunEnd.ERASED, None) if sealed else (None, NOW)
        except NotFound:
            log.warning("Ignored an activation for %s, which does not exist.", stay.key)
            return None, None
        if looked[0] is RunEnd.ERASED:
            try:
                await finish_erasure(self._platform, stay.key)
            except Unavailable as error:
                log.warning("The erasure of %s has to wait. %s", stay.key, error)
                return None, NOW
            finally:
                self._live.doubt(stay.key)  # its streams end at the seal
        return looked

    async def _look(self, stay: Stay) -> Looked:
        platform, key = self._platform, stay.key
        # It is out of the cache while in use, so that a run that fails leaves no copy behind.
        cached = self._cache.pop(key)
        (metrics.CACHE_MISSES if cached is None else metrics.CACHE_HITS).inc()
        agent = cached or await Agent.load(platform, key)
        if agent.cold:
            self._live.doubt(key)
            if agent.head.control.turn is not None:
                held_until_ms = await self._heartbeats.held_until_ms(key)
                if held_until_ms > platform.sources.now_ms():
                    return None, held_until_ms
                if doubt_s := await self._deeds.doubt_s(platform.alarms.shard_of(key)):
                    return None, platform.sources.now_ms() + round(doubt_s * 1000)
            await resend_effects(platform, agent)
            agent.cold = False
        if stay.leaving:
            return None, NOW
        context = Context(platform, self._live, self._catalog, agent, stay)
        if (end := await self._run(stay, context)) is None:
            return None, NOW
        if end is RunEnd.ERASED:
            return end, None
        # A summarizer has one turn, and an agent that runs for long has thousands of them.
        spent = agent.record.summarizes and context.control.turn is None
        if not stay.leaving and not spent:
            self._cache.put(key, agent, agent.weight_bytes)
        if end is RunEnd.SUSPENDED:
            return end, NOW
        return end, next_timer_ms(context.control, context.backs_off)

    async def _run(self, stay: Stay, context: Context) -> RunEnd | None:
        """None if this copy of the agent can no longer be trusted."""
        stay.context, stay.share, stay.fenced = context, context.share, False
        logs.RUN.set(run_of(context.journal.token))
        try:
            return await Run(context).run()
        except Fenced:
            metrics.FENCED.inc()
            # Refused at once, the copy was only stale. Refused later, another run has the agent.
            stay.fenced, stay.nudged = True, not context.journal.has_committed
            return None
        finally:
            stay.context = None
