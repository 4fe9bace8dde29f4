"""A service is open on loopback until it has had a key. From then on a key names the tenant."""

import asyncio
import re
import stat

import pytest

from local.errors import SetupError
from local.node import wakeline
from local.process import run
from tests.e2e.access.callers import PAGE, create_key, holding, keys, revoke_key, token_for
from tests.rig.mock_model import hangs

UNAUTHENTICATED = 401, "unauthenticated"


async def on_every_node(world, path="/v1/access"):
    return {(await world.api.get(path, node=node)).status for node in world.deployment.apis}


async def until_it_ends(stream):
    while await stream.next() is not None:
        pass


async def test_keys_are_required_from_the_first_and_hold_until_revoked(private_world, kind):
    world = await private_world(kind, {"api": {"cors_origins": [PAGE]}}, workers=1)
    assert await world.api.read("/v1/access") == {"tenant": "default", "kind": "open"}
    agent = await world.agent(replies=[[hangs()]])
    early = holding(world, await token_for(world, agent))
    page = {"Origin": PAGE}
    assert (await early.api.get(agent.path, headers=page)).status == 200
    assert (await early.api.get("/v1/agents")).problem == (403, "forbidden_token")
    assert (await world.api.get(agent.path, headers=page)).problem == (403, "forbidden_origin")

    async with agent.stream() as stream:
        creating = asyncio.create_task(create_key(world, "--tenant", "default"))
        while not creating.done():  # so that each node has only just read that there is no key
            await on_every_node(world)
            await asyncio.wait([creating], timeout=0.1)
        backend = holding(world, key := creating.result())
        assert await on_every_node(world) == await on_every_node(early) == {401}
        assert await on_every_node(backend, agent.path) == {200}
        await until_it_ends(stream)
    for node in world.deployment.nodes:
        scraped = await world.api.get("/metrics", headers={"Host": "node.internal"}, node=node)
        assert scraped.status == 200

    browser = holding(world, await token_for(backend, agent))
    message = await backend.existing(agent.id).send("Take your time.")
    async with (
        backend.existing(agent.id).stream() as by_key,
        browser.existing(agent.id).stream() as by_token,
    ):
        waiting = asyncio.create_task(backend.api.get(f"{agent.path}/messages/{message}", wait=600))
        await by_token.until("IterationStart")
        assert await on_every_node(browser) == {200}
        await revoke_key(world, key)
        for caller in (backend, browser, world):
            assert await on_every_node(caller) == {401}
        await asyncio.gather(until_it_ends(by_key), until_it_ends(by_token))
        assert (await waiting).status == 202

    await world.deployment.apis[0].kill()
    await world.deployment.apis[0].start()
    assert await on_every_node(world) == {401}


async def test_a_key_that_was_made_in_another_folder_is_not_taken_for_the_default_tenants(
    private_world, tmp_path
):
    world = await private_world("embedded")
    stray = await keys(["--data", str(tmp_path / "elsewhere")], "create", "--tenant", "acme")
    answer = await holding(world, stray.stdout.strip()).api.get("/v1/access")
    assert answer.problem == (401, "unauthenticated") and b"--data" in answer.body
    # Some front ends insist on a key, and are given any word.
    assert (await holding(world, "unused").api.read("/v1/access"))["kind"] == "open"


async def test_a_key_can_be_made_before_the_first_start_and_is_stored_hashed(tmp_path):
    options = ["--data", tmp_path / "data"]
    made = await keys(options, "create", "--tenant", "acme", "--name", "shop\x1b[2J\nfront")
    assert re.fullmatch(r"wk_\w+\n", made.stdout)
    _, id, secret = made.stdout.strip().split("_")
    stored = b"".join(file.read_bytes() for file in (tmp_path / "data").iterdir())
    assert id.encode() in stored and secret.encode() not in stored
    assert stat.S_IMODE((tmp_path / "data" / "wakeline.db").stat().st_mode) == 0o600

    assert (await keys(options, "revoke", id)).stdout == f"Revoked {id}.\n"
    _, row = (await keys(options, "list")).stdout.splitlines()
    assert re.fullmatch(rf"{id} +acme +\S+Z +\S+Z +shop\\u001b\[2J front", row)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["create", "--tenant", "a/b"], "--tenant must be"),
        (["create", "--tenant", ""], "--tenant must be"),
        (["revoke", "wk_mistyped"], "no such key"),
    ],
)
async def test_the_command_names_a_mistake(nobody, arguments, reason):
    done = await keys(nobody.deployment.options, *arguments)
    assert (done.returncode, done.stdout) == (1, "") and reason in done.stderr


