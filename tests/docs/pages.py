"""The manual's pages, their code blocks and their links.

A comment on the line above a block says what it is, unless it is an example to run:

    <!-- output -->            what the block before it printed
    <!-- file: NAME -->        a file that later blocks use
    <!-- not run: REASON -->
"""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LANGUAGES = ("sh", "python", "toml")

_MARK = re.compile(r"<!--\s*(?:(output)|(file|not run):\s*(\S.*?))\s*-->\s*", re.DOTALL)
_markdown = MarkdownIt().enable("table")


class Block(NamedTuple):
    line: int
    language: str
    text: str
    mark: str | None
    about: str | None  # the file's name, or the reason


def blocks_of(page: str) -> list[Block]:
    blocks, mark = [], None
    for token in _markdown.parse(page):
        if token.type in ("fence", "code_block"):
            marked = (mark[1] or mark[2], mark[3]) if mark else (None, None)
            blocks.append(Block(token.map[0] + 1, token.info.strip(), token.content, *marked))
        mark = _MARK.fullmatch(token.content) if token.type == "html_block" else None
    return blocks


def links_of(page: str) -> list[str]:
    inline = [child for token in _markdown.parse(page) for child in token.children or ()]
    return [link for each in inline if (link := each.attrGet("href") or each.attrGet("src"))]


def anchors_of(page: str) -> set[str]:
    """As GitHub names them."""
    anchors, tokens = set(), _markdown.parse(page)
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            first = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            names = [first, *(f"{first}-{n}" for n in range(1, len(anchors) + 1))]
            anchors.add(next(name for name in names if name not in anchors))
    return anchors
