"""What infra/deploy holds, parsed."""

import json
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[2]
DEPLOY = CHECKOUT / "infra" / "deploy"
ALERTS = DEPLOY / "prometheus" / "alerts.yml"
MONITORING = (CHECKOUT / "docs" / "monitoring.md").read_text()


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def rules():
    return {rule["alert"]: rule for group in read_yaml(ALERTS)["groups"] for rule in group["rules"]}


def dashboards():
    return [json.loads(file.read_text()) for file in DEPLOY.glob("grafana/dashboards/*.json")]


def panels():
    return [panel for each in dashboards() for panel in each["panels"] if panel["type"] != "row"]
