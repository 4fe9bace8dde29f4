"""The client can make every request that the OpenAPI document describes, and no other."""

import inspect
import json
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import httpx2

from wakeline import Client, NotFound
from wakeline.client.binding import listing, route

SAMPLES = {"wait": 1, "data": b"x"}
PAGING = {"cursor", "limit"}


def call_every_method(client):
    """Once with what it requires, and once with all that it takes."""
    for name, _ in inspect.getmembers(Client, lambda each: isinstance(each, route | listing)):
        parameters = inspect.signature(method := getattr(client, name)).parameters.values()
        spread = ["x"] * any(each.kind is each.VAR_POSITIONAL for each in parameters)
        named = [each for each in parameters if each.kind is not each.VAR_POSITIONAL]
        for given in ([each for each in named if each.default is each.empty], named):
            if name != "close":
                with suppress(NotFound):
                    list(method(*spread, **{p.name: SAMPLES.get(p.name, "x") for p in given}))


def fields_of(operation, document):
    fields = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
    if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
        name = body["schema"]["$ref"].rpartition("/")[2]
        fields |= document["components"]["schemas"][name]["properties"].keys()
    return fields - PAGING


def test_each_route_has_a_method_that_takes_all_of_its_fields(service, stand_in):
    document = httpx2.get(f"{service.url}/openapi.json", trust_env=False).json()
    described = {
        (method.upper(), re.sub(r"{\w+}", "x", path)): fields_of(operation, document)
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        if not re.search("ag-?ui", path)  # that protocol has clients of its own
    }
    with Client(stand_in.url) as client:
        call_every_method(client)
    sent = defaultdict(set)
    for heard in stand_in.heard:
        target, is_json = urlsplit(heard.target), "json" in heard.headers.get("Content-Type", "")
        fields = {*parse_qs(target.query), *(json.loads(heard.body) if is_json else ())}
        sent[heard.method, target.path] |= fields - PAGING
    assert dict(sent) == described


def test_the_blocking_client_works_inside_an_event_loop_and_leaves_no_warning(service):
    script = (
        "import asyncio, wakeline\n"
        "async def main():\n"
        f"    with wakeline.Client({service.url!r}) as client:\n"
        "        agent = client.spawn('assistant').id\n"
        "        client.send(agent, 'hello')\n"
        "        print(next(client.stream(agent)).type)\n"
        "asyncio.run(main())"
    )
    ran = subprocess.run([sys.executable, "-Werror", "-c", script], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("UserMessage\n", "")
