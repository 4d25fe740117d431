"""The three-way merge of bodies. Table rows, list items and a toggle's children merge separately.

Where both sides changed one block, theirs wins and ours is returned as a passage. Every other
change from either side is kept.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from lore_notion.document.align import align
from lore_notion.document.compare import is_rendering, rendered
from lore_notion.document.passage import Passage, add_passage, head_of
from lore_notion.document.table_columns import with_same_columns
from lore_notion.document.text import words
from lore_notion.document.tree import TEXT_BLOCKS, Block, Blocks, Type, plain


@dataclass(frozen=True, slots=True)
class MergedBlocks:
    blocks: Blocks
    conflicts: list[Passage]


def merge_blocks(
    base: Blocks, ours: Blocks, theirs: Blocks, *, ours_win: bool = False, ours_first: bool = False
) -> MergedBlocks:
    """`ours_first` puts our additions before theirs at one place, as older text that comes back."""
    return _Merge(ours_win, ours_first).lists(base, ours, theirs)


def merge_lines(base: str, ours: str, theirs: str, *, ours_win: bool = False) -> str | None:
    """For plain text. None where both changed one line."""
    texts = (text.split("\n") if text else [] for text in (base, ours, theirs))
    sides = (tuple(Block(Type.EQUATION, plain(line)) for line in text) for text in texts)
    merged = merge_blocks(*sides, ours_win=ours_win)
    return None if merged.conflicts else "\n".join(line.plain for line in merged.blocks)


class _Side:
    """What one side did to each block of the base."""

    def __init__(self, base: Blocks, blocks: Blocks) -> None:
        self.blocks = blocks
        self.at: dict[int, int] = {}  # from a base index to the index of its version here
        self.kept: set[int] = set()
        self.added: dict[int, list[int]] = defaultdict(list)  # before each base index
        removed: dict[Hashable, list[int]] = defaultdict(list)
        following = 0
        for i, j, same in align(base, blocks):
            if i is None:
                assert j is not None
                self.added[following].append(j)
                continue
            following = i + 1
            if j is None:
                removed[rendered(base[i])].append(i)
            else:
                self.at[i] = j
                self.kept |= {i} if same else set()
        self.origin: dict[int, int] = {}  # from a moved block's index to its base index
        for j in (j for added in self.added.values() for j in added) if removed else ():
            if (blocks[j].text or blocks[j].children or blocks[j].attrs) and (
                places := removed.get(rendered(blocks[j]))
            ):
                self.origin[j] = places.pop()
        self.moved = {i: j for j, i in self.origin.items()}

    def version(self, index: int) -> Block | None:
        j = self.at.get(index, self.moved.get(index))
        return None if j is None else self.blocks[j]

    def replaces(self, index: int) -> bool:
        return index >= 0 and index not in self.kept

    def between(self, start: int, end: int) -> Blocks:
        """What it has between two base blocks that it kept."""
        return self.blocks[self.at.get(start, -1) + 1 : self.at.get(end, len(self.blocks))]


class _Merge:
    def __init__(self, ours_win: bool, ours_first: bool) -> None:
        self._ours_win = ours_win
        self._ours_first = ours_first

    def lists(self, base: Blocks, ours: Blocks, theirs: Blocks) -> MergedBlocks:
        if ours == base or theirs == base:
            return MergedBlocks(theirs if ours == base else ours, [])
        blocks: list[Block] = []
        conflicts: list[Passage] = []
        for was, mine, other in self._versions(base, _Side(base, ours), _Side(base, theirs)):
            merged = self._block(was, mine, other)
            for passage in merged.conflicts:
                if passage.path:
                    passage = replace(passage, path=(len(blocks), *passage.path[1:]))
                else:
                    passage = replace(passage, start=len(blocks))
                add_passage(conflicts, passage)
            blocks += merged.blocks
        return MergedBlocks(tuple(blocks), conflicts)

    def _versions(
        self, base: Blocks, ours: _Side, theirs: _Side
    ) -> Iterator[tuple[Block | None, Block | None, Block | None]]:
        """The three versions of each block, in the order of the result."""
        moved = ours.moved.keys() | theirs.moved.keys()
        keys, start = Counter(map(rendered, base if moved else ())), -1
        for end in [*sorted(ours.kept & theirs.kept), len(base)]:
            untouched = end == start + 1 and end not in ours.added and end not in theirs.added
            whole = None if untouched or moved else _one_has_both(base, ours, theirs, start, end)
            yield from ((None, None, block) for block in whole or ())
            for index in range(start + 1, end + 1) if not whole else (end,):
                for side, j in self._additions(ours, theirs, index, len(base)) if not whole else ():
                    if (i := side.origin.get(j)) is None:
                        yield None, None, side.blocks[j]
                    elif side is theirs or i not in theirs.moved:
                        # What looks like a move of one of several like blocks may be a new one.
                        stays = base[i] if keys[rendered(base[i])] > 1 else None
                        yield base[i], ours.version(i) or stays, theirs.version(i) or stays
                if index < len(base) and index not in moved:
                    yield base[index], ours.version(index), theirs.version(index)
            start = end

    def _additions(self, ours: _Side, theirs: _Side, at: int, end: int) -> list[tuple[_Side, int]]:
        """What the two put before one base block. What both added is there once."""
        mine, other = ([(side, j) for j in side.added.get(at, ())] for side in (ours, theirs))
        if mine and other:
            keys = [[rendered(side.blocks[j]) for side, j in added] for added in (mine, other)]
            moves = [[j for side, j in added if j in side.origin] for added in (mine, other)]
            if not any(moves) and (_contains(keys[1], keys[0]) or _contains(keys[0], keys[1])):
                return other if len(other) >= len(mine) else mine

        def order(side: _Side) -> int:
            """An addition stays beside the block that the same side rewrote."""
            return (at < end and side.replaces(at)) - side.replaces(at - 1)

        first = order(ours) < order(theirs) or (order(ours) == order(theirs) and self._ours_first)
        return mine + other if first else other + mine

    def _block(self, base: Block | None, ours: Block | None, theirs: Block | None) -> MergedBlocks:
        was, mine, other = ((block,) if block else () for block in (base, ours, theirs))
        if is_rendering(mine, was) or is_rendering(mine, other):
            return MergedBlocks(other, [])
        if is_rendering(was, other):
            return MergedBlocks(mine, [])
        merged = self._parts(base, ours, theirs) if base and ours and theirs else None
        return merged or self._conflict(was, mine, other)

    def _conflict(self, base: Blocks, ours: Blocks, theirs: Blocks) -> MergedBlocks:
        if self._ours_win:
            return MergedBlocks(ours, [])
        return MergedBlocks(theirs, [Passage((), 0, theirs, ours, base)])

    def _parts(self, base: Block, ours: Block, theirs: Block) -> MergedBlocks | None:
        """None if the block can only be taken whole."""
        types = {base.type, ours.type, theirs.type}
        if types == {Type.ROW}:
            return self._row(base, ours, theirs)
        if (len(types) > 1 and not types <= TEXT_BLOCKS) or base.type is Type.OPAQUE:
            return None
        if types == {Type.TABLE}:
            if not (tables := with_same_columns(base, ours, theirs)):
                return None
            base, ours, theirs = tables
        head = _head(base, ours, theirs, ours_win=self._ours_win)
        inside = self.lists(base.children, ours.children, theirs.children)
        winner = head or (ours if self._ours_win else theirs)
        if not winner.can_hold(inside.blocks) or (
            base.type is Type.TABLE and not (head and inside.blocks)
        ):
            return None
        conflicts = [passage.inside(0) for passage in inside.conflicts]
        if not head and not self._ours_win:
            heads = head_of(theirs), head_of(ours), head_of(base)
            conflicts.insert(0, Passage((), 0, *heads, bool(inside.blocks)))
        return MergedBlocks((winner.with_children(inside.blocks),), conflicts)

    def _row(self, base: Block, ours: Block, theirs: Block) -> MergedBlocks | None:
        """Each cell is merged separately, and a conflict covers the whole row."""
        cells = list(zip(base.children, ours.children, theirs.children, strict=False))
        if not len(base.children) == len(ours.children) == len(theirs.children):
            return None
        head, merged = _head(base, ours, theirs), [_head(*cell) for cell in cells]
        mine, other = (
            (head or row).with_children(a or b for a, b in zip(merged, row.children, strict=True))
            for row in (ours, theirs)
        )
        if head and all(merged):
            return MergedBlocks((other,), [])
        return self._conflict((base,), (mine,), (other,))


def _one_has_both(base: Blocks, ours: _Side, theirs: _Side, start: int, end: int) -> Blocks | None:
    """One side's blocks, if that side made the same edit as the other and only added to it."""
    sides = theirs.between(start, end), ours.between(start, end)
    was, other, mine = ([*map(rendered, side)] for side in (base[start + 1 : end], *sides))
    for blocks, whole, part in ((sides[0], other, mine), (sides[1], mine, other)):
        if (
            set(part) - set(was)
            and _contains(whole, part)
            and not set(whole) & (set(was) - set(part))
        ):
            return blocks
    return None


