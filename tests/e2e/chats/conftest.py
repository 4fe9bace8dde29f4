"""One world of each kind with Chats on. A test may restart it, and leaves it running."""

from pathlib import Path

import pytest

from local.bubblewrap import path_with_bubblewrap
from tests.e2e.conftest import KINDS
from tests.e2e.faults import quick
from tests.rig.config import merged, variant
from tests.rig.deployment import Cluster, Embedded
from tests.rig.world import open_world

CONFIG = merged(
    variant("priced", price={"input": 3, "output": 15}),
    variant("small", context_window=8000),
    variant(
        "scout",
        agent={"tools": ["read_file", "write_file", "run_command", "list_projects"]},
        price={"input": 3, "output": 15},
    ),
    {
        "chats": {"chat_model": "openai-chat"},
        "agents": {
            "builder": {"model": "priced", "tools": ["spawn_agent"], "subagents": ["scout"]}
        },
        "presets": {"bare": {"codebase": False}},
        "templates": {
            "shell": {"folder": str(Path(__file__).with_name("template")), "build": "sh build.sh"}
        },
    },
)


@pytest.fixture(scope="session")
def with_bubblewrap():
    return {"PATH": path_with_bubblewrap()}


@pytest.fixture(scope="package", params=KINDS)
async def folder_world(request, tmp_path_factory, with_bubblewrap):
    folder = tmp_path_factory.mktemp(request.param)

    def deploy(config):
        if request.param == "embedded":
            return Embedded(folder, config, with_bubblewrap)
        servers = map(request.getfixturevalue, ["kafka", "cassandra"])
        return Cluster(folder, config, *servers, with_bubblewrap, apis=1)

    async with open_world(deploy, CONFIG, quick(request.param)) as world:
        yield world


@pytest.fixture
def world(folder_world):
    folder_world.begin_test()
    yield folder_world
    folder_world.end_test()
