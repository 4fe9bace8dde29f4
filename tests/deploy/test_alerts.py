"""Each alert under `promtool`: half an hour in which it must fire, and one in which it must not.

A series is written as promtool has it, with a sample a minute: `0+60x30` rises by one a second.
"""

import json
import re
from typing import NamedTuple

import pytest

from local.process import run
from local.prometheus import promtool
from tests.deploy.files import ALERTS, DEPLOY, MONITORING, rules

STEADY = "0+600x30"
LAST_MINUTE = "0x29 1"
LONG_AGO = "0 1x30"


class Case(NamedTuple):
    labels: dict[str, str]  # of the one alert that fires
    summary: str
    firing: dict[str, str]
    quiet: dict[str, str]  # the series that differ when it must not


def histogram(name, bound, next_bound, within):
    """Of each 600 observations, `within` are up to `bound`."""
    counts = {bound: f"0+{within}x30", next_bound: STEADY, "+Inf": STEADY}
    return {f'wakeline_{name}_seconds_bucket{{le="{le}"}}': each for le, each in counts.items()}


def one(labels, summary, series, firing, quiet, beside=None):
    return Case(labels, summary, {series: firing, **(beside or {})}, {series: quiet})


CASES = {
    "WakelineNoApiNode": one(
        {},
        "No API node answers.",
        'up{job="wakeline-api", instance="a"}',
        firing="1x20 stale",
        quiet="1x30",
        beside={'up{job="wakeline-api", instance="b"}': "0x30", 'up{job="other"}': "1x30"},
    ),
    "WakelineNodeDown": one(
        {"job": "wakeline-worker", "instance": "a"},
        "a does not answer.",
        'up{job="wakeline-worker", instance="a"}',
        firing="1x20 0x10",
        quiet="1x27 0x3",
        beside={'up{job="other"}': "0x30"},
    ),
    "WakelineServerUnreachable": one(
        {"server": "kafka"},
        "A node cannot reach kafka.",
        'wakeline_server_up{server="kafka", instance="a"}',
        firing="1x27 0x3",
        quiet="1x29 0",
        beside={'wakeline_server_up{server="kafka", instance="b"}': "1x30"},
    ),
    "WakelineShardsUnowned": one(
        {},
        "24 shards have no worker.",
        'wakeline_shards{instance="worker"}',
        firing="24x20 stale",
        quiet="24x29 12",
        beside={
            'wakeline_shards{instance="api"}': "0x30",
            'wakeline_cluster_shards{instance="api"}': "24x30",
        },
    ),
    "WakelineActivationsStuck": one(
        {"instance": "a"},
        "Agents on a wait over a minute to run.",
        'wakeline_oldest_activation_seconds{instance="a"}',
        firing="0x20 0+60x10",
        quiet="45x30",
    ),
    "WakelineConsumerLag": one(
        {"topic": "inbox"},
        "Workers are 1200 records behind on inbox.",
        'wakeline_consumer_lag_records{topic="inbox", instance="a"}',
        firing="600x30",
        quiet="0x25 90000x5",
        beside={'wakeline_consumer_lag_records{topic="inbox", instance="b"}': "600x30"},
    ),
    "WakelineSlowCommits": Case(
        {},
        "Over 1% of commits take more than 250 ms.",
        firing=histogram("commit", "0.25", "1.0", within=590),
        quiet=histogram("commit", "0.25", "1.0", within=598),
    ),
    "WakelineRunsChangeHands": one(
        {},
        "Workers keep taking over each other's runs.",
        "wakeline_takeovers_total",
        firing="0+1x30",
        quiet="0x27 500x3",
        beside={"wakeline_fenced_writes_total": "0x30"},
    ),
    "WakelineTaskErrors": one(
        {"task": "run"},
        "A run task met an unexpected error.",
        'wakeline_task_errors_total{task="run"}',
        firing=LAST_MINUTE,
        quiet=LONG_AGO,
    ),
    "WakelineDeadLetters": one(
        {"code": "invalid_json"},
        "Inbox records were not delivered, for invalid_json.",
        'wakeline_dead_letters_total{code="invalid_json"}',
        firing=LAST_MINUTE,
        quiet=LONG_AGO,
    ),
    "WakelineTurnsFailing": one(
        {"type": "shop"},
        "Over 10% of the turns of shop fail.",
        'wakeline_turns_total{type="shop", status="failed"}',
        firing="0+100x30",
        quiet="0+50x30",
        beside={
            'wakeline_turns_total{type="shop", status="completed"}': STEADY,
            'wakeline_turns_total{type="unused", status="failed"}': "0x30",
        },
    ),
    "WakelineModelFailing": one(
        {"model": "main"},
        "Over 20% of the calls to main fail.",
        'wakeline_model_failures_total{model="main"}',
        firing="0+150x30",
        quiet="0+100x30",
        beside={'wakeline_model_seconds_count{model="main"}': STEADY},
    ),
    "WakelineSlowFirstToken": Case(
        {},
        "Over 5% of messages wait more than 10 seconds for a first token.",
        firing=histogram("first_token", "10.0", "30.0", within=550),
        quiet=histogram("first_token", "10.0", "30.0", within=590),
    ),
}


def half_an_hour(name, series, expected):
    return {
        "interval": "1m",
        "input_series": [{"series": each, "values": values} for each, values in series.items()],
        "alert_rule_test": [{"eval_time": "30m", "alertname": name, "exp_alerts": expected}],
    }


@pytest.mark.parametrize("name", rules())
def test_an_alert_fires_on_its_fault_and_not_on_a_near_miss(name, tmp_path):
    case, rule = CASES[name], rules()[name]
    alert = {
        "exp_labels": case.labels | rule["labels"],
        "exp_annotations": rule["annotations"] | {"summary": case.summary},
    }
    tests = [
        half_an_hour(name, case.firing, [alert]),
        half_an_hour(name, case.firing | case.quiet, []),
    ]
    file = tmp_path / "test.yml"
    file.write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    assert "SUCCESS" in run("promtool", [promtool(), "test", "rules", file])


def test_prometheus_accepts_its_configuration():
    config = DEPLOY / "prometheus" / "prometheus.yml"
    assert f"{len(CASES)} rules found" in run("promtool", [promtool(), "check", "config", config])


def test_each_alert_links_to_its_own_entry_in_the_runbook():
    entries = re.findall(r"^### (Wakeline\w+)$", MONITORING, re.MULTILINE)
    links = {name: rule["annotations"]["runbook"] for name, rule in rules().items()}
    assert links == {each: f"docs/monitoring.md#{each.lower()}" for each in entries}
