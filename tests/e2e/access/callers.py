"""The `keys` command, and clients that carry what it prints."""

import asyncio
import subprocess
from copy import copy

from local.node import wakeline
from tests.rig.api import Api

PAGE = "https://shop.example"


async def keys(options, *arguments):
    command = wakeline("keys", *arguments, *options)
    return await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)


async def create_key(world, *arguments):
    done = await keys(world.deployment.options, "create", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.removesuffix("\n")


async def revoke_key(world, key):
    done = await keys(world.deployment.options, "revoke", key)
    assert done.returncode == 0, done.stderr


class _WithHeaders:
    def __init__(self, http, headers):
        self._http, self._headers = http, headers

    def request(self, method, url, headers=None, **options):
        return self._http.request(method, url, headers=self._headers | (headers or {}), **options)

    def get(self, url, **options):
        return self.request("GET", url, **options)


def holding(world, secret, tenant=None):
    """The same world, for a caller with this key or token."""
    headers = {"Authorization": f"Bearer {secret}"} | (
        {"Wakeline-Tenant": tenant} if tenant else {}
    )
    seen = copy(world)
    seen.api = Api(world.deployment, _WithHeaders(world.api.http, headers))
    seen.secret = secret
    return seen


async def token_for(backend, agent, *scopes, **fields):
    body = {"scopes": list(scopes), **fields} if scopes else fields
    return (await backend.api.post(f"{agent.path}/tokens", body)).expect(201)["token"]
