"""Blocks and rich text. Two blocks are equal only if nobody could tell them apart in Notion."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeAlias

MAX_DEPTH = 32

# The query of a file that Notion hosts. It expires, and is new on every read.
_SIGNATURE = re.compile(
    r"\?[^\s\"<>]*X-Amz-[^\s\"<>]*"
    r"|(?P<file>https://[\w.-]*notion[\w-]*\.(?:so|com)/[^\s\"?]*)"
    r"\?[^\s\"<>]*sig(?:nature)?=[^\s\"<>]*"
)


class TooDeep(ValueError):
    """Blocks are nested more than `MAX_DEPTH` levels."""


class Version(StrEnum):
    """Of Notion's Markdown."""

    V1 = "v1"
    V2 = "v2"


class Mark(StrEnum):
    BOLD = "bold"
    ITALIC = "italic"
    STRIKE = "strike"
    UNDERLINE = "underline"
    CODE = "code"


class Type(StrEnum):
    """The value is the block's tag in v1 or, where v1 has none, in v2."""

    PARAGRAPH = "p"
    HEADING = "h"
    BULLET = "ul"
    NUMBER = "ol"
    TODO = "todo"
    QUOTE = "quote"
    TOGGLE = "details"
    CALLOUT = "callout"
    CODE = "code"
    EQUATION = "equation"
    DIVIDER = "hr"
    TABLE = "table"
    ROW = "tr"
    CELL = "td"
    COLUMNS = "columns"
    COLUMN = "column"
    TABS = "tabs"
    TAB = "tab"
    IMAGE = "image"
    FILE = "file"
    PDF = "pdf"
    AUDIO = "audio"
    VIDEO = "video"
    EMBED = "embed"
    CONTENTS = "table_of_contents"
    PAGE = "page"
    DATABASE = "database"
    SYNCED = "synced_block"
    SYNCED_REFERENCE = "synced_block_reference"
    OPAQUE = "opaque"  # anything else: its source is kept, and never rewritten


LIST_ITEMS = frozenset({Type.BULLET, Type.NUMBER, Type.TODO})
MEDIA = frozenset({Type.IMAGE, Type.FILE, Type.PDF, Type.AUDIO, Type.VIDEO, Type.EMBED})
# Blocks with a line of text, which people turn into one another.
TEXT_BLOCKS = LIST_ITEMS | {Type.PARAGRAPH, Type.HEADING, Type.QUOTE, Type.TOGGLE, Type.CALLOUT}
EMPHASIS = frozenset({Mark.BOLD, Mark.ITALIC, Mark.STRIKE})
MATH = "math"
CITATION = "citation"

_NEVER_SENT = frozenset({Type.PAGE, Type.DATABASE, Type.SYNCED_REFERENCE, Type.OPAQUE})
_PARENTS = (TEXT_BLOCKS - {Type.HEADING}) | {
    Type.COLUMN,
    Type.TAB,
    Type.SYNCED,
    Type.SYNCED_REFERENCE,
}
_PART_OF = {
    Type.ROW: Type.TABLE,
    Type.CELL: Type.ROW,
    Type.COLUMN: Type.COLUMNS,
    Type.TAB: Type.TABS,
}
_DEFAULTS = frozenset({"false", "default"})

Pairs: TypeAlias = tuple[tuple[str, str], ...]


class Span(NamedTuple):
    """A stretch of text with one formatting, or one mention, equation or citation."""

    text: str
    marks: frozenset[Mark] = frozenset()
    link: str = ""
    style: Pairs = ()  # the attributes of the `<span>` around it, such as its colour
    tag: str = ""  # empty for text; else MATH, CITATION or a v1 tag such as `mention-user`
    attrs: Pairs = ()


Text: TypeAlias = tuple[Span, ...]


class Place(NamedTuple):
    """Where a block is in the text that it was read from, as offsets."""

    start: int
    head_end: int  # the end of the last line before its children
    end: int
    text_start: int = -1  # its rich text, if that is on one line
    text_end: int = -1


