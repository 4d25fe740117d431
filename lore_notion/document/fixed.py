"""Keeps out of edits what only Notion can change: uploads, sub-pages, synced and unknown blocks."""

from dataclasses import replace

from lore_notion.document.align import align
from lore_notion.document.passage import differ_inside
from lore_notion.document.tree import Block, Blocks, Type


def with_fixed(held: Blocks, wanted: Blocks) -> Blocks:
    """`wanted`, with every such block of `held` as it is and where it is, and no other."""
    if not any(block.holds_fixed for block in (*held, *wanted)):
        return wanted
    result: list[Block] = []
    for i, j, same in align(held, wanted, fixed_stay=True):
        old, new = None if i is None else held[i], None if j is None else wanted[j]
        if (
            old
            and new
            and old.holds_fixed
            and (same or old.type is new.type or differ_inside(old, new))
        ):
            if same or old.is_fixed:
                result.append(old)
                continue
            if (
                old.is_signed
                or old.type is Type.SYNCED
                or new.is_signed
                or not new.can_hold(old.children)
            ):
                new = replace(new, type=old.type, attrs=old.attrs)
            result.append(new.with_children(with_fixed(old.children, new.children)))
        else:
            result += _only_fixed((old,)) if old and old.holds_fixed else ()
            result += without_fixed((new,) if new else ())
    return tuple(result)


def without_fixed(blocks: Blocks) -> Blocks:
    """What can be sent of some blocks. A synced block gives way to the text inside it."""
    result: list[Block] = []
    for block in blocks:
        if not block.holds_fixed:
            result.append(block)
        elif block.type in (Type.SYNCED, Type.SYNCED_REFERENCE):
            result += without_fixed(block.children)
        elif not block.is_fixed:
            attrs = {k: v for k, v in block.attrs.items() if k != "icon" or not block.is_signed}
            result.append(_filled(replace(block, attrs=attrs), without_fixed(block.children)))
    return tuple(result)


def _only_fixed(blocks: Blocks) -> Blocks:
    """What must stay of some blocks that were removed, in the blocks that hold it."""
    kept = (block for block in blocks if block.holds_fixed or block.type is Type.COLUMN)
    return tuple(
        block
        if block.is_fixed or block.type is Type.SYNCED
        else _filled(block, _only_fixed(block.children))
        for block in kept
    )


def with_filled_columns(blocks: Blocks) -> Blocks:
    return tuple(
        _filled(block, with_filled_columns(block.children))
        if block.children or block.type is Type.COLUMN
        else block
        for block in blocks
    )


def _filled(block: Block, children: Blocks) -> Block:
    """Notion has no empty column."""
    empty = block.type is Type.COLUMN and not children
    return block.with_children((Block(Type.PARAGRAPH),) if empty else children)


def sub_pages(blocks: Blocks) -> Blocks:
    """A page's own sub-pages and databases, which Notion will not delete along with its text."""
    found: list[Block] = []
    for block in blocks:
        if block.type in (Type.PAGE, Type.DATABASE):
            found.append(block)
        elif not block.is_fixed:
            found += sub_pages(block.children)
    return tuple(found)
