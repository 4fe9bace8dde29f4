"""From what a caller or an agent sends, to what an inbox stores."""

import asyncio
from contextlib import aclosing
from typing import Final

from msgspec.structs import replace

from wakeline_infra.config.schema import compile_schema
from wakeline_infra.control.post import AnyMode, Letter
from wakeline_infra.control.standing import Standing
from wakeline_infra.control.types import model_of
from wakeline_infra.platform import Platform
from wakeline_infra.trajectory.history import History
from wakeline_schemas import events as ev
from wakeline_schemas import excerpts, media
from wakeline_schemas.errors import Conflict, Invalid, NotFound
from wakeline_schemas.messages import MessageReceived, RevertReceived, StopReceived
from wakeline_schemas.requests import NewMessage
from wakeline_schemas.settings import ModelSettings
from wakeline_schemas.values import MessageContent, Part, TextPart, files_of, text_of

_ADMISSION_LOOKS: Final = 20
_ADMISSION_PAUSE_S: Final = 0.1


async def compose(
    platform: Platform, history: History, id: str, new: NewMessage, sender: str | None = None
) -> Letter:
    """Raises `Refused` for what the agent could not use."""
    type = platform.settings.agents.get(history.record.type)
    mode = new.mode or ("interject" if type is None else type.mode)
    if new.output_schema is not None:
        compile_schema(new.output_schema)
    message = MessageReceived(id, new.content or "", mode, sender, output_schema=new.output_schema)
    try:
        await require_readable(platform, history, message.content)
    except Invalid:  # a repeat was taken already, perhaps under another model
        if await platform.receipts.fingerprint_of(history.key, id) is None:
            raise
    message, letter = await fitted(platform, history, message), tuple if new.mode else AnyMode
    if new.replaces is None:
        return letter([message])
    seq, old = await _admitted(platform, history, new.replaces)
    if new.content is None:
        schema = old.output_schema if new.output_schema is None else new.output_schema
        message = replace(message, content=old.content, blob=old.blob, output_schema=schema)
    return letter([StopReceived(f"stop!{id}"), RevertReceived(f"revert!{id}", seq - 1), message])


async def require_readable(platform: Platform, history: History, content: MessageContent) -> None:
    if files_of(content):
        await require_readable_by(await _model(platform, history), history, content)


async def require_readable_by(
    model: ModelSettings, history: History, content: MessageContent
) -> None:
    inputs, files = media.inputs_of(model), []
    for file in files_of(content):
        if file.media_type not in inputs:
            readable = ", ".join(inputs) or "no files"
            detail = f"The agent's model cannot read {file.media_type}. It reads {readable}."
            raise Invalid("unreadable_part", detail)
        if (data := await history.blob(file.blob)) is None:
            raise Invalid("unknown_blob", f"This agent has no blob {file.blob}. Upload it first.")
        files.append((file.media_type, len(data)))
        # Files that cannot fit would be compacted away before the model had seen them.
        if problem := (
            media.problem_with(file.media_type, data)
            or media.problem_with_all(files, model.context_window)
        ):
            raise Invalid("unreadable_part", problem)


async def fitted(platform: Platform, history: History, message: MessageReceived) -> MessageReceived:
    """Long text goes to a blob, and an excerpt takes its place."""
    data = text_of(message.content).encode()
    smallest = min(model.context_window for model in platform.settings.models.values())
    if len(data) <= excerpts.message_room(smallest):  # this spares a look at the agent's state
        return message
    if len(data) <= (
        room := excerpts.message_room((await _model(platform, history)).context_window)
    ):
        return message
    text = excerpts.excerpt(data, blob := await platform.blobs.put(history.key, data), room)
    parts: list[Part] = [TextPart(text), *files_of(message.content)]
    return replace(message, content=text if isinstance(message.content, str) else parts, blob=blob)


async def _model(platform: Platform, history: History) -> ModelSettings:
    changes = (await Standing.load(platform.store, history.key)).configuration(history.record)
    return model_of(platform.settings, history.record.type, changes.model)


async def _admitted(platform: Platform, history: History, id: str) -> tuple[int, ev.Admitted]:
    """Where the message is in the history. One that was only just sent gets a moment."""
    try:
        for _ in range(_ADMISSION_LOOKS):
            if (await platform.receipts.progress(history.key, id)).state != "queued":
                break
            await asyncio.sleep(_ADMISSION_PAUSE_S)
        else:
            raise Conflict("message_queued", f"`{id}` is still queued. Stop the agent first.")
    except NotFound:
        if history.record.fork is None:  # or else it may be inherited
            raise
    async with aclosing(history.events_back(await history.log.last_seq())) as found:
        async for placed in found:
            if isinstance(event := placed.event, ev.Admitted) and event.message_id == id:
                return placed.seq, event
    raise NotFound("message_not_found", f"There is no message `{id}`.")
