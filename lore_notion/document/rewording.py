"""Carries changes back into a stored body, so that all else in it stays as it was."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from lore_notion.document.align import as_held
from lore_notion.document.compare import is_rendering
from lore_notion.document.display import Piece, pieces
from lore_notion.document.read import parse
from lore_notion.document.read_inline import read_inline
from lore_notion.document.stored import as_text, typed_blocks
from lore_notion.document.tree import Block, Blocks, Mark, Type, children_at, plain, spliced, tidy
from lore_notion.document.write import write

_LITERAL = (Type.CODE, Type.EQUATION)


class _Edit(NamedTuple):
    """Of the displayed text."""

    start: int
    end: int
    text: str


def with_prose_changed(body: str, change: Callable[[str], str]) -> str:
    """`change` sees each stretch of text, and no code, mention, address or fixed block."""

    def changed(block: Block) -> Block:
        if block.is_fixed or block.type in _LITERAL:
            return block
        text = (
            span if span.tag or Mark.CODE in span.marks else span._replace(text=change(span.text))
            for span in block.text
        )
        return replace(block, text=tidy(text), children=tuple(map(changed, block.children)))

    pairs = enumerate((block, changed(block)) for block in parse(body))
    return _replaced(body, [(i, i + 1, (new,)) for i, (old, new) in pairs if new != old])


def reworded(body: str, shown: str, edited: str) -> str | None:
    """The body with an edit that somebody made to `shown`: the start of its display, on one line.

    None if the edit cannot be placed, or would flatten a block.
    """
    blocks = parse(body)
    parts = list(pieces(blocks))
    text = "".join(piece.text for piece in parts)
    if (edits := _word_edits(text, shown.split(), edited.split())) is None:
        return None
    placed = list(zip(accumulate((len(p.text) for p in parts), initial=0), parts, strict=False))
    groups: list[tuple[int, int, list[_Edit]]] = []  # the edits of a range of top-level blocks
    for edit in edits:
        touched = [p.path[0] for _, p in _under(placed, edit) if p.path]
        first, together = touched[0], [edit]
        if groups and first < groups[-1][1]:
            first, _, earlier = groups.pop()
            together = [*earlier, edit]
        groups.append((first, touched[-1] + 1, together))
    changes = []
    for first, after, together in groups:
        own = [(at, p) for at, p in placed if p.path and first <= p.path[0] < after]
        start, end = own[0][0], own[-1][0] + len(own[-1][1].text)
        held = blocks[first:after]
        display_is_lossless = is_rendering(typed_blocks(text[start:end], write(held)), held)
        if display_is_lossless:
            retyped = text[:end]
            for edit in reversed(together):
                retyped = retyped[: edit.start] + edit.text + retyped[edit.end :]
            changes.append(
                (first, after, as_held(typed_blocks(retyped[start:], write(held)), held))
            )
        elif (changed := _edited_spans(blocks, placed, text, together)) is not None:
            changes.append((first, after, changed[first:after]))
        else:
            return None
    return _replaced(body, changes)


def _word_edits(text: str, old: list[str], new: list[str]) -> list[_Edit] | None:
    found = list(re.finditer(r"\S+", text))
    words = [word[0] for word in found]
    if not old or len(words) < len(old) or words[: len(old) - 1] != old[:-1]:
        return None
    edits = []
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        added = " ".join(new[k:m])
        if tag == "equal":
            continue
        if j == len(old) and words != old:
            return None  # it cannot be known what is meant for the part that was not shown
        if i == j:
            at = found[i - 1].end() if i else found[0].start()
            edits.append(_Edit(at, at, f" {added}" if i else f"{added} "))
            continue
        start, end = found[i].start(), found[j - 1].end()
        if not added and text[end : end + 1] == " " and text[end + 1 : end + 2] != "|":
            end += 1
        elif not added and text[start - 1 : start] == " ":
            start -= 1
        edits.append(_Edit(start, end, added))
    return edits


def _under(placed: list[tuple[int, Piece]], edit: _Edit) -> list[tuple[int, Piece]]:
    """The pieces that it replaces. An insertion belongs to the one before it."""
    start = edit.start if edit.end > edit.start else max(0, edit.start - 1)
    return [(at, p) for at, p in placed if at < max(edit.end, 1) and at + len(p.text) > start]


def _edited_spans(
    blocks: Blocks, placed: list[tuple[int, Piece]], text: str, edits: list[_Edit]
) -> Blocks | None:
    """New words take the formatting of those that they replace. None if markup was edited."""
    for edit in reversed(edits):
        edit = _without_shared_marks(edit, text)
        under = _under(placed, edit)
        if any(p.span is None or p.path != under[0][1].path for _, p in under):
            return None
        (first_at, first), (last_at, last) = under[0], under[-1]
        assert first.span is not None and last.span is not None
        path, index = first.path[:-1], first.path[-1]
        block = children_at(blocks, path)[index]
        if block.is_fixed:
            return None
        head, tail = block.text[first.span], block.text[last.span]
        is_code = block.type in _LITERAL or Mark.CODE in head.marks
        added = (
            head._replace(text=new.text, marks=new.marks | head.marks, link=new.link or head.link)
            for new in (plain(edit.text) if is_code else read_inline(edit.text))
        )
        spans = (
            *block.text[: first.span],
            head._replace(text=head.text[: first.offset + edit.start - first_at]),
            *added,
            tail._replace(text=tail.text[last.offset + edit.end - last_at :]),
            *block.text[last.span + 1 :],
        )
        # Not tidied yet, so that the spans of earlier edits keep their numbers.
        blocks = spliced(blocks, path, index, index + 1, (replace(block, text=spans),))
    return tuple(map(_tidied, blocks))


def _without_shared_marks(edit: _Edit, text: str) -> _Edit:
    """`**old**,` to `**new**,` changes only the word."""
    start, end, new = edit
    while start < end and new and text[start] == new[0] and not new[0].isalnum():
        start, new = start + 1, new[1:]
    while start < end and new and text[end - 1] == new[-1] and not new[-1].isalnum():
        end, new = end - 1, new[:-1]
    return _Edit(start, end, new)


def _tidied(block: Block) -> Block:
    return replace(block, text=tidy(block.text), children=tuple(map(_tidied, block.children)))


def _replaced(body: str, changes: Sequence[tuple[int, int, Blocks]]) -> str:
    """With new blocks for each range of top-level blocks, in order. Other lines stay verbatim."""
    held = blocks = parse(body)
    for first, after, new in reversed(changes):
        start, end = held[first].place, held[after - 1].place
        assert start and end
        body = body[: start.start] + write(new) + body[end.end :]
        blocks = spliced(blocks, (), first, after, new)
    return as_text(blocks, body)
