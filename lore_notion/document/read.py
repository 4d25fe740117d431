"""Reads the blocks of a body as Notion returns it, in either version, in linear time.

Each block knows its place in the text, so that an edit can quote it exactly. The two versions
differ in their inline marks and in little else that a reader must tell apart, so both sets of tags
are read in both. Nothing is refused: what is unknown, or nested too deeply, is an opaque block.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

from lore_notion.document.languages import language_named
from lore_notion.document.read_inline import ADDRESS, read_inline
from lore_notion.document.tags import ATTRS, NAME, read_attrs, write_attrs
from lore_notion.document.tree import (
    LIST_ITEMS,
    MAX_DEPTH,
    MEDIA,
    Block,
    Blocks,
    Place,
    Text,
    Type,
    Version,
    plain,
    walk,
)

FENCE = re.compile(r"(`{3,}(?=[^`]*$)|~{3,})(.*)")
TAG = re.compile(rf"<(?P<name>{NAME})(?P<attrs>{ATTRS}) ?(?P<empty>/?)>")
BLOCK_ATTRS = re.compile(r' ?(?<!\\)\{([a-z-]+="[^"]*"(?: [a-z-]+="[^"]*")*)\}$')

_LONG_PAGE = 10_000  # characters
_MARKER = re.compile(
    r"(?:(?P<hashes>#{1,6})|[-*] \[(?P<tick>[ xX])\]|(?P<bullet>[-*])|(?P<number>\d{1,9})\.)"
    r"(?: |$)|(?P<quote>>) ?"
)
_IMAGE = re.compile(rf"!\[((?:\\.|[^\\\[\]]|\[[^\[\]]*\])*+)\]\(({ADDRESS})\)")
_FENCE_LINE = re.compile(r"^\t*```(.*)", re.MULTILINE)
_SUMMARY = re.compile(r"<summary>(.*)</summary>")
_RULE_ROW = re.compile(r"\|(?: *:?-+:? *\|)+")
_CELL = re.compile(r"(?:\\.|[^\\|])*+\\?")
_INLINE_TAG = re.compile(r"[bisu]|br|code|span|date|.*mention.*")
_TYPES = {kind.value: kind for kind in Type} | {
    "toggle": Type.TOGGLE,
    "th": Type.CELL,
    "li": Type.BULLET,
    "table-of-contents": Type.CONTENTS,
    "synced-block": Type.SYNCED,
    "synced-block-reference": Type.SYNCED_REFERENCE,
    **{f"h{level}": Type.HEADING for level in "1234"},
}
for _not_a_tag in (Type.HEADING, Type.CODE, Type.OPAQUE):
    del _TYPES[_not_a_tag]
_LEAVES = MEDIA | {Type.PAGE, Type.DATABASE, Type.CELL, Type.CONTENTS, Type.DIVIDER}
_TEXTLESS = frozenset(
    {Type.TABLE, Type.ROW, Type.COLUMNS, Type.COLUMN, Type.TABS, Type.SYNCED, Type.SYNCED_REFERENCE}
)


def parse(text: str, version: Version = Version.V1) -> Blocks:
    """With no `version`, this reads a body as Lore stores it."""
    return (_long_pages if len(text) > _LONG_PAGE else _short_pages)(text, version)


def _read(text: str, version: Version) -> Blocks:
    reader = Reader(text, version)
    return reader.blocks(0, len(reader.lines), 0)


# A tree is some fifty times the size of its text, so only one merge's long pages are kept.
_short_pages, _long_pages = lru_cache(128)(_read), lru_cache(4)(_read)


def is_ambiguous(v1_text: str) -> bool:
    """Whether code may hold a fence of its own. Notion names a language on each that it opens."""
    fences = [bool(label) for label in _FENCE_LINE.findall(v1_text)] if "```" in v1_text else []
    if fences == [True, False] * (len(fences) // 2):
        return False
    places = (block.place for block in walk(parse(v1_text)) if block.type is Type.CODE)
    return any(at and v1_text[at.start : at.head_end].strip() == "```" for at in places)


def split_row(line: str) -> list[str]:
    """The cells of a pipe table's row."""
    line, cells = line.strip(), []
    position = int(line.startswith("|"))
    while position < len(line) and (cell := _CELL.match(line, position)):
        cells.append(re.sub(r"\\(.)", lambda m: "|" if m[1] == "|" else m[0], cell[0].strip()))
        position = cell.end() + 1
    return cells