async def test_a_service_with_a_key_may_listen_beyond_loopback(nobody):
    # The port is taken, so it gets as far as trying, and nothing is exposed.
    address = "--host", "0.0.0.0", "--port", str(nobody.deployment.apis[0].port)
    command = wakeline("serve", *nobody.deployment.options, *address)
    with pytest.raises(SetupError, match=r"Cannot listen on 0\.0\.0\.0"):
        await asyncio.to_thread(run, "wakeline", command, timeout_s=60)


async def test_only_the_whole_key_in_the_header_counts(nobody, acme):
    key = acme.secret
    wrong = key[:-1] + "01"[key[-1] == "0"]
    unknown = f"wk_{'a' * 16}_{'0' * 64}"
    for header in [*(f"Bearer {each}" for each in (wrong, unknown, key[:19], "é", "")), key]:
        answer = await nobody.api.get("/v1/agents", headers={"Authorization": header})
        assert answer.problem == UNAUTHENTICATED
        assert answer.headers["WWW-Authenticate"].startswith("Bearer")
    assert (await nobody.api.get("/v1/agents", token=key)).problem == UNAUTHENTICATED
    headers = {"Authorization": f"bearer  {key}", "Host": "agents.example"}
    assert (await nobody.api.get("/v1/agents", headers=headers)).status == 200


async def test_what_holds_no_tenants_data_needs_no_key(nobody):
    for path in ["/", "/docs", "/openapi.json", "/metrics", "/healthz", "/readyz"]:
        assert (await nobody.api.get(path)).status == 200


async def test_two_tenants_can_use_the_same_id(acme, rival):
    ours, theirs = [await each.agent(id="twin") for each in (acme, rival)]
    await ours.ask("Ours.", id="m")
    await theirs.ask("Theirs.", id="m")
    assert [each["content"] for each in await ours.events("UserMessage")] == ["Ours."]
    assert [each["content"] for each in await theirs.events("UserMessage")] == ["Theirs."]


async def test_only_an_admin_key_names_another_tenant(nobody, acme, rival, admin):
    agent = await acme.agent()
    assert await admin.api.read("/v1/access") == {"tenant": "default", "kind": "admin"}
    assert (await admin.api.get(agent.path)).problem == (404, "agent_not_found")

    async def read(caller, tenant):
        return await caller.api.get(agent.path, headers={"Wakeline-Tenant": tenant})

    assert (await read(admin, "acme")).status == (await read(acme, "acme")).status == 200
    assert (await read(rival, "acme")).problem == (403, "forbidden_tenant")
    assert (await read(admin, "acme/x")).problem == (422, "invalid_request")
    page = holding(nobody, await token_for(holding(nobody, admin.secret, "acme"), agent))
    assert await page.api.read("/v1/access") == {"tenant": "acme", "kind": "token"}
    assert (await read(page, "rival")).problem == (403, "forbidden_tenant")


async def test_each_key_and_each_token_has_a_rate_of_its_own(private_world):
    limits = {"rate_limit": 0.001, "token_rate_limit": 0.001}
    world = await private_world("embedded", {"api": limits})
    agent = await world.agent()
    made = await asyncio.gather(*(create_key(world, "--admin") for _ in "ab"))
    backends = [holding(world, key) for key in made]
    browsers = [holding(world, await token_for(each, agent)) for each in backends]
    assert [(await each.api.get(agent.path)).status for each in browsers] == [200, 200]
    for caller in (*backends, *browsers):
        answer = await caller.api.get(agent.path)
        assert answer.problem == (429, "rate_limited")
        assert 700 < int(answer.headers["Retry-After"]) <= 1000
