"""A Markdown file's lines of text as a reader sees them: no markup, code or struck-out words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HTML = re.compile(r"<!--.*?(?:-->|\Z)|<(s|del|strike|pre)\b.{0,5000}?</\1>|<[^<>]*>", re.I | re.S)
_STRUCK = re.compile(r"<(/?)(?:s|del|strike)>", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


@dataclass(slots=True)
class TextLine:
    start: int  # the first line of its block in the file, counting from 0
    end: int
    level: int = 0  # of a heading
    depth: int = 0  # in lists and quotes
    text: str = ""
    links: list[tuple[int, int, str]] = field(default_factory=list)  # where in `text`, and to what
    has_words: bool = False  # of its own: not an image's description, nor in raw HTML
    starts_with_code: bool = False
    continues: bool = False  # the paragraph of the line above
    cell: tuple[int, int, int] | None = None  # its table's first line, its row and its column


@dataclass(frozen=True, slots=True)
class Outline:
    lines: list[TextLine]
    code: frozenset[int]  # the file's lines that are in code blocks
    items: list[tuple[int, int]]  # where each outermost list item starts and ends


@lru_cache(maxsize=4)
def outline(markdown: str) -> Outline:
    lines: list[TextLine] = []
    code: set[int] = set()
    items = []
    level = table = row = column = depth = start = end = 0
    for token in _parser().parse(markdown):
        start, end = token.map or (start, end)
        if token.type in ("fence", "code_block"):
            code.update(range(start, end))
        elif token.type == "table_open":
            table, row = start + 1, -1
        elif token.type == "tr_open":
            row, column = row + 1, -1
        elif token.type in ("td_open", "th_open"):
            column += 1
        elif token.type == "table_close":
            table = 0
        elif token.tag in ("li", "blockquote"):
            items += [(start, end)] if token.tag == "li" and token.nesting > 0 and not depth else []
            depth += token.nesting
        elif token.type.startswith("heading"):
            level = int(token.tag[1]) if token.nesting > 0 else 0
            heading_end = end
        elif token.type == "html_block":
            texts = filter(None, map(str.strip, _HTML.sub("", token.content).split("\n")))
            lines += [TextLine(start, end, depth=depth, text=text) for text in texts]
        elif token.type == "inline":
            for line in _inline(token, start, heading_end if level else end, joined=bool(table)):
                line.level, line.depth = level, depth
                line.cell = (table, row, column) if table else None
                lines.append(line)
    return Outline(lines, frozenset(code), items)


def _inline(token: "Token", start: int, end: int, *, joined: bool) -> Iterator[TextLine]:
    line, struck, opened, target = TextLine(start, end), 0, 0, ""
    for child in token.children or ():
        if child.type.endswith("break") or _BREAK.fullmatch(child.content):
            if joined:
                line.text += ". "
                continue
            yield line
            line, opened = TextLine(start, end, continues=True), 0
        elif child.tag == "s":
            struck += child.nesting
        elif child.type == "html_inline":
            struck += (-1 if tag[1] else 1) if (tag := _STRUCK.fullmatch(child.content)) else 0
        elif struck > 0:
            continue
        elif child.type == "link_open":
            opened, target = len(line.text), str(child.attrs["href"])
        elif child.type == "link_close":
            line.links.append((opened, len(line.text), target))
        else:
            line.starts_with_code |= child.type == "code_inline" and not line.text.strip()
            line.has_words |= child.type != "image" and bool(child.content.strip())
            line.text += child.content
    yield line


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])
