"""Chooses the text that an edit quotes, which must be unique on its page and safe to resend."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from lore_notion.document.read import parse
from lore_notion.document.tree import Block, Blocks, Type, Version, unsigned, walk
from lore_notion.document.write import V2Writer, needs_v2, writer_for

_MAX_QUOTE = 100_000
# What Notion returns bare, and yet would read as markup if it came back so.
_BARE_MARKUP = {Version.V1: re.compile("_"), Version.V2: re.compile(r"[*_`~$&\[\\]")}


class Splice(NamedTuple):
    """The text `start:end` becomes other text."""

    start: int
    end: int
    returned: str  # as Notion should return it
    sent: str


def anchored(text: str, version: Version, splice: Splice) -> tuple[str, str] | None:
    """The `old_str` and `new_str`, in whole lines. None if only fixed blocks could set it apart."""
    blocks = parse(text, version)
    unquotable = sorted(_unquotable(text, blocks, version, splice))
    before = bisect_right(unquotable, (splice.start, -1))
    low = max((end for _, end in unquotable[:before]), default=-1) + 1
    high = min((start for start, _ in unquotable[before:]), default=len(text) + 1) - 1
    # A line break beside the change belongs to it, and quoting one touches no other block.
    low, high = min(low, splice.start), max(high, splice.end)
    left, right = splice.start, splice.end
    if not text.startswith("\n", left) and left < right:
        left = max(low, text.rfind("\n", 0, left) + 1)
    if not text.endswith("\n", 0, right) and left < right:
        right = min(high, _line_end(text, right))
    step = 1
    while not _is_unique(text, *_with_line_breaks(text, left, right)):
        if (left, right) == (low, high) or right - left > _MAX_QUOTE:
            return None
        if left > low and (step % 2 or right == high):
            left = max(low, text.rfind("\n", 0, max(0, left - step * step)) + 1)
        else:
            right = min(high, _line_end(text, right + step * step))
        step += 1
    for start, end in list(_to_escape(text, blocks, version, left, right)):
        left, right = min(left, start), max(right, end)
    if left < low or right > high:
        return None
    left, right = _with_line_breaks(text, left, right)
    lead = _resent(text, blocks, version, left, splice.start)
    return text[left:right], lead + splice.sent + _resent(text, blocks, version, splice.end, right)


def _with_line_breaks(text: str, left: int, right: int) -> tuple[int, int]:
    """So that the quote stops matching if somebody adds to its line before our write commits."""
    if left == right:
        return left, right
    starts_line = text.endswith("\n", 0, left) and not text.startswith("\n", left)
    ends_line = text.startswith("\n", right) and not text.endswith("\n", 0, right)
    return left - starts_line, right + ends_line


def _is_unique(text: str, left: int, right: int) -> bool:
    quote = text[left:right]
    return bool(quote.strip()) and text.find(quote) == text.rfind(quote)


def selection(text: str, version: Version, block: Block) -> str | None:
    """Names a block to insert after. Nothing of it is written, so it may be a fixed one."""
    assert block.place
    source = text[block.place.start : block.place.end]
    first, last = source.partition("\n")[0], source.rpartition("\n")[2]
    start = first.partition("?")[0] if unsigned(first) != first else first
    if text.count(start) != 1:
        return None
    return (
        start
        if version is Version.V2 or start == source
        else f"{start}...{last[-1:] if first == last else last}"
    )


def _line_end(text: str, offset: int) -> int:
    return found if (found := text.find("\n", offset)) >= 0 else len(text)


def _unquotable(
    text: str, blocks: Blocks, version: Version, splice: Splice
) -> Iterator[tuple[int, int]]:
    """The stretches that no edit may quote, as Notion would not read them back as they are."""
    for block in blocks:
        if not (place := block.place):
            continue
        if block.is_fixed:
            yield place.start, place.end
            continue
        if block.is_signed or (block.type is Type.SYNCED and block.attrs):
            yield place.start, _line_end(text, place.start)
        edited = splice.start < place.head_end and place.start < splice.end
        if version is Version.V1 and not edited and _is_rich(block) and needs_v2(block):
            yield place.start, place.head_end
        if block.unknown_mentions and not (splice.start < place.end and edited):
            yield place.start, place.end if block.type is Type.ROW else place.head_end
            yield from _closing_tag(block)
        if block.holds_fixed and _BARE_MARKUP[version].search(
            text, place.text_start, place.text_end
        ):
            yield from _closing_tag(block)  # the text to escape lies beyond a fixed block
        yield from _unquotable(text, block.children, version, splice)


def _to_escape(
    text: str, blocks: Blocks, version: Version, left: int, right: int
) -> Iterator[tuple[int, int]]:
    """Notion reads a block or a row again if any line of it is quoted, even its closing tag.

    So its text must be quoted too, if that is to be sent back with its bare markup escaped.
    """
    for block in walk(blocks):
        place = block.place
        if not place or not (place.start < right and left < place.end):
            continue
        if block.type is Type.ROW:
            start, end = place.start, place.end
        else:
            start, end = place.text_start, place.text_end
            closing = any(tag_start < right for tag_start, _ in _closing_tag(block))
            if start < 0 or not (left < place.head_end or closing):
                continue
        if _BARE_MARKUP[version].search(text, start, end):
            yield start, end


def _closing_tag(block: Block) -> Iterator[tuple[int, int]]:
    if place := block.place:
        last = block.children[-1].place if block.children else None
        inside_end = last.end if last else place.head_end
        if inside_end < place.end:
            yield inside_end + 1, place.end


def _is_rich(block: Block) -> bool:
    return any(span.marks or span.text.startswith(" ") for span in block.text)


def _resent(text: str, blocks: Blocks, version: Version, start: int, end: int) -> str:
    """Text that is quoted only to find the place, with its literal stars and the like escaped."""
    if not _BARE_MARKUP[version].search(text, start, end):
        return text[start:end]
    writer, parts = writer_for(version, sending=True), []
    for block in walk(blocks):
        if not (place := block.place):
            continue
        if (
            isinstance(writer, V2Writer)
            and block.type is Type.ROW
            and "|" in text[place.start : place.head_end]
        ):
            left, right, new = text.index("|", place.start), place.end, writer.pipe_row(block)
        elif start <= place.text_start <= place.text_end <= end:
            left, right, new = place.text_start, place.text_end, writer.text(block)
        else:
            continue
        if start <= left and right <= end and _BARE_MARKUP[version].search(text, left, right):
            parts += [text[start:left], new]
            start = right
    return "".join([*parts, text[start:end]])
