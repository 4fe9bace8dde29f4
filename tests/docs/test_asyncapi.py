"""The committed AsyncAPI document describes the records that the service reads and writes."""

import jsonschema_rs
import msgspec
import yaml

from tests.docs.asyncapi import PATH, document
from wakeline_schemas.results import ResultRecord
from wakeline_schemas.values import Usage


def fits(channel, record):
    committed = yaml.safe_load(PATH.read_text())
    payload = committed["channels"][channel]["messages"]["record"]["payload"]
    return jsonschema_rs.is_valid(payload | {"components": committed["components"]}, record)


def test_the_document_is_what_the_structs_give():
    assert yaml.safe_load(PATH.read_text()) == document(), "Run `python -m tests.docs.asyncapi`."


def test_its_schemas_tell_records_from_mistakes():
    assert fits("inbox", {"id": "m1", "agent_type": "assistant", "content": "What is 6 * 7?"})
    assert not fits("inbox", {"contents": "What is 6 * 7?"})
    done = ResultRecord(
        "e1", "default", "a", "assistant", 6, ["m1"], {}, "completed", usage=Usage()
    )
    assert fits("results", record := msgspec.to_builtins(done))
    assert not fits("results", record | {"status": "finished"})
