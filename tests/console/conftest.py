"""One browser, and one embedded service, for all the console's tests that stop no process."""

from functools import partial

import pytest

from tests.console.browser import open_browser, visiting
from tests.e2e.teams import TEAMS
from tests.rig.deployment import Embedded
from tests.rig.world import open_world


@pytest.fixture(scope="package")
async def browser():
    async with open_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
async def console_world(tmp_path_factory):
    async with open_world(partial(Embedded, tmp_path_factory.mktemp("console")), TEAMS) as world:
        yield world


@pytest.fixture
def world(console_world):
    console_world.begin_test()
    yield console_world
    console_world.end_test()


@pytest.fixture
async def console(browser, world):
    async with visiting(browser, world.deployment.apis[0].url) as visit:
        yield visit


@pytest.fixture
async def private(browser, tmp_path):
    """A world with nothing in it yet, and a visit to it."""
    async with (
        open_world(partial(Embedded, tmp_path), TEAMS) as world,
        visiting(browser, world.deployment.apis[0].url) as visit,
    ):
        yield world, visit
        world.end_test()
