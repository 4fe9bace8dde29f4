"""The Dockerfile, the Compose file and the Kubernetes manifests agree with the product.

Nothing here starts a container.
"""

import json
import re
import tomllib
from typing import NamedTuple

import pytest
import yaml

from tests.deploy.files import CHECKOUT, DEPLOY, read_yaml
from wakeline import cli
from wakeline_infra.config import load_config
from wakeline_schemas.settings import FleetSettings, Settings

AFTER_THE_DRAIN_S = 30  # for hand-overs, and for leaving the consumer groups
ROLES = ["api", "worker", "sandbox"]

COMPOSE = read_yaml("compose/compose.yaml")["services"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
MANIFESTS = {
    (each["kind"], each["metadata"]["name"].removeprefix("wakeline-")): each
    for file in read_yaml("kubernetes/kustomization.yaml")["resources"]
    for each in yaml.safe_load_all((DEPLOY / "kubernetes" / file).read_text())
}
PODS = {
    name: each["spec"]["template"]
    for (_, name), each in MANIFESTS.items()
    if "template" in each["spec"]
}


def container(name):
    (only,) = PODS[name]["spec"]["containers"]
    return only


class Target(NamedTuple):
    settings: Settings
    commands: dict[str, list[str]]
    worker_grace_s: int
    sandbox_host: str

    def arguments(self, role):
        return cli._parser().parse_args(self.commands[role])


@pytest.fixture(params=["compose", "kubernetes"])
def target(request):
    if request.param == "compose":
        return Target(
            load_config(DEPLOY / "compose" / "config" / "wakeline.toml", {}).settings,
            {name: each.get("command") for name, each in COMPOSE.items()},
            int(COMPOSE["worker"]["stop_grace_period"].removesuffix("s")),
            "sandbox",
        )
    return Target(
        load_config(DEPLOY / "kubernetes" / "wakeline.toml", {}).settings,
        {name: container(name).get("args") for name in PODS},
        PODS["worker"]["spec"]["terminationGracePeriodSeconds"],
        MANIFESTS["Service", "sandbox"]["metadata"]["name"],
    )


def test_a_workers_grace_period_outlasts_its_drain_and_the_default_one(target):
    longest_s = max(target.settings.fleet.drain_timeout, FleetSettings().drain_timeout)
    assert target.worker_grace_s >= longest_s + AFTER_THE_DRAIN_S


def test_each_container_runs_its_own_command_and_listens_beyond_itself(target):
    assert target.arguments("migrate").command == "migrate"
    for role in ROLES:
        assert (target.arguments(role).command, target.arguments(role).host) == (role, "0.0.0.0")


def test_nodes_find_the_sandbox_service_whose_repositories_are_on_its_volume(target):
    sandbox, arguments = target.settings.sandbox, target.arguments("sandbox")
    assert sandbox.url == f"http://{target.sandbox_host}:{arguments.port}"
    assert sandbox.repositories.startswith(f"{arguments.data}/")
    assert f"sandbox:{arguments.data}" in COMPOSE["sandbox"]["volumes"]
    assert {"name": "data", "mountPath": str(arguments.data)} in container("sandbox")[
        "volumeMounts"
    ]


def test_the_sandbox_service_gets_no_way_into_kafka_or_cassandra():
    for server in ("kafka", "cassandra"):
        assert not set(COMPOSE[server]["networks"]) & set(COMPOSE["sandbox"]["networks"])
    assert container("sandbox")["envFrom"] == [{"secretRef": {"name": "wakeline-sandbox"}}]


def test_compose_has_no_default_secret_and_publishes_only_on_loopback():
    for service in COMPOSE.values():
        for name, value in service.get("environment", {}).items():
            assert not re.search("PASSWORD|TOKEN|KEY", name) or re.match(r"\$\{\w+:\?", value)
        assert all(each.startswith("127.0.0.1:") for each in service.get("ports", []))


def test_prometheus_scrapes_the_ports_that_composes_nodes_listen_on():
    for job in read_yaml("prometheus/prometheus.yml")["scrape_configs"]:
        (found,) = job["dns_sd_configs"]
        assert found["port"] == cli._parser().parse_args(COMPOSE[found["names"][0]]["command"]).port


@pytest.mark.parametrize("role", ROLES)
def test_a_pods_probes_and_service_reach_its_port(role):
    own, service = container(role), MANIFESTS["Service", role]["spec"]
    assert own["ports"] == [
        {"name": "http", "containerPort": cli._parser().parse_args(own["args"]).port}
    ]
    assert own["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "http"}
    assert own["readinessProbe"]["httpGet"]["port"] == service["ports"][0]["targetPort"] == "http"
    assert service["selector"] == PODS[role]["metadata"]["labels"]


@pytest.mark.parametrize("role", ["api", "worker"])
def test_a_budget_lets_some_pods_of_a_role_be_evicted_and_never_all(role):
    budget = MANIFESTS["PodDisruptionBudget", role]["spec"]
    assert budget["selector"]["matchLabels"] == PODS[role]["metadata"]["labels"]
    assert 0 < budget["maxUnavailable"] < MANIFESTS["Deployment", role]["spec"]["replicas"]


def test_the_image_is_built_from_all_that_the_wheel_needs_and_does_not_run_as_root():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    lock = re.search(r"--constraint /source/(\S+)", DOCKERFILE)[1]
    sent = re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE)
    for path in (CHECKOUT / each for each in [*packages, lock, project["project"]["readme"]]):
        assert path.exists() and any(path.is_relative_to(CHECKOUT / each) for each in sent), path

    assert re.search(r"^USER [1-9]\d*:", DOCKERFILE, re.MULTILINE)
    default = json.loads(re.search(r"^CMD (.+)", DOCKERFILE, re.MULTILINE)[1])
    assert cli._parser().parse_args(default).command == "serve"
