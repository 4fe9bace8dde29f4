"""The results that every kind of tool words alike."""

from typing import Final

import msgspec

from wakeline_consumers.tools.interface import ToolResult
from wakeline_schemas import limits
from wakeline_schemas.text import clean

PENDING: Final = ToolResult("pending", "")
TOO_LARGE: Final = ToolResult(
    "error",
    f"The tool ran, but its result passed the limit of {limits.RESULT_BYTES // limits.MIB} MiB, "
    "so it was cut off and dropped. Ask for less.",
)


def unknown(cause: str) -> ToolResult:
    return ToolResult("unknown", f"{cause} The call may or may not have taken effect.")


def timed_out(timeout_s: float) -> ToolResult:
    return unknown(f"The tool did not answer within {timeout_s:g} s.")


def bounded(result: ToolResult) -> ToolResult:
    size_bytes = len(result.content if result.content.isascii() else result.content.encode())
    return TOO_LARGE if size_bytes > limits.RESULT_BYTES else result


def as_json(**fields: object) -> str:
    return msgspec.json.encode(fields).decode()


def shortened(text: str, characters: int) -> str:
    """The middle goes, because a message that quotes a long value gives its reason last."""
    if len(text) > characters:
        text = f"{text[: characters // 2]}…{text[-characters // 2 :]}"
    return clean(text)
