"""Turns a changed body into edits that Notion can make, one small request at a time.

An edit is an insertion or one replacement of quoted text, so every other block keeps its identity,
and with it its comments and mentions. Each is tried on our own reader before it is sent.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from lore_notion.document.align import paired
from lore_notion.document.anchor import Splice, anchored, selection
from lore_notion.document.compare import is_rendering
from lore_notion.document.passage import Passage, differ_inside, head_of
from lore_notion.document.read import parse
from lore_notion.document.tree import Block, Blocks, Pairs, Place, Type, Version, children_at, walk
from lore_notion.document.write import V2Writer, holds_fence, needs_v2, write, writer_for

_MAX_BLOCKS = 900
_MAX_BYTES = 200_000


@dataclass(frozen=True, slots=True)
class BodyEdit:
    where: Literal["start", "end", "after", "anchor"]
    old: str  # the text to replace, or to insert after, which the page holds exactly once
    new: str  # as it is sent
    added: Blocks  # our own blocks in it
    expected: Blocks  # the whole body afterwards, before Notion renders it


def version_for(held: Blocks, wanted: Blocks, usual: Version) -> Version:
    """v2 for the few writes that v1 would damage."""
    if usual is Version.V2 or holds_fence(held):
        return Version.V2
    there = {block.head for block in walk(held)}
    return Version.V2 if any(b.head not in there and needs_v2(b) for b in walk(wanted)) else usual


def opening(blocks: Blocks) -> Blocks:
    """As much of a body as may go with its create. Notion drops a leading H1 there."""
    if blocks and blocks[0].attrs.get("level") == "1":
        return ()
    fixed = next((i for i, block in enumerate(blocks) if block.holds_fixed), len(blocks))
    return _fitting(blocks[:fixed])


def first_change(held: Blocks, wanted: Blocks) -> Passage | None:
    """The first passage to write, cut to fit a request. None if Notion would keep both alike."""
    at = 0
    leaving: list[Block] = []
    coming: list[Block] = []
    for old, new in paired(held, wanted):
        same = is_rendering(new, old)
        if not same and not (old and new and differ_inside(old[0], new[0])):
            leaving += old
            coming += new
        elif leaving or coming:
            break
        elif same:
            at += 1
        elif not is_rendering(head_of(new[0]), head_of(old[0])):
            return Passage((), at, head_of(old[0]), head_of(new[0]), (), head_only=True)
        else:
            inside = first_change(old[0].children, new[0].children)
            return inside and inside.inside(at)
    going = _fitting(tuple(leaving))
    if going and going[-1] != leaving[len(going) - 1]:  # too large to quote, so it is emptied first
        return Passage(
            (at,), 0, _fitting(leaving[0].children[: len(going[0].children)], whole=True), (), ()
        )
    return Passage((), at, going, _fitting(tuple(coming)), ()) if leaving or coming else None


def edit_for(text: str, version: Version, change: Passage) -> BodyEdit | None:
    """`text` is the page as Notion gave it in `version`. None if no safe edit makes the change."""
    held = parse(text, version)
    expected = change.replaced(held, change.ours)
    if resends_mention(held, change):
        return None
    if not change.path and not change.theirs and change.start in (0, len(held)):
        where: Literal["start", "end"] = "end" if change.start == len(held) else "start"
        return BodyEdit(where, "", write(change.ours, version, sending=True), change.ours, expected)
    for splice in _Splices(text, version, held, expected).around(change):
        result = text[: splice.start] + splice.returned + text[splice.end :]
        if parse(result, version) == expected and (quoted := anchored(text, version, splice)):
            return BodyEdit("anchor", *quoted, change.ours, expected)
    if (
        not change.path
        and not change.theirs
        and (after := selection(text, version, held[change.start - 1]))
    ):
        return BodyEdit(
            "after", after, write(change.ours, version, sending=True), change.ours, expected
        )
    return None


def resends_mention(held: Blocks, change: Passage) -> bool:
    """Whether the change would turn one of the page's link previews into a plain link."""
    ours = _unknown_mentions(change.ours)
    return bool(ours and ours & _unknown_mentions(held))


def _unknown_mentions(blocks: Blocks) -> set[Pairs]:
    return {mention for block in walk(blocks) for mention in block.unknown_mentions}


