"""The dashboards and alerts, against a real Prometheus that scrapes a cluster under load."""

import asyncio
import math
import re
from functools import partial
from itertools import product

import aiohttp
import pytest

from local.prometheus import Prometheus
from tests.deploy.files import ALERTS, MONITORING, dashboards, panels, read_yaml, rules
from tests.rig.config import variant
from tests.rig.deployment import Cluster
from tests.rig.mock_model import calls, says
from tests.rig.waiting import eventually
from tests.rig.world import open_world

GRID_COLUMNS = 24


def scraping(cluster):
    """The deployed configuration, with these nodes for Compose's, and a quicker pace."""
    settings = read_yaml("prometheus/prometheus.yml")
    for job in settings["scrape_configs"]:
        (role,) = job.pop("dns_sd_configs")[0]["names"]
        nodes = [each.url.removeprefix("http://") for each in cluster.nodes if each.role == role]
        job["static_configs"] = [{"targets": nodes}]
    pace = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    return settings | {"global": pace, "rule_files": [str(ALERTS)]}


async def keep_talking(world, done):
    async def search_first(request):
        return [calls("search")] if len(agent.requests) % 2 else [says("Found it.")]

    agent = await world.agent("priced", respond=search_first)
    async with agent.stream():
        while not done.is_set():
            assert (await agent.ask("Find it."))["status"] == "completed"


async def keep_browsing(world, done):
    (await world.api.post("/v1/workspaces", {"id": "acme", "name": "Acme"})).expect(201)
    projects = "/v1/workspaces/acme/projects"
    (await world.api.post(projects, {"id": "shop", "name": "Shop"})).expect(201)
    while not done.is_set():
        await world.api.read(f"{projects}/shop/files")


USERS = [keep_browsing, *[keep_talking] * 4]


@pytest.fixture(scope="module")
async def prometheus(tmp_path_factory, kafka, cassandra):
    """A function that calls its API."""

    async def get(path, **query):
        async with aiohttp.request("GET", f"{server.url}/api/v1/{path}", params=query) as response:
            assert response.status == 200, (query, await response.text())
            return (await response.json())["data"]

    chats = {"chats": {"builder_model": "priced"}}
    deploy = partial(Cluster, tmp_path_factory.mktemp("cluster"), apis=1)
    priced, done = variant("priced", price={"input": 3, "output": 15}), asyncio.Event()
    async with open_world(
        partial(deploy, kafka=kafka, cassandra=cassandra), priced | chats
    ) as world:
        with Prometheus(
            tmp_path_factory.mktemp("prometheus"), scraping(world.deployment)
        ) as server:
            load = asyncio.gather(*(user(world, done) for user in USERS))
            yield get
            done.set()
            await load
        world.end_test()


async def values(prometheus, expression):
    query = re.sub(r"\$__(rate_interval|range)", "1m", expression)
    found = (await prometheus("query", query=query))["result"]
    return [value for each in found if math.isfinite(value := float(each["value"][1]))]


async def test_every_query_of_every_panel_returns_data(prometheus):
    waiting = {target["expr"] for panel in panels() for target in panel["targets"]}
    assert len(waiting) >= len(panels())

    async def all_have_data():
        waiting.difference_update([each for each in waiting if await values(prometheus, each)])
        return not waiting

    try:
        await eventually(all_have_data)
    finally:
        assert not waiting


async def test_a_healthy_cluster_has_the_series_of_every_alert_and_raises_none(prometheus):
    selector = r"\b(?:wakeline_\w+|up)\b(?:\{.*?\})?"
    for each in {
        found for rule in rules().values() for found in re.findall(selector, rule["expr"])
    }:
        await eventually(partial(values, prometheus, each))

    async def all_evaluated():
        (group,) = (await prometheus("rules"))["groups"]
        return all(rule["health"] == "ok" for rule in group["rules"])

    await eventually(all_evaluated)
    assert await values(prometheus, 'ALERTS{alertstate="firing"}') == []


async def test_every_metric_is_on_a_dashboard_and_in_the_manual(prometheus):
    await eventually(partial(values, prometheus, "wakeline_sandbox_calls_total"))
    ours = re.compile(r"wakeline_\w+(?<!_created)")
    exported = list(filter(ours.fullmatch, await prometheus("metadata")))
    queries = " ".join(target["expr"] for panel in panels() for target in panel["targets"])
    assert exported
    assert [each for each in exported if each not in queries] == []
    assert [each for each in exported if f"`{each.split('_', 1)[1]}`" not in MONITORING] == []


def test_every_panel_has_a_description_and_a_unit():
    for panel in panels():
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"], panel["title"]


@pytest.mark.parametrize("dashboard", dashboards(), ids=lambda each: each["uid"])
def test_panels_fill_the_grid_with_no_gap_and_no_overlap(dashboard):
    cells = sorted(
        cell
        for at in (panel["gridPos"] for panel in dashboard["panels"])
        for cell in product(range(at["y"], at["y"] + at["h"]), range(at["x"], at["x"] + at["w"]))
    )
    assert cells == list(product(range(cells[-1][0] + 1), range(GRID_COLUMNS)))
