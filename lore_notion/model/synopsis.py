"""A synopsis in a body's own words."""

import re

from lore_notion.document.summary import summary_blocks
from lore_notion.document.text import span_label
from lore_notion.document.tree import TEXT_BLOCKS, Mark, Span, Type, walk
from lore_notion.model.bodies import current_text
from lore_notion.model.text import one_line, utf16_length

_PROSE = TEXT_BLOCKS - {Type.HEADING, Type.TOGGLE}
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？]")


def extracted(body: str, cap: int) -> str:
    """The first whole sentences of its summary that fit, or else as many words as do."""
    prose = (block for block in walk(summary_blocks(current_text(body))) if block.type in _PROSE)
    lines = (one_line("".join(map(_unformatted, block.text))[:2_000]) for block in prose)
    text = next((x for x in lines if re.search(r"\w", x) and not x.startswith("<!--")), "")
    if utf16_length(text) <= cap:
        return text
    while utf16_length(text) >= cap:
        text = text[: min(cap, len(text)) - 1]
    ends = [end.end() for end in _SENTENCE_END.finditer(text) if cap // 5 < end.end() < len(text)]
    return text[: ends[-1]] if ends else f"{text.rpartition(' ')[0] or text}…"


def _unformatted(span: Span) -> str:
    return f"`{span.text}`" if Mark.CODE in span.marks else span_label(span)
