"""Holding a model's stream back until the next beat, on the loop that the service runs on."""

import asyncio
import ssl
from contextlib import asynccontextmanager

import pytest
import uvloop

from tests.e2e.secured.certificates import Authority
from tests.rig.mock_model import PROVIDERS, says, sleeps
from tests.rig.mock_model_client import connected
from wakeline_infra.models import pace
from wakeline_infra.models.pace import Pace


@pytest.fixture(params=["plain", "tls"])
def line(request, tmp_path):
    serving = trusting = None
    if request.param == "tls":
        authority = Authority(tmp_path, "authority")
        serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        serving.load_cert_chain(authority.issue("model", "127.0.0.1"))
        trusting = ssl.create_default_context(cafile=authority.file)

    @asynccontextmanager
    async def held():
        accepted = asyncio.Queue()
        server = await asyncio.start_server(
            lambda _, writer: accepted.put_nowait(writer), "127.0.0.1", ssl=serving
        )
        async with server, asyncio.timeout(30):
            address = server.sockets[0].getsockname()
            reader, writer = await asyncio.open_connection(*address, ssl=trusting)
            model = await accepted.get()
            Pace().hold(writer.transport)
            yield model, reader
            writer.transport.abort()
            model.transport.abort()

    return held


def test_tokens_wait_for_the_beat_and_then_come_with_no_further_packet(line, monkeypatch):
    monkeypatch.setattr(pace, "_BEAT_S", 0.5)

    async def story():
        async with line() as (model, reader):
            reading = asyncio.create_task(reader.readexactly(3))
            model.write(b"one")
            await asyncio.sleep(0.02)
            return reading.done(), await reading

    assert uvloop.run(story()) == (False, b"one")


def test_a_burst_does_not_wait_for_the_beat(line, monkeypatch):
    monkeypatch.setattr(pace, "_BEAT_S", 3600)

    async def story():
        async with line() as (model, reader):
            model.write(b"x" * 40_000)
            return await reader.readexactly(10_000)

    assert uvloop.run(story()) == b"x" * 10_000


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_only_a_long_reply_is_held_back_and_it_comes_whole(provider, monkeypatch):
    held, hold = [], Pace.hold
    monkeypatch.setattr(Pace, "hold", lambda *both: held.append(hold(*both)))
    steps = [says("One."), sleeps(0.02), says("Two."), sleeps(0.02), says("Three.")]
    async with connected(provider) as client:
        monkeypatch.setattr("wakeline_infra.models.hosted.EAGER_S", 3600)
        eager = await client.ask(*steps)
        assert not held
        monkeypatch.setattr("wakeline_infra.models.hosted.EAGER_S", 0)
        monkeypatch.setattr("wakeline_infra.models.hosted.SLOW_S", 3600)
        paced = await client.ask(*steps)
    assert held
    assert [each.text for each in paced] == [each.text for each in eager]
