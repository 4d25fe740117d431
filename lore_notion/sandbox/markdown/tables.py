"""Reads tables. A row on an untouched line is taken as it was."""

import re
from collections.abc import Mapping
from dataclasses import replace

from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown import syntax
from lore_notion.sandbox.markdown.read_inline import read_inline
from lore_notion.sandbox.markdown.syntax import Dialect
from lore_notion.sandbox.markdown.write import Piece
from lore_notion.sandbox.model import Content

RULE_ROW = re.compile(r"\|(?: *:?-+:? *\|)*(?: *:?-+:? *)\|? *")

_FLAGS = ("fit-page-width", "header-row", "header-column")
_MAX_CELLS = 500_000
# Escapes and code are matched so that a tag inside them is passed over.
_PART = re.compile(rf"\\.|`[^`\n]*`|<code>(?:(?!<code>).)*?</code>|{syntax.TAG}")


def pipe_table(
    lines: list[str], start: int, kept: Mapping[int, Piece], dialect: Dialect
) -> tuple[Content, int]:
    """The table that starts on a line, and the line after it."""
    end = start + 2
    while end < len(lines) and lines[end].lstrip().startswith("|"):
        end += 1
    rows = []
    for index in (start, *range(start + 2, end)):
        # In v1 an escaped pipe splits a cell all the same.
        cells = re.split(r"(?<!\\)\|" if dialect.v2 else r"\|", lines[index].strip()[1:])
        texts = [cell.strip().replace("\\|", "|") for cell in cells[: None if cells[-1] else -1]]
        row = _kept(kept, index, "table_row") or _row({})
        for text in () if row.node else texts:
            _add_cell(row, text, {}, dialect)
        rows.append(row)
    table = _kept(kept, start + 1, "table") or Content("table", details={"header-row": True})
    return _filled(table, rows), end


def tag_table(
    lines: list[str], start: int, end: int, kept: Mapping[int, Piece], dialect: Dialect
) -> Content:
    source = "\n".join(lines[start : end + 1])
    table, columns = Content("table"), []
    rows: list[Content] = []
    cell: tuple[int, Json] | None = None
    line, counted = start, 0
    for match in _PART.finditer(source):
        name, given = match["name"], syntax.read_attributes(match["attrs"] or "")
        if cell:
            if match["end"] and name in ("td", "th"):
                if not rows[-1].node:
                    text = _cell_text(source[cell[0] : match.start()], dialect.v2)
                    _add_cell(rows[-1], text, cell[1], dialect)
                cell = None
        elif match["end"]:
            continue
        elif name == "table":
            table.details = {flag: True for flag in _FLAGS if given.get(flag) == "true"}
        elif name == "col":
            width = {"width": given["width"]} if dialect.v2 and "width" in given else {}
            columns.append(_color(given) | width)
        elif name == "tr":
            line, counted = line + source.count("\n", counted, match.start()), match.start()
            rows.append(_kept(kept, line, "table_row") or _row(given))
        elif name in ("td", "th") and rows:
            if not match["void"]:
                cell = match.end(), given
            elif not rows[-1].node:
                _add_cell(rows[-1], "", given, dialect)
    if any(columns):
        table.details["columns"] = columns
    return _filled(_kept(kept, start, "table") or table, rows)


def _cell_text(text: str, v2: bool) -> str:
    if v2 and text.count("\n") == 2 and text[0] == text[-1] == "\n":
        return text[1:-1]
    return " ".join(line.strip() for line in text.strip().split("\n"))


def _kept(kept: Mapping[int, Piece], line: int, kind: str) -> Content | None:
    content = kept[line].content if line in kept else None
    return replace(content, children=[]) if content and content.kind == kind else None


def _color(given: Json) -> Json:
    return {"color": given["color"]} if given.get("color") in syntax.COLORS else {}


def _row(given: Json) -> Content:
    return Content("table_row", details={"cells": [], "colors": [], **_color(given)})


def _add_cell(row: Content, text: str, given: Json, dialect: Dialect) -> None:
    row.details["cells"].append(read_inline(text, dialect))
    row.details["colors"].append(_color(given).get("color", ""))


def _filled(table: Content, rows: list[Content]) -> Content:
    """Short rows are padded, and so are no longer as they were."""
    width = max((len(row.details["cells"]) for row in rows), default=0)
    if width * len(rows) > _MAX_CELLS:
        raise syntax.blocked("the table is too large.")
    for row in rows:
        if padding := [""] * (width - len(row.details["cells"])):
            padded = {key: row.details[key] + padding for key in ("cells", "colors")}
            row.details, row.node = row.details | padded, None
    table.children = rows if width else []
    return table