def _contains(whole: list[Hashable], part: list[Hashable]) -> bool:
    numbers: dict[Hashable, int] = {}
    text, piece = (
        "".join(f",{numbers.setdefault(k, len(numbers))};" for k in keys) for keys in (whole, part)
    )
    return piece in text


def _head(base: Block, ours: Block, theirs: Block, *, ours_win: bool = False) -> Block | None:
    """A block's own text and its attributes, each from the side that changed it."""
    was, mine, other = ((Block(Type.PARAGRAPH, side.text),) for side in (base, ours, theirs))
    if is_rendering(mine, was) or is_rendering(mine, other):
        text = theirs.text
    elif is_rendering(was, other):
        text = ours.text
    elif base.type is Type.CODE and (
        code := merge_lines(base.plain, ours.plain, theirs.plain, ours_win=ours_win)
    ):
        text = plain(code)
    else:
        return None
    forms = [(side.type, side.head[2]) for side in (base, ours, theirs)]
    if forms[1] != forms[2] and any(
        form != forms[0] and _is_replaced(base, side)
        for form, side in ((forms[1], theirs), (forms[2], ours))
    ):
        return None
    if forms[1] in (forms[0], forms[2]) or forms[2] == forms[0]:
        return replace(ours if forms[2] == forms[0] != forms[1] else theirs, text=text, children=())
    before, changed, now = (dict(form[1]) for form in forms)
    attrs = dict(theirs.attrs)
    for name in before.keys() | changed.keys():
        if changed.get(name) not in (before.get(name), now.get(name)):
            if now.get(name) != before.get(name):
                return None
            attrs[name] = ours.attrs.get(name, "")
    same_type = base.type is ours.type is theirs.type
    return Block(base.type, text, {k: v for k, v in attrs.items() if v}) if same_type else None


def _is_replaced(base: Block, side: Block) -> bool:
    """With none of its words left it may be another block, for which a tick was not meant."""
    was, now = ({*words([block.with_children(())])} for block in (base, side))
    return base.type in TEXT_BLOCKS and bool(was and now) and was.isdisjoint(now)
