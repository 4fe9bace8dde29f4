"""The errors that cross rooms, named by who is at fault."""


class WakelineError(Exception):
    """Its text is written for the person who must act on it."""


class Refused(WakelineError):
    """The caller is at fault. `code` is stable, and part of the API."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


class Malformed(Refused):
    """The bytes are not JSON, or not Avro."""


class Invalid(Refused):
    """Well formed, but not what was asked for."""


class TooLarge(Refused):
    pass


class Unauthenticated(Refused):
    def __init__(self, detail: str) -> None:
        super().__init__("unauthenticated", detail)


class Forbidden(Refused):
    pass


class RateLimited(Refused):
    def __init__(self, detail: str, retry_after_s: int) -> None:
        super().__init__("rate_limited", detail)
        self.retry_after_s = retry_after_s


class NotFound(Refused):
    pass


class Erased(NotFound):
    def __init__(self) -> None:
        super().__init__("agent_not_found", "The agent was erased.")


class Conflict(Refused):
    pass


class Misconfigured(WakelineError):
    """The operator is at fault, and the process cannot start."""


class Unavailable(WakelineError):
    """A server did not answer. A write that fails like this may still have been applied."""


class Damaged(WakelineError):
    """Stored data breaks an invariant, or was written by a newer version."""
