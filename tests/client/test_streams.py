"""A stream gives each event and each piece of text once, however its connections break."""

from itertools import islice

import pytest

from tests.client.stand_in import answer, problem, stream
from wakeline import Discarded, Event, Misconfigured, NotFound, Unavailable
from wakeline.client.events import EventData


def stored(seq, type, **fields):
    place = {"seq": seq, "id": f"e{seq}", "parent": None, "at": "2027-01-02T03:04:05Z"}
    return {**place, "agent": "a", "type": type, **fields}


def opened(text):
    return {"type": "PartialOpened", "id": "e2", "event": {"type": "Content", "text": text}}


def delta(text):
    return {"type": "PartialDelta", "id": "e2", "field": "text", "append": text}


WHOLE = stored(2, "Content", text="One two")
DISCARDED = {"type": "PartialDiscarded", "id": "e2"}


def told(frame):
    if isinstance(frame, Discarded):
        return "discarded"
    return frame.type if isinstance(frame, Event) else (frame.text, frame.delta)


@pytest.mark.parametrize(
    ("first", "second", "folded"),
    [
        ([opened("On"), delta("e")], [WHOLE], [("On", "On"), ("One", "e"), "Content"]),
        ([opened("On")], [opened("One"), delta(" ")], [("On", "On"), ("One", "e"), ("One ", " ")]),
        ([opened("On")], [opened("On"), WHOLE], [("On", "On"), "Content"]),
        ([opened("U"), DISCARDED], [opened("O")], [("U", "U"), "discarded", ("O", "O")]),
        ([opened("U")], [opened("O")], [("U", "U"), "discarded", ("O", "O")]),
        ([opened("U")], [WHOLE], [("U", "U"), "discarded", "Content"]),
        ([opened("U")], [stored(3, "RunTakenOver")], [("U", "U"), "discarded", "RunTakenOver"]),
    ],
)
def test_partials_are_folded_across_a_reconnect(connect, stand_in, pauses, first, second, folded):
    stand_in.answers += [stream(*first), stream(*second)]
    frames = []
    with pytest.raises(NotFound):
        frames.extend(map(told, connect(stand_in.url).stream("a")))
    assert frames == folded


def test_it_goes_on_after_the_last_whole_event(connect, stand_in, pauses):
    cut = stream(stored(1, "AgentStart"), then=b'data: {"seq": 2')
    stand_in.answers += [cut, None, problem(503, Retry_After="2"), stream(WHOLE)]
    assert [event.seq for event in islice(connect(stand_in.url).stream("a"), 2)] == [1, 2]
    assert [heard.target[-7:] for heard in stand_in.heard] == ["after=0", *["after=1"] * 3]


def test_it_gives_up_after_a_minute_with_no_service(connect, stand_in, pauses):
    stand_in.answers += [stream(WHOLE), *[problem(502)] * 100]
    with pytest.raises(Unavailable):
        list(connect(stand_in.url, retry_for=0).stream("a"))
    assert 58 <= sum(pauses) <= 60


def test_a_page_of_another_server_is_not_taken_for_a_stream(connect, stand_in):
    stand_in.answers.append(answer(b"<html>"))
    with pytest.raises(Misconfigured, match="did not answer as Wakeline does"):
        next(connect(stand_in.url).stream("a"))


def test_events_are_found_wherever_chunks_are_cut():
    data, events = ": ping\n\nid: 1\r\ndata: é\u2028\r\n\r\ndata: 2\n\n".encode(), EventData()
    found = [each for byte in data for each in events.completed_by(bytes([byte]))]
    assert found == [" é\u2028\r".encode(), b" 2"]
