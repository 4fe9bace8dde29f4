"""One embedded service that has keys, and its callers."""

import asyncio
from functools import partial

import pytest

from local.bubblewrap import path_with_bubblewrap
from tests.e2e.access.callers import PAGE, create_key, holding, token_for
from tests.e2e.chats.conftest import CONFIG as CHATS
from tests.e2e.teams import TEAMS
from tests.rig.deployment import Embedded
from tests.rig.world import open_world

CONFIG = {"api": {"cors_origins": [PAGE, "HTTP://Localhost:80/"], "token_rate_limit": 10_000}}


@pytest.fixture(scope="package")
async def keyed(tmp_path_factory):
    deploy = partial(
        Embedded, tmp_path_factory.mktemp("keyed"), env={"PATH": path_with_bubblewrap()}
    )
    async with open_world(deploy, TEAMS, CHATS, CONFIG) as w:
        whose = ["--tenant", "acme"], ["--tenant", "rival"], ["--admin"]
        yield w, await asyncio.gather(*(create_key(w, *each) for each in whose))


@pytest.fixture
def nobody(keyed):
    keyed[0].begin_test()
    yield keyed[0]
    keyed[0].end_test()


@pytest.fixture
def acme(nobody, keyed):
    return holding(nobody, keyed[1][0])


@pytest.fixture
def rival(nobody, keyed):
    return holding(nobody, keyed[1][1])


@pytest.fixture
def admin(nobody, keyed):
    return holding(nobody, keyed[1][2])


@pytest.fixture
def browser(nobody, acme):
    """`await browser(agent, *scopes)`: the world, as one of acme's pages has it."""

    async def opened(agent, *scopes, **fields):
        return holding(nobody, await token_for(acme, agent, *scopes, **fields))

    return opened