def table(rows: Sequence[Block], attrs: dict[str, str], place: Place | None = None) -> Block:
    """With every row as wide as the widest."""
    width = max((len(row.children) for row in rows), default=0)
    padding = (Block(Type.CELL),)
    even = (row.with_children(row.children + padding * (width - len(row.children))) for row in rows)
    return Block(Type.TABLE, (), attrs, tuple(even), place)


class Reader:
    def __init__(self, text: str, version: Version) -> None:
        self.lines = text.split("\n")
        self._version = version
        self._offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._closing = self._closing_lines() if "</" in text else {}

    def inline(self, source: str) -> Text:
        return read_inline(source, self._version)

    def code(self, lines: list[str], margin: str, label: str) -> Block:
        """In v1, Notion indents a fence and not the code inside it."""
        if self._version is Version.V2 or "\t" not in margin:
            lines = [line.removeprefix(margin) for line in lines]
        return Block(Type.CODE, plain("\n".join(lines)), {"language": language_named(label)})

    def takes(self, name: str, attrs: dict[str, str]) -> bool:
        """Whether a tag that starts a line is a block's."""
        return not _INLINE_TAG.fullmatch(name)

    def too_deep(self, start: int, end: int) -> Blocks:
        return (self._opaque(start, end),)

    def unknown(self, start: int, end: int) -> Blocks:
        return (self._opaque(start, end),)

    def blocks(self, start: int, end: int, depth: int) -> Blocks:
        found: list[Block] = []
        while start < end:
            if not self.lines[start].strip(" \t"):
                start += 1
            elif depth >= MAX_DEPTH:
                return self.too_deep(start, end)
            else:
                blocks, start = self.next_blocks(start, end, depth)
                found += blocks
        return tuple(found)

    def next_blocks(self, at: int, end: int, depth: int) -> tuple[Blocks, int]:
        """The block that starts on a line, or the items of a list tag, and the line after."""
        line = self.lines[at].lstrip(" \t")
        if line[0] == "<" and self.opens_block(at, end):
            return self._tagged(at, depth), self._closing.get(at, at) + 1
        if line[0] in "`~$" and (fenced := self._fenced(at, end)):
            return fenced
        if line[0] == "|" and at + 1 < end and _RULE_ROW.fullmatch(self.lines[at + 1].strip()):
            return self._pipe_table(at, end)
        block = self._line(at)
        if block.type in (Type.DIVIDER, Type.IMAGE):
            return (block,), at + 1
        if block.type is Type.HEADING and "toggle" not in block.attrs:
            return (block,), at + 1
        after = self._end_of_children(at, end, by_spaces=block.type in LIST_ITEMS)
        if after > at + 1 and block.place:
            place = block.place._replace(end=self._end_of(after - 1))
            block = replace(block, children=self.blocks(at + 1, after, depth + 1), place=place)
        return (block,), after

    def _line(self, at: int) -> Block:
        line = self.lines[at]
        source = line.lstrip(" \t")
        attrs: dict[str, str] = {}
        if self._version is Version.V1 and line[-1] == "}" and (tail := BLOCK_ATTRS.search(source)):
            attrs, source = read_attrs(tail[1]), source[: tail.start()]
        start = self._offsets[at] + len(self._margin(at))
        kind, place = Type.PARAGRAPH, self._place(at, at, at)
        if source == "---":
            return Block(Type.DIVIDER, place=place)
        if source.startswith("![") and (image := _IMAGE.fullmatch(source)):
            return Block(Type.IMAGE, self.inline(image[1]), {"src": image[2], **attrs}, (), place)
        if marker := _MARKER.match(source):
            source, start = source[marker.end() :], start + marker.end()
            if marker["hashes"]:
                kind, attrs["level"] = Type.HEADING, str(min(len(marker["hashes"]), 4))
            elif marker["tick"]:
                kind, attrs["checked"] = Type.TODO, "false" if marker["tick"] == " " else "true"
            else:
                kind = Type.BULLET if marker["bullet"] else Type.QUOTE
                kind = Type.NUMBER if marker["number"] else kind
        elif source == "<empty-block/>":
            return Block(kind, (), attrs, (), place)
        elif self._version is Version.V2:  # it indents no paragraph, so the spaces are its text
            source, start = line, self._offsets[at]
        place = Place(*place[:3], start, start + len(source))
        return Block(kind, self.inline(source), attrs, (), place)

    def _end_of_children(self, at: int, end: int, *, by_spaces: bool) -> int:
        """Only under a list item do spaces indent: elsewhere Notion returns them as text."""
        if self._version is Version.V2 and not by_spaces:
            return at + 1
        own, after, index = self._indent(at, by_spaces), at + 1, at + 1
        while index < end:
            if not self.lines[index].strip(" \t"):
                index += 1
            elif self._indent(index, by_spaces) > own + 1:
                last = self._closing.get(index) or self.closing_fence(index, end) or index
                after = index = min(last + 1, end)
            else:
                break
        return after

    def _fenced(self, at: int, end: int) -> tuple[Blocks, int] | None:
        last = self.closing_fence(at, end)
        if last is None:
            return None
        lines, margin = self.lines[at + 1 : last], self._margin(at)
        if fence := FENCE.fullmatch(self.lines[at].strip()):
            block = self.code(lines, margin, fence[2])
        else:
            block = Block(Type.EQUATION, plain("\n".join(x.removeprefix(margin) for x in lines)))
        last = min(last, end - 1)
        return (replace(block, place=self._place(at, at, last)),), last + 1

    def closing_fence(self, at: int, end: int) -> int | None:
        """None if no code or equation opens here, and `end` for code that is never closed."""
        line, margin = self.lines[at].strip(), self._margin(at)
        if line == "$$":
            return next((i for i in range(at + 1, end) if self.lines[i].strip() == "$$"), None)
        if not (fence := FENCE.fullmatch(line)):
            return None
        closing = re.compile(rf"{margin}{fence[1]}{fence[1][0]}* *")
        return next((i for i in range(at + 1, end) if closing.fullmatch(self.lines[i])), end)

    def _pipe_table(self, at: int, end: int) -> tuple[Blocks, int]:
        later = range(at + 2, end)
        after = next((i for i in later if not self.lines[i].lstrip().startswith("|")), end)
        rows = []
        for index in (at, *range(at + 2, after)):
            cells = (Block(Type.CELL, self.inline(cell)) for cell in split_row(self.lines[index]))
            rows.append(Block(Type.ROW, (), {}, tuple(cells), self._place(index, index, index)))
        return (table(rows, {"header-row": "true"}, self._place(at, at, after - 1)),), after

    def opens_block(self, at: int, end: int) -> bool:
        """False if the line only starts with something that looks like a tag."""
        line = self.lines[at].strip(" \t")
        tag = TAG.match(line)
        if not tag or not self.takes(tag["name"], read_attrs(tag["attrs"])):
            return False
        if tag["empty"]:  # an empty block is a paragraph, which may have children beneath it
            return tag.end() == len(line) and tag["name"] != "empty-block"
        return line.endswith(f"</{tag['name']}>") or self._closing.get(at, end) < end

    def _tagged(self, at: int, depth: int) -> Blocks:
        line, last = self.lines[at].strip(" \t"), self._closing.get(at, at)
        tag = TAG.match(line)
        assert tag
        name, rest = tag["name"], line[tag.end() :]
        if name not in _TYPES:
            return self.unknown(at, last + 1)
        kind, attrs = _as_in_v1(_TYPES[name], name, read_attrs(tag["attrs"]))
        block = Block(kind, (), attrs, (), self._place(at, at, last))
        if name in ("ul", "ol") and last > at:
            return self._list_items(block, self.blocks(at + 1, last, depth + 1))
        if kind is Type.TABLE:
            return self._tag_table(block, at, last, depth)
        if last > at:
            return (self._filled(block, at, last, depth),)
        if rest and kind is Type.EQUATION:
            return (replace(block, text=plain(rest.removesuffix(f"</{name}>"))),)
        if rest and kind in _TEXTLESS:
            return self.unknown(at, at + 1)
        start = self._offsets[at] + len(self._margin(at)) + tag.end()
        return (self._with_text(block, rest.removesuffix(f"</{name}>"), start) if rest else block,)

    def _filled(self, block: Block, at: int, last: int, depth: int) -> Block:
        """The block, with what is between its opening tag and its closing one."""
        first, inside = at + 1, self.lines[at + 1 : last]
        if block.type is Type.EQUATION:
            return replace(block, text=plain("\n".join(inside)))
        if block.type in _LEAVES:
            source = "<br>".join(line.lstrip("\t") for line in inside)
            return self._with_text(block, source, self._end_of(last - 1) - len(source))
        summaries = (_SUMMARY.search(self.lines[index]) for index in (at, first))
        for index, summary in enumerate(summaries if block.type is Type.TOGGLE else (), at):
            if summary:
                block = self._with_text(block, summary[1], self._offsets[index] + summary.start(1))
                place = block.place and block.place._replace(head_end=self._end_of(index))
                return replace(block, children=self.blocks(index + 1, last, depth + 1), place=place)
        children = self.blocks(first, last, depth + 1)
        text = children[0] if children and block.type not in _TEXTLESS else None
        if text and text.type is Type.PARAGRAPH and not text.attrs and not text.children:
            assert block.place and text.place
            place = Place(block.place.start, text.place.end, block.place.end, *text.place[3:])
            return replace(block, text=text.text, children=children[1:], place=place)
        return block.with_children(children)

    def _with_text(self, block: Block, source: str, start: int) -> Block:
        place = block.place and Place(*block.place[:3], start, start + len(source))
        return replace(block, text=self.inline(source), place=place)

    def _tag_table(self, block: Block, at: int, last: int, depth: int) -> Blocks:
        first, attrs = at + 1, dict(block.attrs)
        if first in self._closing and self.lines[first].strip() == "<colgroup>":
            tags = (
                TAG.match(line.strip()) for line in self.lines[first + 1 : self._closing[first]]
            )
            columns = [write_attrs(read_attrs(tag["attrs"]).items()) for tag in tags if tag]
            attrs |= {"colgroup": "\n".join(columns)} if any(columns) else {}
            first = self._closing[first] + 1
        rows = self.blocks(first, last, depth + 1)
        if rows and block.can_hold(rows) and all(row.can_hold(row.children) for row in rows):
            return (table(rows, attrs, self._place(at, first - 1, last)),)
        return self.unknown(at, last + 1)

    def _list_items(self, wrapper: Block, items: Blocks) -> Blocks:
        """The first and the last take in the lines of the tag around them."""
        attrs = {name: value for name, value in wrapper.attrs.items() if value != "1"}
        found = []
        for index, item in enumerate(items):
            assert item.place and wrapper.place
            start = item.place.start if index else wrapper.place.start
            end = item.place.end if index < len(items) - 1 else wrapper.place.end
            if item.type is Type.BULLET:
                item = replace(item, type=wrapper.type, attrs={**attrs, **item.attrs})
            found.append(
                replace(item, place=item.place and item.place._replace(start=start, end=end))
            )
        return tuple(found)

    def _opaque(self, start: int, end: int) -> Block:
        margin = self._margin(start)
        source = "\n".join(line.removeprefix(margin) for line in self.lines[start:end])
        return Block(Type.OPAQUE, (), {"source": source}, (), self._place(start, start, end - 1))

    def _closing_lines(self) -> dict[int, int]:
        """For each line that opens a tag, the line that closes it."""
        found: dict[int, int] = {}
        opened: dict[str, list[int]] = {}
        index, end = 0, len(self.lines)
        while index < end:
            line = self.lines[index].strip(" \t")
            if line.startswith("</") and line.endswith(">") and opened.get(line[2:-1]):
                found[opened[line[2:-1]].pop()] = index
            elif (tag := TAG.match(line)) and not tag["empty"]:
                if tag.end() == len(line) or _SUMMARY.fullmatch(line, tag.end()):
                    opened.setdefault(tag["name"], []).append(index)
            elif line.startswith(("```", "~~~")):
                index = self.closing_fence(index, end) or index
            index += 1
        return found

    def _margin(self, at: int) -> str:
        line = self.lines[at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _indent(self, at: int, by_spaces: bool) -> int:
        margin = self._margin(at)
        return len((margin if by_spaces else margin.rstrip(" ")).expandtabs(4))

    def _end_of(self, line: int) -> int:
        return self._offsets[line + 1] - 1

    def _place(self, first: int, head: int, last: int) -> Place:
        return Place(self._offsets[first], self._end_of(head), self._end_of(last))


def _as_in_v1(kind: Type, name: str, attrs: dict[str, str]) -> tuple[Type, dict[str, str]]:
    if kind in MEDIA:
        return kind, {"src" if key == "source" else key: value for key, value in attrs.items()}
    if kind is Type.HEADING:
        return kind, attrs | {"level": name[1]}
    if kind is Type.TOGGLE and (heading := attrs.pop("heading", "")):
        return Type.HEADING, {"toggle": "true", **attrs, "level": heading[-1]}
    return kind, attrs
