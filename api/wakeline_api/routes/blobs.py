"""Files that go to a model, and text that was too long for an event."""

import re
from typing import Final

from fastapi import Request, Response

from wakeline_api import views
from wakeline_api.access.caller import caller_of
from wakeline_api.access.rights import require_may_read
from wakeline_api.bodies import BYTES, answer, documented, inert, read_bytes
from wakeline_api.routes import resource
from wakeline_api.service import Seq, existing
from wakeline_schemas import limits
from wakeline_schemas.errors import NotFound

router: Final = resource("blobs", "/agents/{agent}/blobs")

_DIGEST: Final = re.compile(r"[0-9a-f]{64}")


@router.post("", **documented(views.Blob, takes=bytes, statuses=[201]))
async def upload_blob(request: Request, agent: str) -> Response:
    """The body is the file. Name it in a message as `{"type": "file", "blob", "media_type"}`."""
    data = await read_bytes(request, limits.UPLOAD_BYTES)
    platform, history = await existing(request, agent)
    digest = await platform.blobs.put(history.key, data)
    return answer(views.Blob(digest, digest, len(data)), 201)


@router.get("/{sha256}", **documented(bytes, media_type=BYTES))
async def read_blob(request: Request, agent: str, sha256: str, at: Seq = None) -> Response:
    """One of this agent's, or of an agent that it was forked from.

    A token reads only what a user's message holds, and gives that message's `seq` as `at`.
    """
    _, history = await existing(request, agent)
    await require_may_read(caller_of(request), history, sha256, at)
    if not _DIGEST.fullmatch(sha256) or (data := await history.blob(sha256)) is None:
        raise NotFound("blob_not_found", "This agent has no such blob.")
    return inert(data)
