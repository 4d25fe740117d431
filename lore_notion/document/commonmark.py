"""Reads the Markdown that agents and files bring: CommonMark, pipe tables and Notion's own tags.

An agent may send back a body that it read from Lore, so two things differ from CommonMark. A line
is a block, unless its paragraph was plainly wrapped. And a tab beneath a line starts its children.
HTML that is not Notion's, such as a `<placeholder>`, and entities stay as they are typed.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block import table as table_rule
from markdown_it.tree import SyntaxTreeNode

from lore_notion.document.commonmark_inline import Context, add_inline_rules, lines_of, text_of
from lore_notion.document.edited_copy import copied_blocks
from lore_notion.document.languages import LANGUAGES, known_language, language_named
from lore_notion.document.read import BLOCK_ATTRS, FENCE, TAG, Reader, parse, split_row, table
from lore_notion.document.tree import (
    MAX_DEPTH,
    Block,
    Blocks,
    Text,
    TooDeep,
    Type,
    Version,
    plain,
)

_TO_DO = re.compile(r"\[([ xX])\](?: +|$)")
_READ_BY_COMMONMARK = re.compile(r">|(?:\+|(\d{1,9})\))(?:[ \t]|$)")  # a quote; markers v1 lacks
_SPACED_NAMES = "|".join(name for name in LANGUAGES if " " in name)
_LANGUAGE = re.compile(rf"^(?:{_SPACED_NAMES}|[\w#+./{{}}-]{{1,20}}(?!\S))", re.IGNORECASE)
_TOO_MANY_MARKERS = re.compile(
    rf"(?![-* ]*$)(?:(?:[-*+]|\d{{1,9}}[.)]) |> ?){{{MAX_DEPTH + 1}}}", re.M
)
_NOTION_TAGS = """
callout details columns column tabs tab table tr td th p h1 h2 h3 h4 ul ol li toggle todo quote
equation table_of_contents table-of-contents empty-block synced_block meeting-notes
"""
_TAGS = frozenset(_NOTION_TAGS.split())
_ATTRS = """
color icon checked heading type ratio header-row header-column fit-page-width url src source alt
inline wiki data-source-url notice readOnlyViewMeetingNoteUrl view-url attendees definition-id
"""
_KNOWN_ATTRS = frozenset(_ATTRS.split())
_MEDIA_TAGS = frozenset({"file", "pdf", "audio", "video", "embed", "image", "bookmark"})


def read_commonmark(text: str, held: str = "") -> Blocks:
    """`held` is the stored body that `text` replaces, and may be an edited copy of."""
    text, context = re.sub(r"\r\n?", "\n", text), Context(parse(held))
    copied = [*copied_blocks(text, held, lambda part: _read(part, context, []))] if held else []
    return _read(text, context, copied)


def _read(text: str, context: Context, copied: list[Block]) -> Blocks:
    context.used_labels.clear()
    context.env = {"context": context, "reader": _TypedReader(text, context, copied)}
    tree = SyntaxTreeNode(_parser().parse(text, context.env))
    blocks = tuple(_Converter(text, context).blocks(tree.children, 0))
    # A definition that no link uses would vanish, and may be somebody's text.
    unused = [b for b in blocks if b.attrs.get("defines", "") not in context.used_labels]
    return tuple(replace(b, attrs={}) if "defines" in b.attrs else b for b in unused)


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "inline_definitions": True, "store_labels": True}
    parser = MarkdownIt("commonmark", {**options, "maxNesting": 2 * MAX_DEPTH + 8})
    parser.enable(["table", "strikethrough"]).disable("entity")
    ends = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.at("table", _pipe_table, {"alt": ends[:2]})
    parser.block.ruler.before("table", "notion", _notion_block, {"alt": ends})
    add_inline_rules(parser)
    return parser


def _pipe_table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Dashes with no pipe are a divider, unless the line above them starts with one."""
    below = state.src[state.bMarks[line + 1] : state.eMarks[line + 1]]
    is_row = state.src.startswith("|", state.bMarks[line] + state.tShift[line])
    return (is_row or "|" in below) and table_rule(state, line, end, silent)


