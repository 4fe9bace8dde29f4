"""Keys, tokens, providers' secrets and what people write reach no log and no metric."""

import asyncio
import json

from aiohttp import web

from tests.e2e.access.callers import create_key, holding, token_for
from tests.rig.config import TOOL_SECRET, variant
from tests.rig.mock_model import calls, errors, fails, raw, says, thinks

TEXT, PROVIDER_KEY = "what-was-written", "sk-the-providers-key"


async def test_no_secret_and_no_text_is_logged_or_counted_even_when_things_fail(private_world):
    config = variant("keyed", api_key_env="MODEL_KEY", retry_for=0), {"log": {"level": "debug"}}
    world = await private_world("embedded", *config, env={"MODEL_KEY": PROVIDER_KEY})
    backend = holding(world, key := await create_key(world, "--tenant", "acme"))
    echo = f"{TEXT} {PROVIDER_KEY}"  # providers quote what they refuse

    async def breaks(request):
        return web.Response(status=500, text=TEXT)

    world.tool("search").answers(TEXT)
    world.tool("charge").answers(breaks)
    use = [calls("search", {"q": TEXT}), calls("charge", {"card": TEXT}), calls("add", {"a": TEXT})]
    replies = [
        [thinks(TEXT), *use, calls(TEXT, f"{{{TEXT}")],
        [says(TEXT)],
        [fails(401, body={"error": {"message": echo}})],
        [fails(500, body=echo)],
        [says(TEXT), errors(message=echo)],
        [raw(f"data: {{{TEXT}\n\n".encode())],
    ]
    agent = await backend.agent("keyed", replies, instructions=TEXT, metadata={TEXT: TEXT})
    results = [await agent.ask(TEXT) for _ in replies[1:]]
    assert [each["status"] for each in results] == ["completed", *["failed"] * 4]
    assert PROVIDER_KEY not in json.dumps([results, await agent.events()])

    token, messages = await token_for(backend, agent, "read", "send"), f"{agent.path}/messages"
    for body in [f"{{{TEXT}", {"content": TEXT, TEXT: 1}, {"content": [TEXT]}]:
        assert (await world.api.post(messages, body, token=token)).status in (400, 422)
    for secret in [f"{key}x", f"{token}x"]:
        assert (await holding(world, secret).api.post(messages, {"content": TEXT})).status == 401
    assert (await world.api.get(f"/v1/{TEXT}", token=token)).status == 403
    head = f"POST {messages}?token={token} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    for rest in [f"Content-Length: 999\r\n\r\n{TEXT}", f"{TEXT}\r\n\r\n"]:  # cut off; not HTTP
        reader, writer = await asyncio.open_connection("127.0.0.1", world.deployment.apis[0].port)
        writer.write(f"{head}{rest}".encode())
        writer.write_eof()
        await reader.read()
        writer.close()

    metrics = (await world.api.get("/metrics")).body.decode()
    await world.deployment.stop()
    log = world.deployment.apis[0].process.log.read_text()
    assert 'code="unauthenticated"' in metrics and "charge" in log
    for secret in [TEXT, PROVIDER_KEY, TOOL_SECRET, key.split("_")[2], token.split(".")[1]]:
        assert secret not in log and secret not in metrics
    assert "acme" not in metrics and agent.id not in metrics
