"""What is sent again, when, and what a caller is told in the end."""

import socket
from email.utils import formatdate
from time import time

import httpx2
import pytest

import wakeline
from tests.client.stand_in import answer, problem

EMPTY = answer({"items": [], "next": None})


def test_a_message_whose_answer_is_lost_is_stored_once(connect, client, service, stand_in):
    def forward(heard):
        given = httpx2.post(service.url + heard.target, content=heard.body, trust_env=False)
        return answer(given.content, given.status_code)

    agent = client.spawn("assistant").id
    stand_in.answers += [lambda heard: forward(heard) and None, forward]
    assert connect(stand_in.url).send(agent, "once", wait=60).result.text == "Echo: once"
    assert len(stand_in.heard) == 2
    assert len(list(client.events(agent, head="inbox"))) == 1


def test_retry_after_is_honoured_in_seconds_and_as_a_date(connect, stand_in, pauses):
    date = formatdate(time() + 1000, usegmt=True)
    stand_in.answers += [problem(429, Retry_After="7"), problem(503, Retry_After=date), EMPTY]
    assert list(connect(stand_in.url, retry_for=2000).types()) == []
    assert pauses == [7, pytest.approx(1000, abs=100)]


def test_a_wait_that_is_too_long_is_left_to_the_caller(connect, stand_in, pauses):
    stand_in.answers.append(problem(429, Retry_After="600"))
    with pytest.raises(wakeline.RateLimited) as refused:
        connect(stand_in.url).stop("a")
    assert (refused.value.retry_after_s, pauses) == (600, [])


def test_a_send_that_keeps_failing_names_the_id_to_repeat(connect, stand_in, pauses):
    stand_in.answers += [problem(503)] * 100
    with pytest.raises(wakeline.Unavailable, match=r"may have been applied.*id='msg_") as failed:
        connect(stand_in.url, retry_for=10).send("a", "hello")
    [body] = {heard.body.decode() for heard in stand_in.heard}
    assert str(failed.value).split("'")[1] in body
    assert 8 <= sum(pauses) <= 10


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.revert("a", 0),
        lambda client: client.compact("a"),
        lambda client: client.set_schedule("a", "once", "Wake up.", after=0),
    ],
)
def test_what_must_not_happen_twice_is_repeated_only_if_it_was_turned_away(
    connect, stand_in, pauses, call
):
    stand_in.answers += [problem(429), None]
    with pytest.raises(wakeline.Unavailable, match="may have been applied"):
        call(connect(stand_in.url))
    assert len(stand_in.heard) == 2


def test_a_deletion_whose_answer_is_lost_succeeds(connect, stand_in, pauses):
    stand_in.answers += [None, problem(404)]
    connect(stand_in.url).erase("a")
    assert len(stand_in.heard) == 2


def test_a_service_that_is_down_is_tried_until_time_is_up(connect, pauses):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        client = connect(f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        with pytest.raises(wakeline.Unavailable, match=r"Cannot reach .* running there\?$"):
            client.compact("a")
    assert 28 <= sum(pauses) <= 30


def test_each_refusal_has_a_name_and_is_not_repeated(connect, stand_in):
    client = connect(stand_in.url)
    for status, error in {
        400: wakeline.Malformed,
        401: wakeline.Unauthenticated,
        403: wakeline.Forbidden,
        404: wakeline.NotFound,
        409: wakeline.Conflict,
        413: wakeline.TooLarge,
        418: wakeline.Refused,
        422: wakeline.Invalid,
        500: wakeline.Unavailable,
    }.items():
        stand_in.answers.append(problem(status, "so"))
        with pytest.raises(error, match="It is so"):
            client.erase("a")
    assert len(stand_in.heard) == 9
    assert len({heard.port for heard in stand_in.heard}) == 1, "The connection was not kept."
