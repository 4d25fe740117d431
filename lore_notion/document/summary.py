"""The part of a body that best says what it is about."""

import re

from lore_notion.document.display import display, displayed_start
from lore_notion.document.partial import opening
from lore_notion.document.sections import sections
from lore_notion.document.text import plain_text
from lore_notion.document.tree import Blocks, Type

_OPENING_CHARS = 20_000
_HEADER_LINE = re.compile(
    r"\W*(?:date|status|deciders?|decision-makers|authors?|owners?|tags|technical story|consulted"
    r"|informed|created|updated|last updated|supersedes|superseded by)\W{0,2}:",
    re.IGNORECASE,
)
_OUTCOME = re.compile(r"\W*(?:\d+\W+)?(?:the )?(?:decision(?: outcome)?|summary|tl;?dr)\W*", re.I)
_NO_CONTENT = re.compile(
    r"[\W\d]*(?:status|estado|statut|stato|статус|状态|ステータス|date|(?:table of )?contents)\W*",
    re.I,
)


def is_header_line(text: str) -> bool:
    """Such as `Date: 2024-03-01`, with which a decision record starts."""
    return bool(_HEADER_LINE.match(text))


def summary_blocks(body: str) -> Blocks:
    """What is under a heading such as Decision or Summary, or else the start, less any header."""
    blocks = opening(body, _OPENING_CHARS)
    parts = [
        (section.headings[-1] if section.headings else "", section) for section in sections(blocks)
    ]
    for heading, section in parts:
        if _OUTCOME.fullmatch(heading) and section.blocks[1:]:
            return tuple(section.blocks[1:])
    kept = [b for heading, part in parts if not _NO_CONTENT.fullmatch(heading) for b in part.blocks]
    while kept and (kept[0].type is Type.CONTENTS or is_header_line(plain_text(kept[:1]))):
        del kept[0]
    return tuple(kept) or blocks


def summary_text(body: str, length: int) -> str:
    is_plain = "#" not in body[:_OPENING_CHARS] and not is_header_line(body)
    return displayed_start(body, length) if is_plain else display(summary_blocks(body))[:length]
