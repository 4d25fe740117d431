"""Reads Markdown into the contents of blocks, losing whatever Notion does not keep."""

import re

from lore_notion.sandbox.errors import invalid
from lore_notion.sandbox.markdown import inline
from lore_notion.sandbox.model import Content

LIST_ITEMS = frozenset({"bulleted_list_item", "numbered_list_item", "to_do"})
# Blocks that are written as an opening tag, their children and a closing tag.
CONTAINERS = {"callout": "callout", "columns": "column_list", "column": "column"} | {
    "synced_block": "synced_block",
    "details": "toggle",
}
V2_CONTAINERS = {"p": "paragraph", "quote": "quote", "toggle": "toggle"}

_LANGUAGES = {
    "": "plain text",
    "text": "plain text",
    "txt": "plain text",
    "js": "javascript",
    "jsx": "javascript",
    "ts": "typescript",
    "tsx": "typescript",
    "py": "python",
    "rb": "ruby",
    "rs": "rust",
    "sh": "bash",
    "zsh": "bash",
    "yml": "yaml",
    "md": "markdown",
    "cpp": "c++",
    "cs": "c#",
    "golang": "go",
    "dockerfile": "docker",
}
_FENCE = re.compile(r"(`{3,}(?=[^`]*$)|~{3,})\s*(.*)")
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_TO_DO = re.compile(r"[-*+][ \t]+\[([ xX])\](?:[ \t]+(.*))?")
_ITEM = re.compile(r"(?:([-*+])|\d{1,9}[.)])(?:[ \t]+(.*))?")
_DIVIDER = re.compile(r"([-*_])(?: *\1){2,}")
_IMAGE = re.compile(r"!\[((?:\\.|[^\\\[\]])*)\]\((\S+)\)")
_OPENING = re.compile(r"<([a-z_]+)((?: [a-z_-]+=\"[^\"]*\")*)>")
_SUMMARY = re.compile(r"<summary>(.*)</summary>")
_REFERENCE = re.compile(r"<(page|database) url=\"([^\"]*)\"[^<>]*?(?:/>|>(.*)</\1>)")
_OPAQUE = re.compile(
    r"<(?:unknown|table_of_contents)\b[^<>]*/>|<(file|pdf|video|audio) src=[^<>]*>.*</\1>"
)
_RULE_ROW = re.compile(r"\|(?: *:?-+:? *\|)*(?: *:?-+:? *)\|?")
_CELL = re.compile(r"<t[dh]\b[^<>]*>(.*?)</t[dh]>")
_CODE_OR_ESCAPE = r"(`[^`]+`|\\.)"
_SCRIPT = re.compile(rf"{_CODE_OR_ESCAPE}|<(script|style)\b.*?</\2>|</?(?:div|sup)\b[^<>]*>", re.S)
_INLINE_PAGE = re.compile(rf"{_CODE_OR_ESCAPE}|<page\b")
_MAX_DEPTH = 50


def parse(text: str, version: str = "v1", warnings: list[str] | None = None) -> list[Content]:
    """In v2, `warnings` gathers what was repaired."""
    lines = re.split(r"\r\n|\r|\n", text)
    return _Reader(version == "v2", [] if warnings is None else warnings).blocks(lines, 0)


def count(contents: list[Content]) -> int:
    return sum(1 + count(content.children) for content in contents)


def guard(line: str) -> str:
    """A line of a paragraph, escaped if it would otherwise be read as another kind of block."""
    if any(mark.fullmatch(line) for mark in (_HEADING, _ITEM, _DIVIDER, _IMAGE)):
        return re.sub(r"^\d*", r"\g<0>\\", line, count=1)
    return line


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


