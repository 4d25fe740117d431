"""Gives three versions of a table the same columns, so that their rows can be merged."""

from lore_notion.document.align import align
from lore_notion.document.compare import rendered
from lore_notion.document.tree import Block, Blocks, Type


def with_same_columns(base: Block, ours: Block, theirs: Block) -> list[Block] | None:
    """None if both sides changed the columns, or one edited a column that the other removed."""
    if base.width == ours.width == theirs.width:
        return [base, ours, theirs]
    if base.width not in (ours.width, theirs.width):
        return None
    changed, other = (ours, theirs) if theirs.width == base.width else (theirs, ours)
    origins = {j: i for i, j, _ in align(_columns(base), _columns(changed)) if j is not None}
    for index in set(range(base.width)) - set(origins.values()):
        had = {rendered(row.children[index]) for row in base.children}
        cells = (row.children[index] for row in other.children)
        if any(cell.text and rendered(cell) not in had for cell in cells):
            return None

    def reshaped(row: Block) -> Block:
        places = (origins[j] for j in range(changed.width))
        return row.with_children(Block(Type.CELL) if i is None else row.children[i] for i in places)

    return [
        table if table is changed else table.with_children(map(reshaped, table.children))
        for table in (base, ours, theirs)
    ]


def _columns(table: Block) -> Blocks:
    columns = zip(*(row.children for row in table.children), strict=True)
    return tuple(Block(Type.ROW, children=column) for column in columns)
