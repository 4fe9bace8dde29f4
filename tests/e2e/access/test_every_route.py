"""Each route of the OpenAPI document, whenever it was added, keeps to its tenant and its token.

A new path parameter or a new body fails here with a KeyError until `estate.py` has one.
"""

import json

from tests.e2e.access.estate import BODIES, PRIVATE, build_estate

SCOPES = {"read", "send", "stop", "tools"}
# Listed apart from the server's own table, so that opening a route to tokens takes two edits.
FOR_TOKENS = {
    "read_access": None,
    "read_agent": "read",
    "read_transcript": "read",
    "list_events": "read",
    "stream_events": "read",
    "list_agent_calls": "read",
    "read_message": "read",
    "run_agent": "read",
    "send_message": "send",
    "upload_blob": "send",
    "stop_agent": "stop",
    "post_result": "tools",
}
FILTERS = {"group_by": "owner,agent", "limit": 10_000}


class Route:
    def __init__(self, method, template, operation):
        self.method, self.template, self.name = method.upper(), template, operation["operationId"]
        self.body = BODIES[self.name] if "requestBody" in operation else None
        names = [each["name"] for each in operation["parameters"]]
        self.query = {name: FILTERS[name] for name in names if name in FILTERS}
        self.is_owned = "{" in template.replace("{type}", "")

    async def call(self, caller, estate):
        """Its status, and its body unless that never ends."""
        url = caller.api.url(self.template.format_map(estate), **self.query)
        data = json.dumps(self.body) if isinstance(self.body, dict) else self.body
        async with caller.api.http.request(self.method, url, data=data) as response:
            is_endless = (self.name, response.status) == ("stream_events", 200)
            return response.status, "" if is_endless else (await response.read()).decode("latin-1")


async def routes_of(world):
    """What only reads comes first, and what deletes comes last, from the inside out."""
    paths = (await world.api.read("/openapi.json"))["paths"]
    routes = [Route(m, path, each) for path in paths for m, each in paths[path].items()]
    assert len(routes) > 50 and all(route.template.startswith("/v1/") for route in routes)

    def order(route):
        is_delete = route.method == "DELETE" or route.name == "revert_agent"
        return route.method != "GET", is_delete, -len(route.template) * is_delete

    return sorted(routes, key=order)


async def test_no_route_answers_without_a_key_or_shows_another_tenant_anything(nobody, acme, rival):
    estate, routes = await build_estate(acme), await routes_of(nobody)
    agent = acme.existing(estate["agent"])
    before = await agent.events(head="inbox")
    for route in routes:
        assert (await route.call(nobody, estate))[0] == 401, route.name
        status, body = await route.call(rival, estate)
        assert PRIVATE not in body, route.name
        if route.is_owned:
            assert status == 404, route.name
        else:
            assert status < 300, route.name
            assert estate["agent"] not in body and estate["workspace"] not in body, route.name
    assert await agent.events(head="inbox") == before

    # The same requests reach something for its owner, so those 404s were not mistyped paths.
    for route in routes:
        status, body = await route.call(acme, estate)
        assert status < 300 or status == 409, (route.name, body)


async def test_a_token_reaches_only_its_own_agent_and_what_its_scopes_name(acme, browser):
    estate, routes = await build_estate(acme), await routes_of(acme)
    agent = acme.existing(estate["agent"])
    stranger = await browser(await acme.agent(), *SCOPES)
    for route in routes:
        if route.name != "read_access":
            status, body = await route.call(stranger, estate)
            assert status in (403, 404) and PRIVATE not in body, route.name

    for scope in sorted(SCOPES):
        page = await browser(agent, scope)
        for route in routes:
            status, body = await route.call(page, estate)
            if FOR_TOKENS.get(route.name, "never") in (scope, None):
                assert status < 300 or status == 409, (scope, route.name, body)
            else:
                assert status == 403, (scope, route.name, body)
