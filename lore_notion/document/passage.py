"""A passage: some neighbouring blocks of a body, and the other version of them that lost."""

from dataclasses import dataclass, replace

from lore_notion.document.align import paired
from lore_notion.document.compare import is_rendering, rendered_head
from lore_notion.document.tree import Block, Blocks, Type, children_at, spliced


@dataclass(frozen=True, slots=True)
class Passage:
    path: tuple[int, ...]  # of the block that it is in
    start: int
    theirs: Blocks  # what the body has there
    ours: Blocks
    base: Blocks
    head_only: bool = False  # it is one block's own text and attributes, without its children

    @property
    def end(self) -> int:
        return self.start + len(self.theirs)

    def inside(self, index: int) -> "Passage":
        return replace(self, path=(index, *self.path))

    def replaced(self, body: Blocks, new: Blocks) -> Blocks:
        """`body` with `new` in place of the passage."""
        if self.head_only:
            children = children_at(body, (*self.path, self.start))
            if new and new[0].can_hold(children):
                new = (new[0].with_children((*new[0].children, *children)), *new[1:])
            else:
                new = (*new, *children)
        return spliced(body, self.path, self.start, self.end, new)


def add_passage(passages: list[Passage], new: Passage) -> None:
    """One that follows straight on from the last becomes a part of it."""
    last = passages[-1] if passages else None
    if (
        last
        and not (last.head_only or new.head_only)
        and (last.path, last.end) == (new.path, new.start)
    ):
        sides = (last.theirs + new.theirs, last.ours + new.ours, last.base + new.base)
        passages[-1] = Passage(last.path, last.start, *sides)
    else:
        passages.append(new)


def head_of(block: Block) -> Blocks:
    return (block.with_children(()),)


def differ_inside(old: Block, new: Block) -> bool:
    """Whether the change from one to the other can be told as changes to their parts."""
    if old.type is Type.TABLE is new.type:
        return old.width == new.width and rendered_head(old) == rendered_head(new)
    nested = old.children or new.children
    return (
        bool(nested)
        and old.type is not Type.ROW
        and new.can_hold(old.children)
        and (old.type is new.type or (old.can_hold(new.children) and bool(old.text and new.text)))
    )


def passages_between(current: Blocks, ours: Blocks) -> list[Passage]:
    """A passage for each place where `ours` differs from the `current` body."""
    found: list[Passage] = []
    at = 0
    for old, new in paired(current, ours):
        if old and new and not old[0].is_fixed and differ_inside(old[0], new[0]):
            heads = head_of(old[0]), head_of(new[0])
            if not is_rendering(heads[1], heads[0]):
                found.append(Passage((), at, *heads, heads[0], head_only=True))
            found += [p.inside(at) for p in passages_between(old[0].children, new[0].children)]
        elif not is_rendering(new, old):
            add_passage(found, Passage((), at, old, new, old))
        at += len(old)
    return found
