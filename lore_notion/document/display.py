"""A body as readable Markdown, with no tag, escape or signed address. It is for reading only."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lore_notion.document.partial import opening
from lore_notion.document.read import parse
from lore_notion.document.text import (
    block_label,
    has_markup,
    link_target,
    marker,
    numbered,
    plain_text,
    span_label,
)
from lore_notion.document.tree import (
    LIST_ITEMS,
    MATH,
    MEDIA,
    Block,
    Blocks,
    Mark,
    Span,
    Type,
    unsigned,
)

# How much of a stored body is read for its start: markup can be far longer than its text.
_OPENING_CHARS = 20_000
_DELIMITERS = {Mark.BOLD: "**", Mark.ITALIC: "*", Mark.STRIKE: "~~"}


class Piece(NamedTuple):
    """Some of the displayed text, and where in the tree it came from."""

    text: str
    path: tuple[int, ...] = ()  # empty between two top-level blocks
    span: int | None = None  # None for markup and labels, which are in no span's text
    offset: int = 0


def displayed(body: str) -> str:
    """A stored body as readable Markdown."""
    return display(parse(body)) if has_markup(body) else body


def displayed_start(body: str, length: int) -> str:
    """At most `length` characters, without reading all of a long body."""
    read = max(_OPENING_CHARS, 4 * length)
    return (display(opening(body, read)) if has_markup(body[:read]) else body)[:length]


def display(blocks: Blocks) -> str:
    return "".join(piece.text for piece in pieces(blocks))


def display_each(blocks: Blocks) -> list[str]:
    """The text of each block, as it appears in `display(blocks)`."""
    texts = [""] * len(blocks)
    for top, group in groupby(pieces(blocks), lambda piece: piece.path[:1]):
        if top:
            texts[top[0]] = "".join(piece.text for piece in group)
    return texts


def pieces(blocks: Blocks, path: tuple[int, ...] = (), margin: str = "") -> Iterator[Piece]:
    before: Block | None = None
    for index, (number, block) in enumerate(numbered(blocks)):
        if own := list(_block(block, number, (*path, index), margin)):
            if before:
                yield Piece(_gap({before.type, block.type} <= LIST_ITEMS, margin), path)
            yield from own
            before = block


def _gap(is_tight: bool, margin: str) -> str:
    return f"\n{margin}" if is_tight else f"\n{margin.rstrip()}\n{margin}"


def _block(block: Block, number: int, path: tuple[int, ...], margin: str) -> Iterator[Piece]:
    start = marker(block, number)
    if block.type in LIST_ITEMS:
        margin += " " * (len(start) if block.type is Type.NUMBER else 2)
    elif block.type is Type.QUOTE:
        margin += start
    own = list(_own_text(block, path, margin))
    inside = [] if block.type is Type.TABLE else list(pieces(block.children, path, margin))
    if start and (own or inside):
        yield Piece(start, path)
    yield from own
    if own and inside:
        yield Piece(_gap({block.type, block.children[0].type} <= LIST_ITEMS, margin), path)
    yield from inside


def _own_text(block: Block, path: tuple[int, ...], margin: str) -> Iterator[Piece]:
    newline = f"\n{margin}"
    if block.type in (Type.CODE, Type.EQUATION):
        fence = "$$" if block.type is Type.EQUATION else _ticks(block.plain, 3)
        language = block.attrs.get("language", "").replace("plain text", "")
        yield Piece(fence + language + newline, path)
        yield from _literal(block.plain, path, 0, {"\n": newline})
        yield Piece(newline + fence, path)
    elif block.type is Type.TABLE:
        yield from _table(block, path, newline)
    elif block.type is Type.DIVIDER:
        yield Piece("---", path)
    elif block.type is Type.OPAQUE:
        if text := plain_text([block]) or block_label(block):
            yield Piece(text.replace("\n", newline), path)
    elif block.type in MEDIA and not block.is_signed:
        label, address = block.plain or block_label(block), block.attrs.get("src", "")
        yield Piece(f"{'![' if block.type is Type.IMAGE else '['}{label}]({address})", path)
    elif block.is_fixed and not block.children:
        yield Piece(f"[{block.plain or block_label(block)}]", path)
    else:
        yield from _rich_text(block, path, {"\n": newline})


def _table(table: Block, path: tuple[int, ...], newline: str) -> Iterator[Piece]:
    for i, row in enumerate(table.children):
        yield Piece(f"{newline}|" if i else "|", path)
        for j, cell in enumerate(row.children):
            yield Piece(" ", path)
            yield from _rich_text(cell, (*path, i, j), {"\n": " ", "|": "\\|"})
            yield Piece(" |", path)
        if not i:
            yield Piece(f"{newline}|{' --- |' * table.width}", path)


def _rich_text(block: Block, path: tuple[int, ...], respelt: dict[str, str]) -> Iterator[Piece]:
    opened: list[tuple[str, str]] = []
    for index, span in enumerate(block.text):
        wanted = _delimiters(span)
        while not set(opened) <= set(wanted):
            yield Piece(opened.pop()[1], path)
        for pair in [pair for pair in wanted if pair not in opened]:
            opened.append(pair)
            yield Piece(pair[0], path)
        if span.tag:
            yield Piece(f"${span.text}$" if span.tag == MATH else span_label(span), path)
        else:
            yield from _literal(span.text, path, index, respelt)
    yield from (Piece(closing, path) for _, closing in reversed(opened))


def _delimiters(span: Span) -> list[tuple[str, str]]:
    """What opens and closes each of its formats, outermost first."""
    found = [(text, text) for mark, text in _DELIMITERS.items() if mark in span.marks]
    if span.link and link_target(span.text, span.link) and unsigned(span.link) == span.link:
        found.append(("[", f"]({span.link})"))
    if Mark.CODE in span.marks:
        ticks = _ticks(span.text, 1)
        found.append((f"{ticks} ", f" {ticks}") if "`" in span.text else (ticks, ticks))
    return found


def _literal(
    text: str, path: tuple[int, ...], span: int, respelt: dict[str, str]
) -> Iterator[Piece]:
    for part in re.finditer(r"[^\n|]+|[\n|]", text):
        if part[0] in respelt:
            yield Piece(respelt[part[0]], path)
        else:
            yield Piece(part[0], path, span, part.start())


def _ticks(code: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", code))])