@dataclass(eq=False)
class Block:
    """Never changed once made, though not frozen, which would double the time to read a page."""

    type: Type
    text: Text = ()
    attrs: Mapping[str, str] = field(default_factory=dict)
    children: "Blocks" = ()
    place: Place | None = None
    rendered: Hashable = field(default=None, init=False, repr=False)  # kept by `compare.rendered`

    @cached_property
    def head(self) -> tuple[Type, Text, frozenset[tuple[str, str]]]:
        """All of it but its children."""
        attrs = [(k, unsigned(v)) for k, v in self.attrs.items() if v not in _DEFAULTS]
        return self.type, self.text, frozenset(attrs)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Block) or self.text != other.text or self.type is not other.type:
            return False
        same_attrs = self.attrs == other.attrs or self.head == other.head
        return same_attrs and self.children == other.children

    def __hash__(self) -> int:
        return hash((self.head, self.children))

    @property
    def plain(self) -> str:
        """Its own text, with no formatting."""
        return "".join(span.text for span in self.text)

    @property
    def is_signed(self) -> bool:
        """Whether it names a file that Notion hosts: an upload, or a callout's own icon."""
        return any(unsigned(value) != value for value in self.attrs.values())

    @property
    def is_fixed(self) -> bool:
        """Whether only Notion can make, change or move it. Sending it would damage it."""
        return self.type in _NEVER_SENT or (self.type in MEDIA and self.is_signed)

    @property
    def unknown_mentions(self) -> set[Pairs]:
        """Link previews and the like, in its text or cells. Sending one makes it a plain link."""
        texts = [cell.text for cell in self.children] if self.type is Type.ROW else [self.text]
        return {span.attrs for text in texts for span in text if span.tag == "unknown_mention"}

    @cached_property
    def holds_fixed(self) -> bool:
        """Whether it must stay where it is, though the text inside it may be edited."""
        stays = self.is_fixed or self.is_signed or (self.type is Type.SYNCED and bool(self.attrs))
        return stays or any(child.holds_fixed for child in self.children)

    @property
    def width(self) -> int:
        """A table's number of columns."""
        return len(self.children[0].children) if self.children else 0

    def can_hold(self, children: "Blocks") -> bool:
        if self.type in _PART_OF.values():
            return all(_PART_OF.get(child.type) is self.type for child in children)
        nests = self.type in _PARENTS or self.attrs.get("toggle") == "true"
        return not children or (nests and not any(child.type in _PART_OF for child in children))

    def with_children(self, children: Iterable["Block"]) -> "Block":
        return Block(self.type, self.text, self.attrs, tuple(children), self.place)


Blocks: TypeAlias = tuple[Block, ...]


def unsigned(text: str) -> str:
    return _SIGNATURE.sub(lambda match: match["file"] or "", text) if "?" in text else text


def plain(text: str) -> Text:
    return (Span(text),) if text else ()


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block, and then those inside it."""
    for block in blocks:
        yield block
        yield from walk(block.children)


def spliced(blocks: Blocks, path: tuple[int, ...], start: int, end: int, new: Blocks) -> Blocks:
    """With `new` in place of the children `start:end` of the block at `path`."""
    if not path:
        return (*blocks[:start], *new, *blocks[end:])
    parent = blocks[path[0]]
    changed = parent.with_children(spliced(parent.children, path[1:], start, end, new))
    return (*blocks[: path[0]], changed, *blocks[path[0] + 1 :])


def children_at(blocks: Blocks, path: tuple[int, ...]) -> Blocks:
    for index in path:
        blocks = blocks[index].children
    return blocks


def tidy(spans: Iterable[Span]) -> Text:
    """The one form of some rich text, in which neighbours with the same formatting are joined.

    White space at the edge of an emphasis is outside it, as Markdown requires, and a line break is
    never code.
    """
    joined = tuple(_joined(spans))
    if all(map(_has_clean_edges, joined)):
        return joined
    pieces = [piece for span in joined for piece in _split_at_edges(span)]
    solid = [i for i, piece in enumerate(pieces) if piece.tag or not piece.text.isspace()]
    for before, after in zip([-1, *solid], [*solid, len(pieces)], strict=True):
        inside = before >= 0 and after < len(pieces)
        lost = EMPHASIS - (pieces[before].marks & pieces[after].marks if inside else frozenset())
        for index in range(before + 1, after):
            if Mark.CODE not in (piece := pieces[index]).marks:
                pieces[index] = piece._replace(marks=piece.marks - lost)
    return tuple(_joined(pieces))


def _joined(spans: Iterable[Span]) -> Iterator[Span]:
    run: list[Span] = []
    for span in spans:
        if span.text or span.tag:
            if run and (span.tag or span[1:] != run[0][1:]):
                yield _as_one(run)
                run = []
            run.append(span)
    if run:
        yield _as_one(run)


def _as_one(run: list[Span]) -> Span:
    return run[0] if len(run) == 1 else Span("".join(part.text for part in run), *run[0][1:])


def _has_clean_edges(span: Span) -> bool:
    return not span.marks or (span.text == span.text.strip() and "\n" not in span.text)


def _split_at_edges(span: Span) -> list[Span]:
    if span.tag or not span.marks:
        return [span]
    if Mark.CODE in span.marks:
        line_break = span._replace(text="\n", marks=span.marks - {Mark.CODE})
        parts = filter(None, re.split("(\n)", span.text))
        return [line_break if part == "\n" else span._replace(text=part) for part in parts]
    edges = span.text.partition(span.text.strip() or span.text)
    return [span._replace(text=part) for part in edges if part]
