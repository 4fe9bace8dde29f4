"""Decorators that make one coroutine a blocking method of one client, and async in the other."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from wakeline.client.session import Session
from wakeline.client.wire import AsyncWire, BlockingWire, drain, finish

P = ParamSpec("P")
T = TypeVar("T")


class Connected:
    _wire: ClassVar[type[BlockingWire | AsyncWire]]

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        tenant: str | None = None,
        timeout: float = 60.0,
        retry_for: float = 30.0,
    ) -> None:
        """`url` and `key` default to WAKELINE_URL and WAKELINE_KEY. Times are in seconds."""
        self._session = Session(self._wire, url, key, tenant, timeout, retry_for)


class Blocking(Connected):
    _wire = BlockingWire


class Awaited(Connected):
    _wire = AsyncWire


class _Method:
    def __init__(self, written: Callable[..., Any], run: Callable[[Any], Any]) -> None:
        update_wrapper(self, written)  # type: ignore[arg-type]
        self._written = written
        self._blocking = wraps(written)(lambda *args, **named: run(written(*args, **named)))

    def _bound(self, client: object) -> Any:
        method = self._blocking if isinstance(client, Blocking) else self._written
        return self if client is None else MethodType(method, client)


class route(_Method, Generic[P, T]):
    """A call with one result."""

    def __init__(self, written: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        super().__init__(written, finish)

    @overload
    def __get__(self, client: None, _: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, _: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaited, _: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, _: type) -> Any:
        return self._bound(client)


class listing(_Method, Generic[P, T]):
    """A call whose results are fetched as they are iterated over."""

    def __init__(self, written: Callable[Concatenate[Any, P], AsyncGenerator[T, None]]) -> None:
        super().__init__(written, drain)

    @overload
    def __get__(self, client: None, _: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, _: type) -> Callable[P, Generator[T, None, None]]: ...
    @overload
    def __get__(self, client: Awaited, _: type) -> Callable[P, AsyncGenerator[T, None]]: ...
    def __get__(self, client: object, _: type) -> Any:
        return self._bound(client)
