"""A bad path, query or header gets a 4xx that names the cause."""

import asyncio
from contextlib import closing

from local.ports import HOST
from wakeline_schemas.limits import HEAD_BYTES

INVALID = (422, "invalid_request")
ODD_SEGMENTS = ["nobody", "%00", "%ff", "%ed%a0%80", "a%20b", "a%0A", "%25", "%C3%A9", "x" * 5000]
PARTS = ["", "/events", "/heads", "/transcript", "/prompt", "/stream", "/messages/m", "/blobs/b"]


async def raw(world, line, *headers, body=b""):
    """The status of a request that a client library would not send."""
    reader, writer = await asyncio.open_connection(HOST, world.deployment.apis[0].port)
    with closing(writer):
        head = [f"{line} HTTP/1.1".encode("latin-1"), b"Host: localhost", *headers]
        writer.write(b"\r\n".join([*head, b"", body]))
        return int((await reader.readline()).split()[1])


async def test_an_agent_that_does_not_exist_is_a_404_on_every_route(world):
    for id in ODD_SEGMENTS:
        answers = [await world.api.get(f"/v1/agents/{id}{part}") for part in PARTS]
        answers.append(await world.api.post(f"/v1/agents/{id}/messages", {"content": "Hi."}))
        assert {answer.problem for answer in answers} == {(404, "agent_not_found")}


async def test_a_message_blob_or_head_that_does_not_exist_is_a_404(world):
    agent = await world.agent()
    for name in [*ODD_SEGMENTS, "0" * 64]:
        for part, code in [
            (f"messages/{name}", "message_not_found"),
            (f"messages/{name}?wait=60", "message_not_found"),
            (f"blobs/{name}", "blob_not_found"),
            (f"events?head={name[:99]}", "head_not_found"),
        ]:
            assert (await world.api.get(f"{agent.path}/{part}")).problem == (404, code)


async def test_an_unknown_route_or_method_gets_a_problem_document(world):
    assert (await world.api.get("/v1/nothing")).problem == (404, "not_found")
    assert (await world.api.get("/v1/agents/a%2Fb")).problem == (404, "not_found")
    answer = await world.api.request("PUT", "/v1/types")
    assert answer.problem == (405, "method_not_allowed") and "GET" in answer.headers["Allow"]


async def test_a_bad_number_in_a_query_is_named(world):
    agent = await world.agent()
    for path, names in {
        "/v1/agents": ["limit"],
        "/v1/types": ["limit"],
        f"{agent.path}/events": ["limit", "after", "before"],
        f"{agent.path}/transcript": ["limit"],
        f"{agent.path}/prompt": ["at"],
        f"{agent.path}/stream": ["after"],
        f"{agent.path}/messages/m": ["wait"],
    }.items():
        for name in names:
            for value in ["-1", "x", "nan", "inf", "1e999", "%00", "%C2%B2", 2**63, "9" * 5000]:
                answer = await world.api.get(f"{path}?{name}={value}")
                assert answer.problem == INVALID and name in answer.json["detail"]
    for limit in [0, 1.5, 10_001]:
        assert (await world.api.get("/v1/agents", limit=limit)).problem == INVALID


async def test_a_send_with_a_bad_wait_stores_nothing(world):
    agent = await world.agent()
    answer = await world.api.post(f"{agent.path}/messages", {"content": "Hi."}, wait=601)
    assert answer.problem == INVALID and "600" in answer.json["detail"]
    assert await agent.events(head="inbox") == []


async def test_a_bad_filter_is_named(world):
    for name, value in [("status", "asleep"), ("owner", ""), ("type", "x" * 257)]:
        answer = await world.api.get("/v1/agents", **{name: value})
        assert answer.problem == INVALID and name in answer.json["detail"]


async def test_a_cursor_that_no_page_gave_is_refused(world):
    agent = await world.agent()
    cursors = ["x", "\0", "after-", "after--1", "before-\u0661", "after-1\n", "after-" + "9" * 19]
    cursors += ["1" * 17 + ".abc", "1" * 17 + ".", "1" * 18 + ".ab"]
    parts = ["events", "transcript", "schedules"]
    lists = ["/v1/agents", "/v1/types", "/v1/usage"]
    for path in [*lists, *(f"{agent.path}/{part}" for part in parts)]:
        for cursor in cursors:
            assert (await world.api.get(path, cursor=cursor)).problem == (422, "invalid_cursor")
        assert (await world.api.get(path, cursor="x" * 2049)).problem == INVALID
    for path in ["/v1/agents", f"{agent.path}/transcript"]:
        assert (await world.api.get(path, cursor="after-1")).problem == (422, "invalid_cursor")


