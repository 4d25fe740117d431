"""A page's outline: its sections by heading, and the pages and databases that it holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lore_notion.document.text import span_text
from lore_notion.document.tree import Block, Type

SUB_PAGES = frozenset({Type.PAGE, Type.DATABASE})
# These only arrange the blocks inside them, so a heading there is a heading of the page.
_LAYOUT = frozenset(
    {Type.COLUMNS, Type.COLUMN, Type.TABS, Type.TAB, Type.SYNCED, Type.SYNCED_REFERENCE}
)


@dataclass(slots=True)
class Section:
    """The blocks from one heading to the next of any level."""

    headings: tuple[str, ...]  # its own last, after those that it is under; none at the page's top
    blocks: list[Block] = field(default_factory=list)  # its heading first


def sections(blocks: Iterable[Block]) -> list[Section]:
    found = [Section(())]
    outline: list[tuple[int, str]] = []
    for block in _without_layout(blocks):
        text = "".join(map(span_text, block.text)) if block.type is Type.HEADING else ""
        if text.strip():
            level = int(block.attrs["level"])
            outline = [*(each for each in outline if each[0] < level), (level, text)]
            found.append(Section(tuple(" ".join(heading.split()) for _, heading in outline)))
        found[-1].blocks.append(block)
    return [section for section in found if section.blocks]


def _without_layout(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.type is Type.HEADING or (block.type in _LAYOUT and block.text):
            yield block.with_children(())
        if block.type is Type.HEADING or block.type in _LAYOUT:
            yield from _without_layout(block.children)
        else:
            yield block


def sub_pages(blocks: Iterable[Block]) -> Iterator[Block]:
    """Those in a synced block's reference belong to the page of its original, so are left out."""
    for block in blocks:
        if block.type in SUB_PAGES:
            yield block
        elif block.type is not Type.SYNCED_REFERENCE:
            yield from sub_pages(block.children)


def may_hold_sub_pages(body: str) -> bool:
    """For a stored body, without parsing it."""
    return "<page " in body or "<database " in body
