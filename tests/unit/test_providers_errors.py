"""How the hosted providers fail, and how they find their server and key."""

import asyncio
import socket
import time
import traceback
from contextlib import suppress
from email.utils import formatdate

import pytest

from tests.rig.garbage import frames_in_cycles
from tests.rig.mock_model import PROVIDERS, closes, errors, fails, hangs, hangs_up, raw, says
from tests.rig.mock_model_client import connected
from wakeline_infra.models import providers
from wakeline_infra.models.endpoint import Endpoint
from wakeline_infra.models.error import ModelError
from wakeline_infra.models.hosted import ERROR_CHARACTERS
from wakeline_infra.models.sse import EVENT_BYTES
from wakeline_schemas.errors import Misconfigured
from wakeline_schemas.settings import ModelSettings

KEYS = {"ANTHROPIC_API_KEY": "for-anthropic", "OPENAI_API_KEY": "for-openai"}


@pytest.fixture(params=PROVIDERS)
async def client(request):
    async with connected(request.param) as client:
        yield client


one_provider = pytest.mark.parametrize("client", ["openai-chat"], indirect=True)


async def failure(client, *steps) -> ModelError:
    with pytest.raises(ModelError) as raised:
        await client.ask(*steps)
    return raised.value


async def test_only_statuses_that_may_pass_are_retried(client):
    passing = [408, 409, 429, 500, 502, 503, 529]
    for status in [400, 401, 402, 403, 404, 422, *passing]:
        error = await failure(client, fails(status))
        assert error.retryable == (status in passing)
        assert f"The mock model answered {status}." in str(error)


@one_provider
async def test_retry_after_is_read_in_each_of_its_forms(client):
    async def wait_s(value, **headers):
        return (await failure(client, fails(429, value, **headers))).retry_after_s

    assert await wait_s(7) == 7
    assert await wait_s(7, headers={"retry-after-ms": "1500"}) == 1.5
    assert 3000 < await wait_s(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert await wait_s(formatdate(0, usegmt=True)) == 0
    for nonsense in (None, "soon", "nan", "inf", "-1", "1 Jan 99999999999 00:00:00 GMT"):
        assert await wait_s(nonsense) is None


async def test_a_spent_quota_is_not_retried(client):
    body = {"error": {"code": "insufficient_quota", "message": "Pay."}}
    assert not (await failure(client, fails(429, body=body))).retryable
    assert not (await failure(client, errors("insufficient_quota"))).retryable


async def test_a_prompt_that_is_too_long_has_a_code_of_its_own(client):
    in_stream = await failure(client, errors("context_length_exceeded"))
    client.mock.window = 10
    for error in (in_stream, await failure(client)):
        assert (error.code, error.retryable) == ("context_window_exceeded", False)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (413, "<html>"),
        (400, {"error": {"type": "request_too_large"}}),
        (400, "Request Entity Too Large"),
        (429, {"error": {"code": "rate_limit_exceeded", "message": "Request too large for m-1."}}),
        (400, {"error": {"message": "An image is over the size for many-image requests."}}),
    ],
)
async def test_a_request_that_is_too_large_counts_as_a_full_window(client, status, body):
    error = await failure(client, fails(status, body=body))
    assert (error.code, error.retryable) == ("context_window_exceeded", False)


@pytest.mark.parametrize(
    "fault",
    [closes(), closes(abruptly=True), errors(), errors("rate_limit_error"), raw(b"data: {\n\n")],
)
async def test_a_stream_that_breaks_off_is_retried(client, fault):
    assert (await failure(client, says("Half"), fault)).retryable


@one_provider
async def test_done_with_no_finish_is_not_a_whole_reply(client):
    assert (await failure(client, says("Half"), raw(b"data: [DONE]\n\n"), closes())).retryable


async def test_a_lasting_error_in_the_stream_is_not_retried(client):
    error = await failure(client, errors("invalid_request_error", "No such thing."))
    assert not error.retryable and "No such thing." in str(error)


