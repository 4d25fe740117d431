"""Writes blocks as Markdown, in pieces that remember which block each came from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown import syntax
from lore_notion.sandbox.markdown.lines import guard
from lore_notion.sandbox.markdown.syntax import FILES, LIST_ITEMS, V1_TAGS, V2_TAGS, attributes
from lore_notion.sandbox.markdown.write_inline import address, write_inline
from lore_notion.sandbox.model import Content, plain_text

_NOTICE = "Changes here also change the original."
_V1_LINES = {*LIST_ITEMS, "paragraph", "quote", "divider", "image"}
_WORDED_LEAVES = {*FILES, "image", "bookmark", "child_page", "child_database"}
_NOT_ATTRIBUTES = {"hosted", "toggle", "format", "columns", "cells", "colors"}


@dataclass(slots=True)
class Piece:
    """Whole lines of one block, without its children. A blank line or list tag has no block."""

    text: str
    content: Content | None = None
    role: Literal["block", "open", "close"] = "block"
    tag: str = ""
    starts_top_block: bool = False


def render(contents: list[Content], v2: bool) -> str:
    return "\n".join(piece.text for piece in pieces(contents, v2))


def pieces(contents: list[Content], v2: bool) -> list[Piece]:
    found: list[Piece] = []
    for block in _v2_blocks(contents, "") if v2 else _v1_blocks(contents, ""):
        block[0].starts_top_block = True
        found += block
    return found


def _numbered(contents: list[Content]) -> Iterator[tuple[Content, int]]:
    number = 0
    for content in contents:
        number = number + 1 if content.kind == "numbered_list_item" else 0
        yield content, number


def _marker(content: Content, number: int) -> str:
    kind = content.kind
    if kind.startswith("heading_"):
        return f"{'#' * int(kind[-1])} "
    if kind == "to_do":
        return "- [x] " if content.details.get("checked") else "- [ ] "
    markers = {"numbered_list_item": f"{number}. ", "bulleted_list_item": "- ", "quote": "> "}
    return markers.get(kind, "")


def _line(content: Content, text: str, number: int, v2: bool) -> str:
    if content.kind == "divider":
        return "---"
    if content.kind == "image":
        return f"![{text}]({address(content.details['url'])})"
    marker = _marker(content, number)
    if not marker or (marker == "- " and not text.strip("- ")):
        text = guard(text, v2)
    if v2 and marker.startswith("#") and text.endswith("#"):
        text = f"{text[:-1]}\\#"
    return marker + text if text else marker.rstrip()


def _attributes(content: Content, v2: bool) -> Json:
    kind = content.kind
    shown = {k: v for k, v in content.details.items() if k not in _NOT_ATTRIBUTES}
    names = {}
    if kind in (*FILES, "image", "bookmark"):
        names = {"url": "source" if v2 else "src"}
    elif kind == "meeting_notes" and not v2:
        names, shown = {"view-url": "readOnlyViewMeetingNoteUrl"}, shown | {"attendees": ""}
    elif kind == "synced_reference" and v2:
        shown["notice"] = _NOTICE
    elif content.details.get("toggle"):
        shown = {"heading": f"h{kind[-1]}"} | shown
    return {names.get(name, name): value for name, value in shown.items()}


def _v1_blocks(contents: list[Content], margin: str) -> Iterator[list[Piece]]:
    return (_v1_block(content, number, margin) for content, number in _numbered(contents))


def _v1_block(content: Content, number: int, margin: str) -> list[Piece]:
    kind, details = content.kind, content.details
    if kind == "code":
        return [
            Piece(
                f"{margin}```{details['language']}\n{plain_text(content.text)}\n{margin}```",
                content,
            )
        ]
    if kind == "equation":
        return [Piece(_indented(f"$$\n{content.text}\n$$", margin), content)]
    if kind == "table":
        return _tag_table(content, margin, False)
    if kind == "bookmark" or kind in syntax.V2_ONLY:
        named = attributes({"url": details.get("url"), "alt": kind})
        return [Piece(f"{margin}<unknown{named}/>", content)]
    text = write_inline(content.text, False).lstrip()
    children = [piece for block in _v1_blocks(content.children, margin + "\t") for piece in block]
    if kind in _V1_LINES or kind.startswith("heading_"):
        line = _line(content, text, number, False) or "<empty-block/>"
        extras = attributes({name: details.get(name) for name in ("toggle", "color")})
        line += f" {{{extras.lstrip()}}}" if extras else ""
        return [Piece(margin + line, content), *children]
    tag = V1_TAGS[kind]
    opening = f"{margin}<{tag}{attributes(_attributes(content, False))}"
    if kind in _WORDED_LEAVES:
        return [Piece(f"{opening}>{text}</{tag}>", content)]
    if kind in ("unknown", "table_of_contents"):
        return [Piece(f"{opening}/>", content)]
    opening += ">"
    if kind == "toggle":
        opening += f"\n{margin}<summary>{text}</summary>"
    elif text or (kind in syntax.WORDED_CONTAINERS and _starts_with_paragraph(content)):
        opening += f"\n{margin}\t{guard(text, False) or '<empty-block/>'}"
    return _enclosed(content, tag, opening, children, margin)


def _indented(text: str, margin: str) -> str:
    return margin + text.replace("\n", f"\n{margin}")


def _starts_with_paragraph(content: Content) -> bool:
    return bool(content.children) and content.children[0].kind == "paragraph"


def _enclosed(
    content: Content, tag: str, opening: str, inside: list[Piece], margin: str = ""
) -> list[Piece]:
    closing = Piece(f"{margin}</{tag}>", content, "close", tag)
    return [Piece(opening, content, "open", tag), *inside, closing]


def _needs_tag(content: Content) -> bool:
    if any(
        value for name, value in content.details.items() if name not in ("checked", "hosted", "url")
    ):
        return True
    text = write_inline(content.text, True)
    if text != text.strip() or (content.kind == "paragraph" and not text):
        return True
    nests = content.kind in LIST_ITEMS
    return any(not nests or c.kind not in LIST_ITEMS or _needs_tag(c) for c in content.children)


def _v2_blocks(contents: list[Content], margin: str) -> Iterator[list[Piece]]:
    """Each block or tagged list, with the blank line after it."""
    blocks: list[tuple[list[Piece], bool]] = []
    for (kind, style), alike in groupby(contents, lambda c: (c.kind, c.details.get("format"))):
        run = list(alike)
        if kind in LIST_ITEMS - {"to_do"} and any(map(_needs_tag, run)):
            tag = "ul" if kind == "bulleted_list_item" else "ol"
            items = [piece for item in run for piece in _v2_tagged(item)]
            opening = Piece(f"<{tag}{attributes({'type': style})}>")
            blocks.append(([opening, *items, Piece(f"</{tag}>")], False))
            continue
        for content, number in _numbered(run):
            block = _v2_block(content, number, margin)
            blocks.append((block, kind in LIST_ITEMS and not block[0].tag))
    for index, (block, is_item) in enumerate(blocks, start=1):
        is_tight = index == len(blocks) or (is_item and blocks[index][1])
        yield block if is_tight else [*block, Piece("")]


def _v2_block(content: Content, number: int, margin: str) -> list[Piece]:
    kind = content.kind
    if kind == "code":
        code, name = plain_text(content.text), content.details["language"]
        fence = "`" * (max(map(len, re.findall(r"`{3,}", code)), default=2) + 1)
        return [Piece(f"{fence}{syntax.SHORT_LANGUAGES.get(name, name)}\n{code}\n{fence}", content)]
    if kind == "equation":
        return [Piece(f"$$\n{content.text}\n$$", content)]
    if kind == "table":
        return _pipe_table(content) if _is_plain(content) else _tag_table(content, "", True)
    if (kind not in _V1_LINES and not kind.startswith("heading_")) or _needs_tag(content):
        return _v2_tagged(content)
    line = _line(content, write_inline(content.text, True), number, True)
    inner = margin + " " * (len(f"{number}. ") if number else 2)
    children = (piece for block in _v2_blocks(content.children, inner) for piece in block)
    return [Piece(margin + line, content), *children]


def _v2_tagged(content: Content) -> list[Piece]:
    kind = content.kind
    tag = "toggle" if content.details.get("toggle") else V2_TAGS.get(kind, "li")
    opening = f"<{tag}{attributes(_attributes(content, True))}"
    text = _own_line(write_inline(content.text, True))
    if not text and not content.children:
        return [Piece(f"{opening} />", content, tag=tag)]
    if kind in _WORDED_LEAVES:
        return [Piece(f"{opening}>\n{text}\n</{tag}>", content, tag=tag)]
    children, inside = content.children, []
    # Bare, a first paragraph would be taken for the block's own text.
    if not text and kind in syntax.WORDED_CONTAINERS and _starts_with_paragraph(content):
        inside, children = _v2_tagged(children[0]), children[1:]
    if children and (text or inside):
        inside.append(Piece(""))
    inside += [piece for block in _v2_blocks(children, "") for piece in block]
    return _enclosed(content, tag, f"{opening}>\n{text}" if text else f"{opening}>", inside)


def _own_line(text: str) -> str:
    return f"&#{ord(text[0])};{text[1:]}" if text.isspace() else guard(text, True)


def _is_plain(table: Content) -> bool:
    if {name for name, value in table.details.items() if value} != {"header-row"}:
        return False
    rows = [row.details for row in table.children if row.kind == "table_row"]
    texts = [write_inline(cell, True) for row in rows for cell in row["cells"]]
    colored = any(row.get("color") or any(row["colors"]) for row in rows)
    return bool(rows) and not colored and all(text == text.strip() for text in texts)


def _pipe_table(table: Content) -> list[Piece]:
    lines = []
    for row in table.children:
        cells = [write_inline(cell, True) for cell in row.details.get("cells", ())]
        line = " | ".join(cell.replace("|", "\\|") for cell in cells)
        lines.append(Piece(f"| {line} |", row) if cells else _v2_tagged(row)[0])
    width = len(table.children[0].details.get("cells", ()))
    return [lines[0], Piece(f"|{' --- |' * width}", table), *lines[1:]]


def _tag_table(table: Content, margin: str, v2: bool) -> list[Piece]:
    lines = [f"<table{attributes(_attributes(table, v2))}>"]
    columns = table.details.get("columns", ())
    shown = [attributes(column if v2 else {"color": column.get("color")}) for column in columns]
    if any(shown):
        lines += ["<colgroup>", *(f"<col{each}{' />' if v2 else '>'}" for each in shown)]
        lines.append("</colgroup>")
    rows = []
    for index, row in enumerate(table.children):
        if row.kind != "table_row":
            rows += _v2_tagged(row) if v2 else _v1_block(row, 0, margin)
            continue
        cells = [f"<tr{attributes({'color': row.details.get('color')})}>"]
        for place, cell in enumerate(row.details["cells"]):
            in_header = (not index and table.details.get("header-row")) or (
                not place and table.details.get("header-column")
            )
            tag, text = "th" if v2 and in_header else "td", write_inline(cell, v2)
            text = f"\n{text}\n" if v2 and text else text
            cells.append(
                f"<{tag}{attributes({'color': row.details['colors'][place]})}>{text}</{tag}>"
            )
        rows.append(Piece(_indented("\n".join([*cells, "</tr>"]), margin), row))
    return _enclosed(table, "table", _indented("\n".join(lines), margin), rows, margin)
