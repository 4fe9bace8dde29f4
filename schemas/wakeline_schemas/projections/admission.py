"""A message as the inbox holds it, and as the trajectory does."""

from wakeline_schemas import events as ev
from wakeline_schemas.messages import MessageReceived
from wakeline_schemas.values import JsonObject


def admission(
    position: int, message: MessageReceived, schema: JsonObject | None, shown: bool
) -> ev.Admitted:
    """`schema` is for a message that has none of its own."""
    id, content, mode = message.message_id, message.content, message.mode
    schema = schema if message.output_schema is None else message.output_schema
    if message.sender is None:
        return ev.UserMessage(id, content, mode, position, message.blob, schema)
    return ev.ExternalAgentNotification(
        message_id=id,
        sender=message.sender,
        content=content,
        mode=mode,
        position=position,
        kind=message.kind,
        status=message.status,
        blob=message.blob,
        output_schema=schema,
        hops=message.hops,
        grant=message.grant,
        answers=message.answers,
        shown=shown,
        report=message.report,
    )


def is_admission_of(event: ev.Admitted, message: MessageReceived) -> bool:
    shown = isinstance(event, ev.UserMessage) or event.shown
    return event == admission(event.position, message, event.output_schema, shown)
