"""A client goes on working when the service has been upgraded before it."""

import msgspec
import pytest

from tests.client.stand_in import answer, stream
from tests.client.test_streams import stored
from wakeline import Misconfigured
from wakeline_schemas.values import TextPart


def test_new_fields_and_new_words_are_tolerated(connect, client, stand_in):
    agent = client.spawn("assistant")
    newer = msgspec.json.decode(msgspec.json.encode(agent))
    newer |= {"colour": "blue", "status": "dreaming", "budget": newer["budget"] | {"watts": 3}}
    stand_in.answers.append(answer({"items": [newer], "next": None, "total": 1}))
    assert list(connect(stand_in.url).agents()) == [
        msgspec.structs.replace(agent, status="dreaming")
    ]


def test_items_and_parts_of_new_kinds_are_left_out(connect, stand_in):
    place = {"seq": 1, "at": "2027-01-02T03:04:05Z"}
    parts = [{"type": "sound"}, {"type": "text", "text": "Hear this.", "language": "en"}]
    user = {**place, "role": "user", "message_id": "m", "content": parts, "blob": None}
    items = [{**place, "role": "narrator"}, user]
    stand_in.answers.append(answer({"items": items, "next": None, "seq": 1}))
    [item] = connect(stand_in.url).transcript("a").items
    assert (item.content, item.at.year) == ([TextPart("Hear this.")], 2027)


def test_an_event_of_a_new_type_is_given_whole(connect, stand_in):
    new = stored(1, "Dreamt", of="sheep")
    ended = stored(2, "ToolExecutionEnd", call="c", outcome="postponed", content="")
    stand_in.answers.append(stream({"type": "PartialRenamed"}, new, ended))
    frames = connect(stand_in.url).stream("a")
    assert ((event := next(frames)).type, event.json, event.body) == ("Dreamt", new, None)
    assert next(frames).body.outcome == "postponed"


@pytest.mark.parametrize("body", [b"<html>", b"[]", b"{}", b'{"id": "a"}', b"\xff"])
def test_another_servers_answer_is_named_as_such(connect, stand_in, body):
    stand_in.answers.append(answer(body))
    with pytest.raises(Misconfigured, match="did not answer as Wakeline does"):
        connect(stand_in.url).agent("a")
