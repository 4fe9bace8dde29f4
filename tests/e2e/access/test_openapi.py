"""Requests that schemathesis makes up get no 5xx, and no answer outside the OpenAPI document.

For a long run, set WAKELINE_TEST_EXAMPLES and WAKELINE_TEST_SEED, and pass `--timeout 0`.
"""

import asyncio
import json
import os
import sys

from local.process import run
from tests.e2e.access.estate import build_estate
from tests.rig.config import as_toml

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


async def test_made_up_requests_get_only_documented_answers(acme, tmp_path):
    estate, document = await build_estate(acme), await acme.api.read("/openapi.json")
    del document["paths"]["/v1/agents/{agent}/stream"]  # it never ends
    for operations in document["paths"].values():
        for operation in operations.values():
            _aim(operation, estate)
    document["components"]["schemas"]["NewAgent"]["properties"]["type"] = {"const": "clerk"}
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    examples = os.environ.get("WAKELINE_TEST_EXAMPLES")
    config = {
        "seed": int(os.environ.get("WAKELINE_TEST_SEED", "1")),
        "headers": {"Authorization": f"Bearer {acme.secret}"},
        "generation": {"max-examples": int(examples or 5), "database": "none"},
    }
    (tmp_path / "schemathesis.toml").write_text(as_toml(config))
    command = [
        *(sys.executable, "-c", _MAIN, "run", "openapi.json"),
        *("--url", acme.deployment.apis[0].url, "--checks", ",".join(CHECKS)),
        *("--phases", "coverage,fuzzing" if examples else "fuzzing"),
        *("--suppress-health-check", "all", "--max-redirects", "0"),
    ]
    for part in ["--exclude-method", "--include-method"]:  # what erases comes last
        assert (await acme.api.get(f"/v1/agents/{estate['agent']}")).status == 200
        arguments = [*command, part, "DELETE"]
        print(await asyncio.to_thread(run, "schemathesis", arguments, cwd=tmp_path, timeout_s=3600))
    await acme.api.request("DELETE", f"/v1/agents/{estate['agent']}", cascade="true")


_MAIN = "from schemathesis.cli import schemathesis; schemathesis()"


def _aim(operation, estate):
    """Made-up ids alone would meet nothing but 404s."""
    parameters = [each for each in operation["parameters"] if each["name"] != "Wakeline-Tenant"]
    operation["parameters"], operation["security"] = parameters, []
    for each in parameters:
        if each["name"] == "wait":
            each["schema"] = {"type": "number", "minimum": 0, "maximum": 0.05}
        elif each["in"] == "path" and (known := estate.get(each["name"])):
            is_leaf = each["name"] not in ("agent", "workspace", "project")
            each["schema"] = {"anyOf": [{"const": known}, *[each["schema"]] * is_leaf]}
