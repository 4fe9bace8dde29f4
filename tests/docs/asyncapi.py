"""Describes the public topics from the structs that read and write them.

`python -m tests.docs.asyncapi` writes docs/asyncapi.yaml.
"""

import json
from importlib.metadata import version

import msgspec
import yaml

from tests.docs.pages import ROOT
from wakeline_infra.bus.kafka.topics import Topics
from wakeline_schemas.requests import InboxRecord
from wakeline_schemas.results import ResultRecord
from wakeline_schemas.settings import KafkaSettings
from wakeline_schemas.values import Id

PATH = ROOT / "docs" / "asyncapi.yaml"

_DEAD_LETTER_HEADERS = {
    "wakeline-code": "A stable code for the cause.",
    "wakeline-reason": "The cause, for people.",
    "wakeline-origin": "The record's PARTITION-OFFSET-TIMESTAMP in the inbox topic.",
    "wakeline-truncated": "`true` if it was too large to copy whole.",
}


def document() -> dict:
    (key, inbox, result), schemas = msgspec.json.schema_components(
        [Id, InboxRecord, ResultRecord], ref_template="#/components/schemas/{name}"
    )
    keyed = {"bindings": {"kafka": {"key": {**key, "description": "The agent's id."}}}}
    headers = {
        "type": "object",
        "properties": {
            name: {"type": "string", "description": meaning}
            for name, meaning in _DEAD_LETTER_HEADERS.items()
        },
        "required": [name for name in _DEAD_LETTER_HEADERS if name != "wakeline-truncated"],
    }
    # For each topic: what Wakeline does with it, what it is for, and its message.
    public = {
        "inbox": (
            "receive",
            "Messages for agents. A value may also be Avro, in the single-object encoding.",
            {"payload": inbox, **keyed},
        ),
        "results": (
            "send",
            "A record when a turn ends or starts waiting, at least once.",
            {"payload": result, **keyed},
        ),
        "dead_letters": (
            "send",
            "Records of the inbox that can never be delivered, with their own key and value.",
            {"contentType": "application/octet-stream", "headers": headers},
        ),
    }
    topics = Topics.of(KafkaSettings(bootstrap_servers="-"))
    return {
        "asyncapi": "3.1.0",
        "info": {
            "title": "Wakeline's Kafka topics",
            "version": version("wakeline"),
            "description": "`kafka.topic_prefix` replaces `wakeline` in each address.",
        },
        "defaultContentType": "application/json",
        "channels": {
            name: {
                "address": getattr(topics, name),
                "description": purpose,
                "messages": {"record": message},
            }
            for name, (_, purpose, message) in public.items()
        },
        "operations": {
            f"{action}_{name}": {"action": action, "channel": {"$ref": f"#/channels/{name}"}}
            for name, (action, _, _) in public.items()
        },
        "components": {
            "schemas": json.loads(json.dumps(schemas), object_hook=_without_discriminator)
        },
    }


def _without_discriminator(schema: dict) -> dict:
    """That keyword is OpenAPI's, and means something else here. Each part's `type` says enough."""
    return {keyword: value for keyword, value in schema.items() if keyword != "discriminator"}


if __name__ == "__main__":
    plain = json.loads(json.dumps(document()))  # shared parts would be aliases
    text = yaml.safe_dump(plain, sort_keys=False, width=100)
    PATH.write_text(f"# Written by `python -m tests.docs.asyncapi`.\n{text}")
