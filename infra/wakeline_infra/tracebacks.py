"""An error points to its frames, and they often point back. The cycle keeps all that they hold."""


def drop_tracebacks(error: BaseException | None) -> None:
    """Of an error that has been dealt with, and of those that led to it."""
    if error is not None and error.__traceback__ is not None:
        error.__traceback__ = None
        drop_tracebacks(error.__cause__)
        drop_tracebacks(error.__context__)
