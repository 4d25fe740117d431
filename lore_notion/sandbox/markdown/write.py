"""Writes the contents of blocks as Markdown that reads back to the same blocks."""

import re

from lore_notion.sandbox.markdown import inline
from lore_notion.sandbox.markdown.read import CONTAINERS, LIST_ITEMS, guard
from lore_notion.sandbox.model import Content

_TAGS = {kind: tag for tag, kind in CONTAINERS.items()}


def render(contents: list[Content], version: str = "v1") -> str:
    return "\n".join(_lines(contents, version == "v2"))


def _lines(contents: list[Content], v2: bool) -> list[str]:
    lines: list[str] = []
    number, previous = 0, ""
    for content in contents:
        number = number + 1 if content.kind == "numbered_list_item" else 0
        if v2 and previous and not {previous, content.kind} <= LIST_ITEMS:
            lines.append("")
        lines += _block(content, number, v2)
        previous = content.kind
    return lines


def _indented(lines: list[str]) -> list[str]:
    return [f"\t{line}" if line else line for line in lines]


def _block(content: Content, number: int, v2: bool) -> list[str]:
    kind, text, details = content.kind, content.text, content.details
    if kind == "code":
        longest = max(map(len, re.findall(r"`{3,}", text)), default=2)
        fence = "`" * (longest + 1)
        return [fence + details["language"], *text.split("\n"), fence]
    if kind == "equation":
        return ["$$", *text.split("\n"), "$$"]
    if kind == "table":
        return _table(content)
    if kind in _TAGS or (v2 and content.children and kind in ("paragraph", "quote")):
        return _container(content, v2)
    first, *rest = _text_lines(content, v2)
    children = _lines(content.children, v2)
    if v2 and children and content.children[0].kind not in LIST_ITEMS:
        children.insert(0, "")
    if kind == "paragraph":
        own = [guard(first) or "<empty-block/>", *rest]
    elif kind == "quote":
        own = [f"> {line}".rstrip() for line in (first, *rest)]
    else:
        own = [_line(content, first, number).rstrip(), *_indented(rest)]
    return own + _indented(children)


def _text_lines(content: Content, v2: bool) -> list[str]:
    if v2 and (content.kind in LIST_ITEMS or content.kind in ("paragraph", "quote")):
        first, *rest = parts = inline.lines(content.text)
        # An empty line would end the block, and spaces at the edge of one would be lost.
        if all(part and part == part.strip() for part in parts):
            return [first, *map(guard, rest)]
    return [content.text]


def _line(content: Content, text: str, number: int) -> str:
    kind = content.kind
    if kind.startswith("heading_"):
        return f"{'#' * int(kind[-1])} {text}"
    if kind == "to_do":
        return f"- [{'x' if content.details['checked'] else ' '}] {text}"
    if kind == "numbered_list_item":
        return f"{number}. {text}"
    if kind == "bulleted_list_item":
        return f"- {guard(text) if not text.strip('- ') else text}"
    if kind == "image":
        return f"![{text}]({content.details['url']})"
    return "---" if kind == "divider" else text


def _container(content: Content, v2: bool) -> list[str]:
    tag = _TAGS.get(content.kind) or {"paragraph": "p", "quote": "quote"}[content.kind]
    inside, summary = content.children, []
    if content.kind == "toggle":
        tag, summary = "toggle" if v2 else tag, [f"<summary>{content.text}</summary>"]
    elif content.kind in ("paragraph", "quote", "callout"):
        inside = [Content("paragraph", content.text), *inside]
    lines = _lines(inside, v2)
    opening = f"<{tag}{content.details.get('attributes', '')}>"
    return [opening, *summary, *(lines if v2 else _indented(lines)), f"</{tag}>"]


def _table(table: Content) -> list[str]:
    lines = ['<table header-row="true">' if table.details["has_column_header"] else "<table>"]
    for row in table.children:
        cells = row.text.split("\n") if row.kind == "table_row" else []
        lines += ["<tr>", *(f"<td>{cell}</td>" for cell in cells), "</tr>"] if cells else [row.text]
    return [*lines, "</table>"]