class _Splices:
    """Ways to make a change in the text, the smallest first."""

    def __init__(self, text: str, version: Version, held: Blocks, expected: Blocks) -> None:
        self._text = text
        self._held = held
        self._expected = expected
        self._writers = writer_for(version, sending=False), writer_for(version, sending=True)

    def around(self, change: Passage) -> Iterator[Splice]:
        path, start, end = change.path, change.start, change.end
        siblings = children_at(self._held, path)
        if len(change.theirs) == len(change.ours) == 1:
            yield from self._heads(siblings[start], change.ours[0], change.head_only)
        while True:
            yield from self._blocks(path, start, end)
            if not path:
                return
            path, start, end = path[:-1], path[-1], path[-1] + 1

    def _heads(self, old: Block, new: Block, head_only: bool) -> Iterator[Splice]:
        place = _place(old)
        if old.head[::2] == new.head[::2] and place.text_start >= 0:
            yield Splice(place.text_start, place.text_end, *(w.text(new) for w in self._writers))
        if head_only and not old.is_signed:
            whole, margin = new.with_children(old.children), self._margin(old)
            heads = ("\n".join(w.around(whole, margin)[0]) for w in self._writers)
            yield Splice(place.start, place.head_end, *heads)

    def _blocks(self, path: tuple[int, ...], start: int, end: int) -> Iterator[Splice]:
        """The children `start:end` of the block at `path` become what is expected there."""
        old, new = children_at(self._held, path), children_at(self._expected, path)
        # The items inside one of v2's list tags are written together.
        while 0 < start < len(old) and self._source(old[start]).startswith("<li"):
            start -= 1
        while end < len(old) and self._source(old[end]).startswith("<li"):
            end += 1
        coming = new[start : len(new) - (len(old) - end)]
        if any(block.holds_fixed for block in (*old[start:end], *coming)):
            return
        if _unknown_mentions(coming) & _unknown_mentions(old[start:end]):
            return
        parent = children_at(self._held, path[:-1])[path[-1]] if path else None
        before, after = old[start - 1] if start else None, old[end] if end < len(old) else None
        writer = self._writers[0]

        def splice(left: int, right: int, lead: str, trail: str) -> Splice:
            texts = (
                self._written(i, coming, parent, old[min(start, len(old) - 1) :]) for i in (0, 1)
            )
            return Splice(left, right, *(lead + text + trail for text in texts))

        def gap(one: Block | None, other: Block | None) -> str:
            return writer.gap(one, other) if one and other else ""

        if start < end and coming:
            first, last = _place(old[start]).start, _place(old[end - 1]).end
            # v2 needs a blank line where a list item gives way to another kind of block.
            lead = gap(before, coming[0]).removeprefix(gap(before, old[start]))
            trail = gap(coming[-1], after).removeprefix(gap(old[end - 1], after))
            yield splice(first, last, lead, trail)
        elif start < end:
            last = _place(old[end - 1]).end
            if before and gap(before, after) in ("", gap(old[end - 1], after)):
                yield Splice(_place(before).end, last, "", "")
            if after:
                lead = gap(before, after).removeprefix(gap(before, old[start])) if before else ""
                yield Splice(_place(old[start]).start, _place(after).start, lead, lead)
            elif not before:
                yield Splice(_place(parent).head_end if parent else 0, last, "", "")
        elif coming:
            if before:
                trail = gap(coming[-1], after).removeprefix(gap(before, after))
                yield splice(_place(before).end, _place(before).end, gap(before, coming[0]), trail)
            if after:
                lead = gap(before, coming[0]).removeprefix(gap(before, after))
                yield splice(_place(after).start, _place(after).start, lead, gap(coming[-1], after))
            elif parent and not before:
                at = _place(parent).head_end
                yield splice(at, at, gap(parent, coming[0]), "")

    def _written(self, which: int, blocks: Blocks, parent: Block | None, beside: Blocks) -> str:
        """Indented like the first block of `beside`, or else as a child of `parent`."""
        writer = self._writers[which]
        margin = self._margin(beside[0]) if beside else ""
        if parent and not beside:
            margin = writer.child_margin(parent, self._margin(parent))
        in_pipes = parent and parent.type is Type.TABLE and self._source(parent).startswith("|")
        if in_pipes and isinstance(writer, V2Writer):
            return "\n".join(margin + writer.pipe_row(row) for row in blocks)
        return "\n".join(writer.lines(blocks, margin))

    def _source(self, block: Block) -> str:
        return self._text[_place(block).start : _place(block).head_end].lstrip()

    def _margin(self, block: Block) -> str:
        """Spaces at the start of a paragraph are its text, and no margin."""
        start, text_start = _place(block).start, _place(block).text_start
        line = self._text[start : text_start if text_start >= 0 else _place(block).head_end]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _place(block: Block) -> Place:
    assert block.place, "only a block that was read from text can be edited"
    return block.place


def _fitting(blocks: Blocks, *, whole: bool = False) -> Blocks:
    """The first blocks that fit in one request. A large one leaves some children for later."""
    count = size = 0
    for index, block in enumerate(blocks):
        count += sum(part.type is not Type.CELL for part in walk([block]))
        size += len(json.dumps(write((block,)), ensure_ascii=False).encode())
        if count > _MAX_BLOCKS or size > _MAX_BYTES:
            if index or whole or block.type in (Type.ROW, Type.COLUMNS):
                return blocks[: index or 1]
            return (replace(block, children=_fitting(block.children)),)
    return blocks
