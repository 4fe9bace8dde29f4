"""After a model call: its events, or when and where to try again."""

from typing import Final, NamedTuple

from msgspec.structs import replace

from wakeline_infra.models.error import ModelError
from wakeline_schemas import events as ev
from wakeline_schemas.projections.conversation import Conversation
from wakeline_schemas.state import Control, Turn
from wakeline_schemas.text import clean
from wakeline_schemas.values import TOO_LONG, Failure, Usage

LONG_WAIT_S: Final = 10.0  # from here on, a back-off is shown as waiting

_FIRST_BACKOFF_S: Final = 0.5
_LONGEST_BACKOFF_S: Final = 60.0
_FAILURES_BEFORE_SWITCH: Final = 2
_FOR_GOOD_S: Final = 1e9  # beyond any `retry_for`, however often that begins again
_TOO_LONG_FAILURES: Final = 12  # each compacts, or halves a summarizer's piece
_ERROR_CHARACTERS: Final = 2000


class Retries(NamedTuple):
    for_s: float
    has_fallback: bool


class UsedIds:
    """The ids that a new call must not have, or a late answer to an old call would decide it."""

    def __init__(self, conversation: Conversation, control: Control) -> None:
        self._conversation = conversation
        self._control = control

    def __contains__(self, id: object) -> bool:
        return id in self._conversation.call_ids or id in self._control.waited


def after_reply(blocks: list[ev.Block], usage: Usage, finish: ev.Finish) -> list[ev.Event]:
    events: list[ev.Event] = list(blocks)
    for index in reversed(range(len(blocks))):
        if type(call := blocks[index]) is ev.ToolCall:
            events[index] = replace(call, usage=usage)
            return events
    return [*events, ev.IterationEnd(usage, finish)]


def after_failure(
    turn: Turn, error: ModelError, retries: Retries, now_ms: int, jitter: float
) -> ev.ModelCallFailed:
    failure = Failure(error.code, clean(str(error)[:_ERROR_CHARACTERS]))
    if error.code == TOO_LONG:
        return ev.ModelCallFailed(failure, 0 if turn.too_longs < _TOO_LONG_FAILURES else None)
    left_s = retries.for_s - ((now_ms - turn.failing_since_ms) / 1000 if turn.failures else 0)
    backoff_s = min(_FIRST_BACKOFF_S * 2 ** min(turn.failures, 20), _LONGEST_BACKOFF_S)
    asked_s = min(error.retry_after_s or 0, _FOR_GOOD_S) if error.retryable else _FOR_GOOD_S
    rests_s = max(0, asked_s, min(backoff_s * (1 + jitter) / 2, left_s))
    can_retry = left_s > max(0, asked_s)

    if retries.has_fallback:
        untried = not turn.on_fallback and not turn.other_rests_until_ms
        other_s = max(0, turn.other_rests_until_ms - now_ms) / 1000
        tired = turn.failures + 1 >= _FAILURES_BEFORE_SWITCH or rests_s >= LONG_WAIT_S
        # Once both have failed, the next request goes to whichever is ready first.
        if (tired or not can_retry) if untried else other_s < min(rests_s, left_s):
            return ev.ModelCallFailed(failure, round(other_s, 3), True, round(rests_s, 3))
    return ev.ModelCallFailed(failure, round(rests_s, 3) if can_retry else None)