def _notion_block(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Hands a block in Notion's own syntax to its reader. When `silent`, says if one ends here."""
    reader: _TypedReader = state.env["reader"]
    source = reader.lines[line]
    if not silent and _TOO_MANY_MARKERS.match(state.src, state.bMarks[line] + state.tShift[line]):
        raise TooDeep  # at once, as CommonMark would scan the line again for each
    nested = state.parentType == "blockquote" or (state.blkIndent and state.parentType != "list")
    if silent and nested and source[:1].strip() and not source.startswith(">"):
        return True  # a line at the margin does not carry on the list item or quote above it
    indented = source.startswith(("\t", "    ")) and line not in reader.copied
    if (state.level and not silent) or indented:
        return False
    if reader.is_notions(line, end):
        if not silent:
            blocks, state.line = reader.next_blocks(line, end, 0)
            state.push("notion", "", 0).meta["blocks"] = blocks
        return True
    if not silent and line and source.strip() == reader.lines[line - 1][:1] == ">":
        state.line = line + 1  # it only parts that line from the next
        return True
    # CommonMark would take all the lines of a quote at once, so it is given those before Notion's.
    quoted = takewhile(lambda at: reader.lines[at].startswith(">"), range(line, end))
    stop = None if silent else next((at for at in quoted if reader.is_notions(at, end)), None)
    if stop:
        state.md.block.tokenize(state, line, stop)
    return bool(stop)


class _TypedReader(Reader):
    """For the parts in Notion's syntax, which somebody may have typed or changed."""

    def __init__(self, text: str, context: Context, copied: list[Block]) -> None:
        super().__init__(text, Version.V1)
        self._context = context
        self.copied = {self._line_at(b.place.start): b for b in copied if b.place}

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1

    def next_blocks(self, at: int, end: int, depth: int) -> tuple[Blocks, int]:
        if not depth and (block := self.copied.get(at)) and block.place:
            return (block,), self._line_at(block.place.end) + 1
        return super().next_blocks(at, end, depth)

    def is_notions(self, at: int, end: int) -> bool:
        line, following = self.lines[at].strip(), "".join(self.lines[at + 1 : min(at + 2, end)])
        if at in self.copied:
            return True
        if not line or FENCE.fullmatch(line):
            return False
        if line == "$$":
            return self.closing_fence(at, end) is not None
        if line.startswith("<empty-block/>") or (line[-1] == "}" and BLOCK_ATTRS.search(line)):
            return True
        if TAG.match(line) and self.opens_block(at, end):
            return True
        # Three dashes beneath a line are how Notion returns a divider, and make no heading.
        return (following.startswith("\t") and bool(following.strip())) or (
            following == "---" and self.lines[at] == line and not self._starts_commonmark(at)
        )

    def _starts_commonmark(self, at: int) -> bool:
        """Only a list that starts at 1 can interrupt a paragraph."""
        marker, above = _READ_BY_COMMONMARK.match(self.lines[at]), self.lines[at - 1] if at else ""
        continues = above[:1].isalpha() and marker and marker[1] not in (None, "1")
        return bool(marker) and not continues

    def inline(self, source: str) -> Text:
        return text_of(_parser(), source, self._context)

    def code(self, lines: list[str], margin: str, label: str) -> Block:
        """As Notion reads it: the code loses the fence's tabs only if every line has them."""
        if "\t" not in margin or all(line.startswith(margin) for line in lines if line):
            lines = [line.removeprefix(margin) for line in lines]
        return _code("\n".join(lines), label, self._context)

    def takes(self, name: str, attrs: dict[str, str]) -> bool:
        named = "url" in attrs or (name in _MEDIA_TAGS and bool({"src", "source"} & attrs.keys()))
        is_notions = (named or name in _TAGS) and attrs.keys() <= _KNOWN_ATTRS
        return is_notions and super().takes(name, attrs)

    def unknown(self, start: int, end: int) -> Blocks:
        """A table that is HTML's and not Notion's is kept as its lines."""
        if not self.lines[start].lstrip().startswith("<table"):
            return super().unknown(start, end)
        lines = (line.strip() for line in self.lines[start:end])
        return tuple(Block(Type.PARAGRAPH, plain(line)) for line in lines if line)

    def too_deep(self, start: int, end: int) -> Blocks:
        raise TooDeep


def _code(text: str, label: str, context: Context) -> Block:
    named = language_named(label)
    language = named if named in context.languages else known_language(label)
    return Block(Type.CODE, plain(text), {"language": language})


class _Converter:
    def __init__(self, text: str, context: Context) -> None:
        self._lines = text.split("\n")
        self._context = context
        # Notion returns no blank line between blocks, so text that has one is not its.
        self._spaced = False

    def blocks(self, nodes: list[SyntaxTreeNode], depth: int) -> Iterator[Block]:
        if nodes and depth >= MAX_DEPTH:
            raise TooDeep
        if not depth:
            items = (
                item for node in nodes if node.type.endswith("_list") for item in node.children
            )
            starts = (node.map[0] for node in (*nodes[1:], *items) if node.map and node.map[0])
            self._spaced = any(not self._lines[start - 1].strip() for start in starts)
        for node in nodes:
            yield from self._block(node, depth)

    def _block(self, node: SyntaxTreeNode, depth: int) -> Iterator[Block]:
        match node.type:
            case "notion":
                yield from node.meta["blocks"]
            case "paragraph":
                # Notion's neighbouring quotes look like one quote of a single paragraph.
                may_be_notions = not depth or (depth == 1 and len(node.siblings) == 1)
                unwrap = self._spaced or not may_be_notions
                yield from lines_of(node.children[0], self._context, unwrap=unwrap)
            case "heading":
                level = {"level": min(node.tag[1], "4")}
                yield Block(Type.HEADING, self._text(node.children[0].content), level)
            case "fence" | "code_block":
                if more := _LANGUAGE.sub("", node.info.strip()).strip():
                    yield Block(Type.PARAGRAPH, plain(more))  # Notion's fence takes only a language
                yield _code(node.content.removesuffix("\n"), node.info, self._context)
            case "hr":
                yield Block(Type.DIVIDER)
            case "bullet_list" | "ordered_list":
                yield from (self._item(item, node.type, depth) for item in node.children)
            case "blockquote":
                yield from self._quotes(node, depth)
            case "table":
                rows = [self._row(row) for part in node.children for row in part.children]
                yield table(rows, {"header-row": "true"})
            case "definition":
                assert node.map
                source = " ".join(line.strip() for line in self._lines[slice(*node.map)])
                attrs = {"defines": node.meta["id"]} if not depth else {}
                yield Block(Type.PARAGRAPH, plain(source), attrs)

    def _text(self, source: str) -> Text:
        return text_of(_parser(), source, self._context)

    def _item(self, item: SyntaxTreeNode, list_type: str, depth: int) -> Block:
        block = Block(Type.BULLET if list_type == "bullet_list" else Type.NUMBER)
        if not item.children or item.children[0].type != "paragraph":
            return block.with_children(self.blocks(item.children, depth + 1))
        inline = item.children[0].children[0]
        first, *rest = lines_of(inline, self._context, unwrap=True) or [Block(Type.PARAGRAPH)]
        children = (*rest, *self.blocks(item.children[1:], depth + 1))
        if first.type is not Type.PARAGRAPH:
            return block.with_children((first, *children))
        text = first.text
        if (
            block.type is Type.BULLET
            and _TO_DO.match(inline.content)
            and (box := _TO_DO.match(text[0].text))
        ):
            block = Block(Type.TODO, attrs={"checked": "false" if box[1] == " " else "true"})
            text = (*plain(text[0].text[box.end() :]), *text[1:])
        return replace(block, text=text, children=children)

    def _quotes(self, node: SyntaxTreeNode, depth: int) -> list[Block]:
        """Each line is a quote, and anything else in it belongs to the line before."""
        quotes: list[tuple[Text, list[Block]]] = []
        for block in self.blocks(node.children, depth + 1):
            if block.type is Type.PARAGRAPH:
                quotes.append((block.text, []))
            else:
                quotes = quotes or [((), [])]
                quotes[-1][1].append(block)
        return [Block(Type.QUOTE, text, {}, tuple(inside)) for text, inside in quotes or [((), [])]]

    def _row(self, row: SyntaxTreeNode) -> Block:
        """From its source, as CommonMark drops the cells that the header has no place for."""
        assert row.map
        sources = [cell.children[0].content for cell in row.children]
        sources += split_row(self._lines[row.map[0]].lstrip("> \t"))[len(sources) :]
        return Block(Type.ROW, children=tuple(Block(Type.CELL, self._text(s)) for s in sources))
