"""One round of real faults, judged as in `make chaos`. And the judge itself, on forged evidence."""

import copy
from dataclasses import replace
from functools import partial

import pytest

from tests.chaos import judge
from tests.chaos.stages import OnSmallDisk
from tests.chaos.trial import run_trial
from tests.e2e.faults import quick
from tests.rig.deployment import Cluster

ONE_ROUND = {"seconds": 0, "seed": 1, "patience_s": 90}


@pytest.fixture(scope="module")
async def report(tmp_path_factory, kafka, cassandra):
    folder = tmp_path_factory.mktemp("chaos")
    deploy = partial(Cluster, folder, kafka=kafka, cassandra=cassandra)
    return await run_trial(deploy, quick("cluster"), **ONE_ROUND)


def test_a_cluster_keeps_its_guarantees_while_its_nodes_are_killed_and_frozen(report):
    assert not report.violations, str(report)
    assert len(report.faults) == 5 and report.work["messages over kafka"]


async def test_the_embedded_service_outlasts_kills_a_full_disk_and_a_second_process(tmp_path):
    report = await run_trial(partial(OnSmallDisk, tmp_path), quick("embedded"), **ONE_ROUND)
    assert not report.violations, str(report)
    assert len(report.faults) == 5


def first(evidence, type, **fields):
    """The log of a client's agent that has such an event of its own, and the event."""
    return next(
        (stored.events, event)
        for id, stored in evidence.stored.items()
        if id in evidence.seen and stored.agent["status"] == "idle"
        for event in stored.own(type)
        if fields.items() <= event.items()
    )


def loses(type, **fields):
    return lambda evidence: list.remove(*first(evidence, type, **fields))


def doubles(type, **fields):
    return lambda evidence: list.append(*first(evidence, type, **fields))


def alters(type, **changes):
    return lambda evidence: first(evidence, type)[1].update(changes)


def runs_again(name, **changes):
    def forge(evidence):
        ran = next(each for each in evidence.ran if each.name == name)
        evidence.ran.append(replace(ran, **changes))

    return forge


def reorders(evidence):
    for seen in evidence.seen.values():
        seen.sent.reverse()


def revives(evidence):
    erased = next(id for id, seen in evidence.seen.items() if seen.erased)
    evidence.stored[erased] = next(iter(evidence.stored.values()))


@pytest.mark.parametrize(
    ("forge", "verdict"),
    [
        (lambda evidence: evidence.stored.clear(), "is lost"),
        (loses("UserMessage"), "was admitted as []"),
        (doubles("UserMessage"), "was admitted as"),
        (reorders, "out of order"),
        (loses("AgentDone"), "was answered 0 times"),
        (alters("AgentDone", text="Another."), "not the stored one"),
        (runs_again("charge"), "is not repeatable"),
        (runs_again("search", key="other"), "another key"),
        (lambda evidence: evidence.approved.clear(), "no approval"),
        (lambda evidence: evidence.ran.clear(), "its tool never gave"),
        (doubles("ToolExecutionEnd"), "has 2 results"),
        (alters("Content", text="Another."), "stream differs"),
        (loses("ExternalAgentNotification", kind="final"), "final notices"),
        (doubles("ExternalAgentNotification", kind="final"), "final notices"),
        (lambda evidence: evidence.results.clear(), "has no record"),
        (alters("AgentDone", id="other"), "which is not stored"),
        (revives, "was erased, and is listed"),
        (lambda evidence: evidence.dead_letters.clear(), "not a dead letter"),
    ],
)
def test_the_judge_finds_each_kind_of_violation(report, forge, verdict):
    evidence = copy.deepcopy(report.evidence)
    forge(evidence)
    assert verdict in "\n".join(judge.violations(evidence))