@one_provider
async def test_a_refused_connection_is_retried(client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client.configure(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        assert (await failure(client)).retryable


@one_provider
async def test_a_connection_that_drops_before_any_answer_is_tried_once_more(client):
    client.mock.script([hangs_up()], [says("Here.")], [hangs_up()], [hangs_up()])
    await client.model.reply(client.prompt(), client.reply)
    with pytest.raises(ModelError) as raised:
        await client.model.reply(client.prompt(), client.reply)
    assert raised.value.retryable and len(client.mock.requests) == 4


async def test_an_answer_in_another_format_fails_at_once(client):
    page = fails(200, body="<html>", headers={"Content-Type": "text/html"})
    for step in (page, fails(200, body={"choices": []}), raw(b"data: [1]\n\n")):
        assert not (await failure(client, step)).retryable


@one_provider
@pytest.mark.parametrize(
    "piece", [b"x" * 1024, b"data: " + b"x" * 1024 + b"\n"], ids=["line", "lines"]
)
async def test_an_event_cannot_grow_without_end(client, piece):
    error = await failure(client, raw(piece * (EVENT_BYTES // 1024 + 1)), hangs())
    assert error.code == "reply_too_large"


@one_provider
async def test_any_error_body_becomes_one_short_line(client):
    for body in (b"\xff\n" * 100_000, b"[" * 50_000, b'{"error": "\\ud800"}', b"null", b""):
        text = str(await failure(client, fails(400, body=body)))
        assert text.encode() and len(text) <= ERROR_CHARACTERS and "\n" not in text


async def test_a_redirect_is_not_followed(client):
    elsewhere = {"Location": f"{client.mock.base_url}/messages"}
    assert not (await failure(client, fails(307, headers=elsewhere))).retryable
    assert len(client.mock.requests) == 1


async def test_secrets_are_sent_and_never_appear_in_an_error(client):
    environ = {"KEY": "sk-first\n", "TOKEN": "Token tk-second"}
    client.configure(environ, api_key_env="KEY", headers_env={"X-Gate": "TOKEN"})
    quoted = "Bad: sk-first, tk-second"
    for step in (fails(401, body=quoted), errors("authentication_error", quoted)):
        error = await failure(client, step)
        assert "Bad: [hidden], [hidden]" in str(error)
        assert error.__context__ is None and "sk-" not in "".join(traceback.format_exception(error))
    headers = client.mock.requests[0].headers
    assert headers["x-gate"] == "Token tk-second"
    if client.provider == "anthropic":
        assert (headers["x-api-key"], headers["anthropic-version"]) == ("sk-first", "2023-06-01")
    else:
        assert headers["authorization"] == "Bearer sk-first"


async def test_a_default_key_is_never_sent_to_another_server(client):
    client.configure(KEYS)
    await client.ask()
    assert not {"authorization", "x-api-key"} & set(map(str.lower, client.mock.requests[0].headers))


@pytest.mark.parametrize(
    ("provider", "url", "key"),
    [
        ("anthropic", "https://api.anthropic.com/v1/messages", "for-anthropic"),
        ("openai", "https://api.openai.com/v1/responses", "Bearer for-openai"),
        ("openai-chat", "https://api.openai.com/v1/chat/completions", "Bearer for-openai"),
    ],
)
def test_with_no_base_url_the_provider_gets_its_own_key(provider, url, key):
    endpoint = Endpoint(providers.PROVIDERS[provider], ModelSettings(provider=provider), KEYS, "m")
    assert str(endpoint.url) == url and key in endpoint.headers.values()


async def test_a_base_url_may_be_written_in_any_usual_way(client):
    root = client.mock.base_url.removesuffix("/v1")
    bare = ["", "/"] if client.provider == "anthropic" else []
    for ending in ["/v1/", "/v1?api-version=1", *bare]:
        client.configure(base_url=root + ending)
        await client.ask()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"base_url": None}, "api_key_env: .*_API_KEY"),
        ({"api_key_env": "ABSENT"}, "api_key_env: .*ABSENT"),
        ({"headers_env": {"X-Gate": "ABSENT"}}, "headers_env.X-Gate: .*ABSENT"),
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "base_url: "),
        ({"base_url": "http://127.0.0.1:port"}, "base_url: "),
        ({"options": {"stream": False}}, "options.stream: "),
    ],
)
async def test_a_mistake_in_the_settings_gets_one_line_that_names_the_key(client, settings, named):
    with pytest.raises(Misconfigured, match=rf"^models\.main\.{named}.*\Z"):
        client.configure(**settings)


@one_provider
@pytest.mark.parametrize("steps", [[fails(503)], [says("Hal"), hangs_up()], None])
async def test_a_failure_leaves_no_cycle_that_holds_the_request(client, steps):
    with socket.socket() as unheard, frames_in_cycles() as frames:
        unheard.bind(("127.0.0.1", 0))
        if steps is None:
            client.configure(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with suppress(ModelError):
            await client.ask(*steps or [says("Unheard.")])
        await asyncio.sleep(0)
    assert [name for name in frames if name.startswith("HostedModel")] == []
