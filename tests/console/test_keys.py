"""Signing in."""

import asyncio
import subprocess
from functools import partial

import pytest
from playwright.async_api import expect

from local.node import wakeline
from tests.rig.deployment import Embedded
from tests.rig.waiting import eventually
from tests.rig.world import open_world


@pytest.fixture(scope="module")
async def console_world(tmp_path_factory):
    async with open_world(partial(Embedded, tmp_path_factory.mktemp("keys"))) as world:
        yield world


async def keys(world, *arguments):
    command = wakeline("keys", *arguments, *world.deployment.options)
    return (await asyncio.to_thread(subprocess.check_output, command, text=True)).strip()


@pytest.fixture(scope="module")
async def acme(console_world):
    """A tenant's key. The tenant has the agent `ours`."""
    api, key = console_world.api, await keys(console_world, "create", "--tenant", "acme")

    async def is_locked():
        return (await api.get("/v1/agents")).status == 401

    await eventually(is_locked)
    body, headers = {"id": "ours", "type": "anthropic"}, {"Authorization": f"Bearer {key}"}
    (await api.post("/v1/agents", body, headers=headers)).expect(201)
    return key


async def sign_in(console, key, tenant=""):
    await console.page.get_by_label("Key").fill(key)
    await console.page.get_by_label("Tenant").fill(tenant)
    await console.button("Sign in").click()


async def test_a_key_opens_the_page_that_was_asked_for_and_is_in_no_url(console, acme):
    await console.open("agents/ours")
    await sign_in(console, f" {acme} ")
    await console.say("Hello.")
    await expect(console.items("assistant")).to_contain_text("OK.")
    await console.page.reload()
    await expect(console.items("assistant")).to_contain_text("OK.")
    assert console.api_requests("/stream")[0].headers["authorization"] == f"Bearer {acme}"
    assert not any(acme in url for url in [console.page.url, *(r.url for r in console.requests)])
    await console.button("Sign out of acme").click()
    await expect(console.button("Sign in")).to_be_visible()
    assert acme not in await console.page.evaluate("JSON.stringify([sessionStorage, localStorage])")


async def test_what_is_not_a_key_of_that_tenant_is_refused_with_the_reason(console, world, acme):
    headers = {"Authorization": f"Bearer {acme}"}
    minted = await world.api.post("/v1/agents/ours/tokens", {}, headers=headers)
    await console.open()
    for key, tenant, reason in [
        ("wk_wrong", "", "key"),
        ("ключ", "", "ASCII"),
        (acme, "globex", "tenant"),
        (minted.expect(201)["token"], "", "needs a key"),
    ]:
        await sign_in(console, key, tenant)
        await expect(console.page.get_by_role("alert")).to_contain_text(reason, ignore_case=True)


async def test_an_admin_sees_the_tenant_that_it_names_until_its_key_is_revoked(
    console, world, acme
):
    admin = await keys(world, "create", "--admin")
    await console.open("agents")
    await sign_in(console, admin, "globex")
    await expect(console.page.get_by_text("No agents yet")).to_be_visible()
    await console.button("Sign out of globex").click()
    await sign_in(console, admin, "acme")
    await console.link("ours").click()
    await expect(console.page.get_by_role("log")).to_be_visible()
    await keys(world, "revoke", admin)
    await expect(console.page.get_by_label("Key")).to_be_focused()
    await expect(console.page.get_by_role("log")).to_have_count(0)