async def test_a_well_formed_cursor_past_the_end_gives_an_empty_page(world):
    agent = await world.agent()
    await agent.ask("Hi.")
    for path, cursor in [
        ("/v1/agents", "9" * 17 + ".00ff"),
        (f"{agent.path}/events", "after-" + "9" * 18),
        (f"{agent.path}/events", "before-0"),
        (f"{agent.path}/transcript", "before-0"),
    ]:
        page = await world.api.read(path, cursor=cursor)
        assert (page["items"], page["next"]) == ([], None)


async def test_a_seq_that_does_not_fit_the_history_is_refused(world):
    agent = await world.agent()
    await agent.ask("Hi.")
    for part, problem in {
        "prompt?at=0": (422, "not_an_iteration"),
        "prompt?at=1": (422, "not_an_iteration"),
        "prompt?at=4": (422, "not_an_iteration"),
        f"prompt?at={2**62}": (404, "event_not_found"),
        "stream?after=7": (422, "beyond_history"),
    }.items():
        assert (await world.api.get(f"{agent.path}/{part}")).problem == problem


async def test_a_bad_header_is_named(world):
    agent = await world.agent()
    for value in ["x", "-1", "é", "9" * 30]:
        answer = await world.api.get(f"{agent.path}/stream", headers={"Last-Event-ID": value})
        assert answer.problem == INVALID and "last-event-id" in answer.json["detail"].lower()
    bodies = {key: {"content": "Hi."} for key in ["", '""', "a b", "a/b", "é", "x" * 129]}
    for key, body in (bodies | {"one": {"content": "Hi.", "id": "other"}}).items():
        answer = await world.api.post(
            f"{agent.path}/messages", body, headers={"Idempotency-Key": key}
        )
        assert answer.problem == INVALID and "Idempotency-Key" in answer.json["detail"]
    assert await agent.events(head="inbox") == []


async def test_broken_http_is_refused_and_harms_nothing(world):
    agent = await world.agent()
    post, chunked = f"POST {agent.path}/messages", b"Transfer-Encoding: chunked"
    for length in [b"-1", b"x", b"1, 2", b"9" * 30]:
        assert await raw(world, post, b"Content-Length: " + length) == 400
    assert await raw(world, post, b"Content-Length: %d" % 2**40) == 413
    assert await raw(world, post, chunked, body=b"zz\r\n") == 400
    assert await raw(world, "GET /v1/types", b"X-Note: a\0b") == 400
    assert await raw(world, "GET /v1/agents/\xff") == 400
    assert await raw(world, "GET /v1/agents?owner=\xff") == 400
    assert await raw(world, "GET /v1/types", b"Origin: \xff") == 403
    assert await agent.still_answers()


async def test_headers_are_served_up_to_the_limit_and_refused_past_it(world):
    room = HEAD_BYTES - len(b"GET /v1/types HTTP/1.1\r\nHost: localhost\r\nX-Note: \r\n\r\n")
    assert await raw(world, "GET /v1/types", b"X-Note: " + b"x" * room) == 200
    assert await raw(world, "GET /v1/types", b"X-Note: " + b"x" * (room + 1)) == 400


async def test_a_body_that_its_sender_abandons_stores_nothing(world):
    agent = await world.agent()
    reader, writer = await asyncio.open_connection(HOST, world.deployment.apis[0].port)
    with closing(writer):
        head = f"POST {agent.path}/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99"
        writer.write(head.encode() + b'\r\n\r\n{"content": "Hi."}')
        writer.write_eof()
        await reader.read()
    assert await agent.still_answers()
    assert await agent.story() == ["user", "answer"]


async def test_a_length_may_have_any_number_of_leading_zeros(world):
    body = b'{"type": "openai"}'
    length = b"Content-Length: %b%d" % (b"0" * 5000, len(body))
    assert await raw(world, "POST /v1/agents", length, body=body) == 201
