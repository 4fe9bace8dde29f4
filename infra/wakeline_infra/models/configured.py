"""A configured model: its provider, with the limits and the price that the operator gave it."""

import asyncio
import hashlib
import logging
from typing import Final

from wakeline_infra import metrics
from wakeline_infra.fairness import FairSlots
from wakeline_infra.logs import Raised
from wakeline_infra.models.error import ModelError
from wakeline_infra.models.interface import Model
from wakeline_infra.models.reply import Reply
from wakeline_schemas.events import Block
from wakeline_schemas.projections.prompt import Prompt
from wakeline_schemas.settings import ModelSettings
from wakeline_schemas.values import NO_USAGE, Usage

log = logging.getLogger(__name__)

_CHECKS_PER_TIMEOUT: Final = 8
_TOKEN_KINDS: Final = ("input", "output", "cache_read", "cache_write")


class ConfiguredModel:
    def __init__(self, name: str, settings: ModelSettings, format: str, model: Model) -> None:
        self.name = name
        self.settings = settings
        self.format = format
        self._model = model
        self.slots = FairSlots(settings.max_concurrency)
        where = f"{settings.provider} {settings.base_url or settings.target}".partition("?")[0]
        self.origin = hashlib.sha256(where.encode()).hexdigest()[:8]
        self._seconds = metrics.MODEL_SECONDS.labels(name)
        self._credits = metrics.CREDITS.labels(name)
        self._failures = metrics.MODEL_FAILURES.labels(name)
        self._tokens = {kind: metrics.TOKENS.labels(name, kind) for kind in _TOKEN_KINDS}

    async def call(self, prompt: Prompt, reply: Reply) -> list[Block]:
        """Raises only `ModelError`. Either way, `reply.usage` has its price afterwards."""
        loop = asyncio.get_running_loop()
        started = loop.time()
        try:
            async with asyncio.timeout(None) as deadline:
                watchdog = _Watchdog(reply, deadline, self.settings.idle_timeout)
                try:
                    await self._model.reply(prompt, reply)
                finally:
                    watchdog.timer.cancel()
                    reply.usage = self._priced(reply)
            return reply.blocks()
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # Users' own models run here, so this is a task's edge.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self._failures.inc()
            raise self._explain(error, deadline.expired()) from None
        finally:
            self._seconds.observe(loop.time() - started)

    def _explain(self, error: BaseException, timed_out: bool) -> ModelError:
        if isinstance(error, ModelError):
            return error
        if timed_out:
            message = f"The model wrote nothing for {self.settings.idle_timeout:g} seconds."
            return ModelError(message, code="model_timeout", retryable=True)
        log.error("The model %s raised.", self.name, exc_info=Raised(error))
        return ModelError(f"The model raised {type(error).__name__}: {error}")

    def _priced(self, reply: Reply) -> Usage:
        usage, reply.usage = reply.usage, NO_USAGE  # so that a broken one is never stored
        if usage is NO_USAGE:
            return usage
        counts = [min(max(int(getattr(usage, kind)), 0), 2**40) for kind in _TOKEN_KINDS]
        for counter, count in zip(self._tokens.values(), counts, strict=True):
            if count:
                counter.inc(count)
        input, output, cache_read, cache_write = counts
        credits = 0.0
        if (price := self.settings.price) is not None:
            credits = (
                input * price.input
                + output * price.output
                + cache_read * (price.input if price.cache_read is None else price.cache_read)
                + cache_write * (price.input if price.cache_write is None else price.cache_write)
            ) / 1e6
            self._credits.inc(credits)
        return Usage(input, output, cache_read, cache_write, credits)


class _Watchdog:
    """Looks at the reply now and then, which is far cheaper than moving a timer for each token."""

    def __init__(self, reply: Reply, deadline: asyncio.Timeout, idle_s: float) -> None:
        self._reply = reply
        self._deadline = deadline
        self._interval_s = idle_s / _CHECKS_PER_TIMEOUT
        self._progress = self._silent_checks = 0
        self.timer = asyncio.get_running_loop().call_later(self._interval_s, self._check)

    def _check(self) -> None:
        silent = self._reply.progress == self._progress
        self._progress = self._reply.progress
        self._silent_checks = self._silent_checks + 1 if silent else 0
        if self._silent_checks == _CHECKS_PER_TIMEOUT:
            self._deadline.reschedule(0)
        else:
            self.timer = asyncio.get_running_loop().call_later(self._interval_s, self._check)
