"""Each test runs with both clients. The async one is driven through a loop of the test's own."""

import asyncio
import inspect
from contextlib import ExitStack, closing

import pytest

from tests.client.stand_in import StandIn
from tests.unit.cli_rig import Service
from wakeline import AsyncClient, Client


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("client"))
    with service.processes:
        service.start()
        yield service


class Driven:
    def __init__(self, client, loop):
        self._client, self._run = client, loop.run_until_complete

    def __getattr__(self, name):
        def method(*arguments, **named):
            work = getattr(self._client, name)(*arguments, **named)
            return self._items(work) if inspect.isasyncgen(work) else self._run(work)

        return method

    def _items(self, work):
        try:
            while (item := self._run(anext(work, None))) is not None:
                yield item
        finally:
            self._run(work.aclose())


@pytest.fixture(params=["blocking", "async"])
def connect(request, monkeypatch):
    monkeypatch.delenv("WAKELINE_KEY", raising=False)
    with closing(asyncio.new_event_loop()) as loop, ExitStack() as stack:

        def connect(url, **options):
            if request.param == "blocking":
                return stack.enter_context(Client(url, **options))
            return stack.enter_context(closing(Driven(AsyncClient(url, **options), loop)))

        yield connect
        stack.close()
        loop.run_until_complete(loop.shutdown_asyncgens())


@pytest.fixture
def client(connect, service):
    return connect(service.url)


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that a client meant to sleep. Its clock moves on by them at once."""
    pauses = []

    async def sleep(_, seconds):
        pauses.append(seconds)

    monkeypatch.setattr("wakeline.client.wire.BlockingWire.sleep", sleep)
    monkeypatch.setattr("wakeline.client.wire.AsyncWire.sleep", sleep)
    monkeypatch.setattr("wakeline.client.retries.monotonic", lambda: sum(pauses))
    return pauses
