"""Whether what a page shows is what an example printed."""

import json
import re

from tests.docs.pages import Block


def is_shown(block: Block, printed: str) -> bool:
    """JSON is compared with the last values that were printed, and may leave out keys."""
    if block.language != "json":
        return _text_fits(block.text, printed)
    shown = _values(block.text)
    return bool(shown) and _fits(shown, _values(printed)[-len(shown) :])


def _text_fits(shown: str, printed: str) -> bool:
    pieces = "".join(shown.split()).split("...")
    return bool(re.fullmatch(".*".join(map(re.escape, pieces)), "".join(printed.split())))


def _fits(shown, printed) -> bool:
    match shown, printed:
        case "...", _:
            return True
        case dict(), dict():
            return all(key in printed and _fits(shown[key], printed[key]) for key in shown)
        case list(), list():
            return len(shown) == len(printed) and all(map(_fits, shown, printed))
        case str(), str():
            return _text_fits(shown, printed)
    return shown == printed


def _values(text: str) -> list:
    values = []
    while start := re.search(r"[{\[]", text):
        value, end = json.JSONDecoder().raw_decode(text, start.start())
        values.append(value)
        text = text[end:]
    return values