class _Reader:
    def __init__(self, v2: bool, warnings: list[str]) -> None:
        self._v2 = v2
        self._warnings = warnings
        self._containers = CONTAINERS | V2_CONTAINERS if v2 else CONTAINERS

    def blocks(self, lines: list[str], depth: int) -> list[Content]:
        found: list[Content] = []
        ancestors: list[tuple[int, Content]] = []
        index = 0
        while index < len(lines):
            if not lines[index].strip():
                index += 1
                continue
            indent = _indent(lines[index])
            while ancestors and ancestors[-1][0] >= indent:
                ancestors.pop()
            if depth + len(ancestors) > _MAX_DEPTH:
                raise invalid("The content is nested too deeply.")
            content, index = self._block(lines, index, depth + len(ancestors))
            if content is None:
                continue
            (ancestors[-1][1].children if ancestors else found).append(content)
            if content.kind in LIST_ITEMS or (
                not self._v2 and content.kind in ("paragraph", "quote")
            ):
                ancestors.append((indent, content))
        return found

    def _block(self, lines: list[str], index: int, depth: int) -> tuple[Content | None, int]:
        """The block that starts on a line, and the line after it."""
        line = lines[index].strip()
        if fence := _FENCE.fullmatch(line):
            return _code(lines, index, fence)
        if line == "$$" and (end := _find(lines, index, "$$")):
            formula = "\n".join(part.strip() for part in lines[index + 1 : end])
            return Content("equation", formula), end + 1
        if line.startswith("|") and _RULE_ROW.fullmatch("".join(lines[index + 1 :][:1]).strip()):
            return self._pipe_table(lines, index)
        tag = _OPENING.fullmatch(line)
        if tag and (end := _find(lines, index, f"</{tag[1]}>", opening=tag[1])):
            inside = lines[index + 1 : end]
            if tag[1] == "table":
                return self._tag_table(tag[2], inside), end + 1
            if tag[1] in self._containers:
                return self._container(tag, inside, depth), end + 1
        kind, text, details = _classify(line)
        if kind in ("reference", "opaque", "divider", "empty"):
            return Content("paragraph" if kind == "empty" else kind, text, details), index + 1
        index += 1
        while self._v2 and index < len(lines) and (more := _continuation(kind, lines[index])):
            text, index = f"{text}{inline.BREAK}{more}", index + 1
        text = self._text(text)
        return (Content(kind, text, details) if text or kind != "paragraph" else None), index

    def _text(self, text: str) -> str:
        if self._v2:
            if any(not match[1] for match in _INLINE_PAGE.finditer(text)):
                raise invalid("A <page> tag must be on a line of its own.")
            text, before = _SCRIPT.sub(lambda match: match[1] or "", text), text
            if text != before:
                self._warnings.append("Unsupported HTML was removed.")
        return inline.normal(text.strip())

    def _container(self, tag: re.Match[str], inside: list[str], depth: int) -> Content:
        content = Content(self._containers[tag[1]], details={"attributes": tag[2]})
        summary = _SUMMARY.fullmatch(inside[0].strip()) if inside else None
        if content.kind == "toggle" and summary:
            content.text, inside = self._text(summary[1]), inside[1:]
        content.children = self.blocks(inside, depth + 1)
        first = content.children[0] if content.children else None
        has_text = content.kind in ("paragraph", "quote", "callout")
        if has_text and first and first.kind == "paragraph" and not first.children:
            content.text = content.children.pop(0).text
        return content

    def _pipe_table(self, lines: list[str], index: int) -> tuple[Content, int]:
        later = range(index + 2, len(lines))
        end = next((i for i in later if not lines[i].strip().startswith("|")), len(lines))
        rows = [
            re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line.strip()))
            for line in [lines[index], *lines[index + 2 : end]]
        ]
        return self._table(rows, header=True), end

    def _tag_table(self, attributes: str, inside: list[str]) -> Content:
        rows = re.findall(r"<tr\b[^<>]*>(.*?)</tr>", "".join(line.strip() for line in inside))
        return self._table([_CELL.findall(row) for row in rows], 'header-row="true"' in attributes)

    def _table(self, rows: list[list[str]], header: bool) -> Content:
        width = max(map(len, rows), default=0)
        padded = [[*map(self._text, row), *[""] * (width - len(row))] for row in rows]
        children = [Content("table_row", "\n".join(row)) for row in padded if row]
        return Content("table", details={"has_column_header": header}, children=children)


def _classify(line: str) -> tuple[str, str, dict[str, object]]:
    if line == "<empty-block/>":
        return "empty", "", {}
    if _DIVIDER.fullmatch(line):
        return "divider", "", {}
    if match := _HEADING.fullmatch(line):
        return f"heading_{min(len(match[1]), 4)}", match[2], {}
    if match := _TO_DO.fullmatch(line):
        return "to_do", match[2] or "", {"checked": match[1] != " "}
    if match := _ITEM.fullmatch(line):
        return "bulleted_list_item" if match[1] else "numbered_list_item", match[2] or "", {}
    if line.startswith(">"):
        return "quote", line[1:].strip(), {}
    if match := _IMAGE.fullmatch(line):
        return "image", match[1], {"url": match[2]}
    if match := _REFERENCE.fullmatch(line):
        return "reference", match[3] or "", {"url": match[2]}
    return "opaque" if _OPAQUE.fullmatch(line) else "paragraph", line, {}


def _continuation(kind: str, line: str) -> str:
    """In v2, the text of a line that carries on the block above it."""
    line = line.strip()
    opening = _OPENING.fullmatch(line)
    known = opening and opening[1] in {"table", *CONTAINERS, *V2_CONTAINERS}
    if known or _FENCE.fullmatch(line) or line == "$$" or line.startswith("|"):
        return ""
    next_kind, text, _ = _classify(line)
    takes_text = kind in LIST_ITEMS or kind in ("paragraph", "quote")
    return text if takes_text and next_kind in ("paragraph", {"quote": kind}.get(kind)) else ""


def _find(lines: list[str], start: int, closing: str, opening: str = "") -> int | None:
    """The line that closes what opens at `start`, past nested tags of its kind and past code."""
    depth, index = 1, start + 1
    while index < len(lines):
        line = lines[index].strip()
        if opening and (fence := _FENCE.fullmatch(line)):
            index = _code(lines, index, fence)[1]
            continue
        tag = _OPENING.fullmatch(line)
        depth += bool(tag and tag[1] == opening) - (line == closing)
        if not depth:
            return index
        index += 1
    return None


def _code(lines: list[str], index: int, fence: re.Match[str]) -> tuple[Content, int]:
    margin = lines[index][: len(lines[index]) - len(lines[index].lstrip())]
    closing = re.compile(rf"{fence[1]}{fence[1][0]}*")
    later = range(index + 1, len(lines))
    end = next((i for i in later if closing.fullmatch(lines[i].strip())), len(lines))
    code = "\n".join(line.removeprefix(margin) for line in lines[index + 1 : end])
    language = fence[2].lower().replace("`", "").strip()
    return Content("code", code, {"language": _LANGUAGES.get(language, language)}), end + 1
