"""Bodies as Lore stores them: made from what somebody typed or from what Notion returned."""

import re

from lore_notion.document.align import as_held
from lore_notion.document.merge import merge_blocks
from lore_notion.document.passage import Passage
from lore_notion.document.read import parse
from lore_notion.document.tree import Block, Blocks, Type, Version, plain
from lore_notion.document.write import write

# Paragraphs and bullets that start with a letter, and hold no markup, read alike in CommonMark and
# in v1.
_PROSE = re.compile(
    r"(?:(?<![^\n])(?:- )?[^\W\d_][^\n\r\\<\[`*~$_{|]*+(?<!\s)(?:\n\n+|\n(?=- )|\Z))*+"
)
_NEXT = Block(Type.PARAGRAPH, plain("next"))


def from_notion(text: str, version: Version) -> str:
    return text if version is Version.V1 else write(parse(text, version))


def from_typed(text: str, held: str = "") -> str:
    """CommonMark, or an edited copy of the stored body `held`. Raises `TooDeep`.

    The text stays as it was typed if it means the same as a stored body. A block that differs from
    the held one only by Notion's rewrites is no edit.
    """
    if text == held or (not held and _PROSE.fullmatch(text)):
        return text
    before = parse(held)
    blocks = as_held(typed_blocks(text, held), before)
    # It must also end cleanly, as a note may be added after it.
    verbatim = parse(f"{text}\n\nnext") == (*blocks, _NEXT) and blocks != before
    return text if verbatim else as_text(blocks, held)


def typed_blocks(text: str, held: str = "") -> Blocks:
    from lore_notion.document.commonmark import read_commonmark  # slow to import

    return read_commonmark(text, held)


def as_text(blocks: Blocks, *known: str) -> str:
    """The first of the `known` texts that has these very blocks, or else the blocks written out."""
    return next((text for text in known if parse(text) == blocks), None) or write(blocks)


def as_typed(stored: str) -> str:
    """A stored body in a form that `from_typed` reads as the same blocks."""
    blocks = parse(stored)
    return stored if _PROSE.fullmatch(stored) or typed_blocks(stored) == blocks else write(blocks)


def appended(body: str, addition: str) -> str:
    """Two stored texts as one."""
    joined = "\n\n".join(filter(None, (text.strip("\n") for text in (body, addition))))
    return as_text(parse(body) + parse(addition), joined)


def merge_texts(
    base: str, ours: str, theirs: str, *, ours_win: bool = False, ours_first: bool = False
) -> tuple[str, list[Passage]]:
    """`merge_blocks` for stored bodies. Passages are positioned in the returned text."""
    if base in (ours, theirs):
        return theirs if ours == base else ours, []
    sides = map(parse, (base, ours, theirs))
    merged = merge_blocks(*sides, ours_win=ours_win, ours_first=ours_first)
    return as_text(as_held(merged.blocks, parse(theirs)), theirs, ours), merged.conflicts
