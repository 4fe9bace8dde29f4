"""Whether a failed request is sent again, and when."""

import random
import re
from email.utils import parsedate_to_datetime
from time import monotonic, time
from typing import Final

from wakeline_schemas.errors import WakelineError

_FIRST_PAUSE_S: Final = 0.1
_LONGEST_PAUSE_S: Final = 2.0


class Setback(Exception):
    """A failure that may pass. Unless it is `harmless`, the request may have been applied."""

    def __init__(self, error: WakelineError, harmless: bool, asked_s: float = 0.0) -> None:
        self.error = error
        self.harmless = harmless
        self.asked_s = asked_s


class Retries:
    """For one run of failures. Its time counts from the first of them."""

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._since: float | None = None
        self._pause_s = _FIRST_PAUSE_S

    def pause_after(self, setback: Setback) -> float | None:
        """None when the next attempt would come too late."""
        now = monotonic()
        self._since = now if self._since is None else self._since
        pause_s = max(setback.asked_s, self._pause_s * random.uniform(0.5, 1))
        self._pause_s = min(self._pause_s * 2, _LONGEST_PAUSE_S)
        return pause_s if now - self._since + pause_s <= self._patience_s else None


def seconds_asked(retry_after: str) -> float:
    """The header has seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time())
    except (ValueError, OverflowError):
        return 0.0
