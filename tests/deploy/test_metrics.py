"""What a node's metrics and log say of what happened."""

import json
import re
from functools import partial

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.files import CHECKOUT
from tests.rig.config import variant
from tests.rig.deployment import Embedded
from tests.rig.mock_mcp import MockMcp
from tests.rig.mock_model import calls, fails, says, sleeps
from tests.rig.waiting import eventually
from tests.rig.world import open_world
from wakeline_infra import metrics

PRICE = {"input": 3, "output": 15, "cache_read": 0.5}


@pytest.fixture(scope="module")
async def measured_world(tmp_path_factory):
    async with MockMcp(tmp_path_factory.mktemp("mcp")) as server:
        changes = [
            {"log": {"format": "json"}, "fleet": {"max_runs": 1}},
            variant("priced", price=PRICE),
            variant("unused"),
            variant("served", agent={"tools": ["shop.*"]}),
            {"mcp": {"shop": {"url": server.url}}},
        ]
        deploy = partial(Embedded, tmp_path_factory.mktemp("measured"))
        async with open_world(deploy, *changes) as world:
            yield world


@pytest.fixture
def world(measured_world):
    measured_world.begin_test()
    yield measured_world
    measured_world.end_test()


async def scrape(world):
    """Once no agent runs. A key is a name, without its prefix, and then its labels' values."""
    await until(world, "runs", lambda runs: runs == 0)
    text = (await world.api.get("/metrics")).body.decode()
    return {
        " ".join([name, *(each.labels[label] for label in sorted(each.labels))]): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
        if (name := each.name.removeprefix("wakeline_")) != each.name
    }


async def rise(world, before):
    return {key: value - before.get(key, 0) for key, value in (await scrape(world)).items()}


async def until(world, name, holds):
    async def reached():
        return holds(await world.deployment.metric(f"wakeline_{name}"))

    await eventually(reached)


async def test_a_turn_is_counted_as_its_log_has_it(world):
    before, world.model.cached_tokens = await scrape(world), 7
    agent = await world.agent("priced", [[calls("search")], [says("Found it.")]])
    usage = (await agent.ask("Find it."))["usage"]

    risen = await rise(world, before)
    expected = {
        "messages_total": 1,
        "turns_total completed priced": 1,
        "iterations_total": 2,
        "events_total": len(await agent.events()),
        "tokens_total input priced": usage["input"],
        "tokens_total output priced": usage["output"],
        "tokens_total cache_read priced": 14,
        "credits_total priced": sum(usage[kind] * rate for kind, rate in PRICE.items()) / 1e6,
        "model_seconds_count priced": 2,
        "tool_seconds_count search": 1,
        "tool_calls_total ok": 1,
        "first_token_seconds_count": 1,
    }
    assert {key: risen.get(key) for key in expected} == pytest.approx(expected)
    assert risen["commit_seconds_count"] >= 4


async def test_failed_and_stopped_turns_are_told_apart(world):
    before = await scrape(world)
    await (await world.agent(replies=[[fails(400)]])).ask("Fail.")
    stopped = await world.agent(replies=[[calls("search")]])
    async with world.tool("search").held():
        message = await stopped.send("Find it.")
        await world.tool("search").started()
        await stopped.stop()
        await stopped.result(message)

    risen = await rise(world, before)
    statuses = ("completed", "failed", "cancelled")
    assert [risen[f"turns_total {each} anthropic"] for each in statuses] == [0, 1, 1]
    assert risen["model_failures_total anthropic"] == 1


async def test_the_time_to_a_first_token_includes_the_models_delay(world):
    before = await scrape(world)
    agent = await world.agent(replies=[[sleeps(0.1), says("One"), sleeps(0.1), says(".")]])
    await agent.ask("Count.")

    risen = await rise(world, before)
    assert risen["first_token_seconds_count"] == 1
    assert risen["first_token_seconds_sum"] >= 0.09
    assert risen["model_seconds_sum anthropic"] >= 0.19


async def test_an_agents_second_turn_finds_it_in_memory(world):
    before, agent = await scrape(world), await world.agent()
    await agent.ask("One.")
    assert (await rise(world, before))["cache_lookups_total miss"] == 1

    before = await scrape(world)
    await agent.ask("Two.")
    risen = await rise(world, before)
    assert risen["cache_lookups_total miss"] == 0 < risen["cache_lookups_total hit"]


async def test_the_oldest_activation_ages_while_an_agent_has_no_seat(world):
    seated, kept_waiting = await world.agent(replies=[[calls("search")]]), await world.agent()
    async with world.tool("search").held():
        await seated.send("Take the only seat.")
        await world.tool("search").started()
        assert await world.deployment.metric("wakeline_oldest_activation_seconds") == 0
        message = await kept_waiting.send("Hello?")
        await until(world, "oldest_activation_seconds", lambda age_s: age_s > 0.3)
    await kept_waiting.result(message)
    await until(world, "oldest_activation_seconds", lambda age_s: age_s == 0)


async def test_a_stream_counts_while_it_is_open(world):
    async with (await world.agent()).stream():
        await until(world, "open_streams", lambda streams: streams == 1)
    await until(world, "open_streams", lambda streams: streams == 0)


async def test_no_series_is_named_by_a_caller_or_an_mcp_server(world):
    async def visit(name):
        replies = [[calls("shop__echo", {"text": "Hi."}), calls(name, id="own")]]
        agent = await world.agent("served", replies, id=name, owner=name, tools=[{"name": name}])
        message = await agent.send("Call them.")
        await agent.calls(1)
        (await agent.post_result("own", "Done.")).expect(202)
        await agent.result(message)

    await visit("first")
    before = await scrape(world)
    await visit("second")

    risen = await rise(world, before)
    assert risen.keys() == before.keys()
    assert risen["tool_seconds_count shop.*"] == 1
    assert not [key for key in risen if re.search("first$|second$|echo", key)]


async def test_the_failures_of_a_type_and_its_model_start_at_zero(world):
    now = await scrape(world)
    assert now["turns_total failed unused"] == now["model_failures_total unused"] == 0


def test_every_task_and_every_code_of_a_dead_letter_starts_at_zero():
    rooms = ("api", "consumers", "infra")
    source = "".join(
        file.read_text() for room in rooms for file in CHECKOUT.glob(f"{room}/**/*.py")
    )
    tasks = set(re.findall(r'CRASHES\.labels\("(\w+)"\)', source))
    table = (CHECKOUT / "docs" / "kafka.md").read_text().partition("| Code | Cause |")[2]
    rows = table.partition("\n\n")[0].splitlines()[2:]
    codes = {code for row in rows for code in re.findall(r"\w+", row.split("|")[1])}

    for counter, wanted in [(metrics.CRASHES, tasks), (metrics.DEAD_LETTERS, codes)]:
        (family,) = counter.collect()
        assert wanted and wanted <= {v for each in family.samples for v in each.labels.values()}


async def test_a_log_line_is_json_and_names_its_own_agent_and_run(world):
    agents = [await world.agent("python") for _ in range(2)]
    for agent in agents:
        await agent.ask("Privately add 13 and 1 for me.")

    output = world.deployment.nodes[0].new_output()
    lines = [json.loads(each) for each in output.splitlines() if "is unlucky" in each]
    for agent, line in zip(agents, lines, strict=True):
        assert (line["level"], line["tenant"], line["agent"]) == ("warning", "default", agent.id)
        assert (await agent.until("ToolExecutionStart"))["id"].startswith(f"{line['run']}.")
        assert line["traceback"].endswith("Raised: ValueError")
    assert "Privately" not in output
