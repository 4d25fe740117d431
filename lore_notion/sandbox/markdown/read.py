"""Reads Markdown into the contents of blocks, a line at a time, losing what Notion loses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lore_notion.sandbox.errors import Json, invalid
from lore_notion.sandbox.markdown import lines as marks
from lore_notion.sandbox.markdown import syntax, tables
from lore_notion.sandbox.markdown.read_inline import read_inline
from lore_notion.sandbox.markdown.syntax import FILES, LIST_ITEMS, WORDED_CONTAINERS, Dialect
from lore_notion.sandbox.markdown.write import Piece
from lore_notion.sandbox.model import Content, Text

_MAX_DEPTH = 50
_TAG = re.compile(syntax.TAG)
_EXTRAS = re.compile(r'\{((?:(?:color|toggle)="\w+" ?)+)\} *')
_V1_KINDS = {tag: kind for kind, tag in syntax.V1_TAGS.items()}
_V2_KINDS = _V1_KINDS | {tag: kind for kind, tag in syntax.V2_TAGS.items()}
_V2_KINDS |= {"ul": "list", "ol": "list", "h5": "heading_4", "h6": "heading_4"}
_MEDIA = (*FILES, "image", "bookmark")
_LEAVES = {*_MEDIA, *syntax.V2_ONLY, "child_page", "child_database", "equation", "unknown"}
_LEAVES |= {"table_of_contents"}
# The attributes that a kind of block keeps, apart from its colour.
_ATTRIBUTES = {
    "callout": ("icon",),
    "tab": ("icon",),
    "column": ("ratio",),
    "unknown": ("url", "alt"),
    "meeting_notes": ("view-url", "attendees"),
    **dict.fromkeys((*_MEDIA, "child_page", "child_database"), ("url",)),
    **dict.fromkeys(("synced_block", "synced_reference"), ("url",)),
}
_RENAMED = {"src": "url", "source": "url", "readOnlyViewMeetingNoteUrl": "view-url"}


@dataclass(slots=True)
class _Parent:
    """A block that is taking children: up to its closing tag, or else while lines are indented."""

    content: Content
    indent: int = -1
    tag: str = ""
    wants_text: bool = False


def parse(text: str, dialect: Dialect, kept: Mapping[int, Piece] | None = None) -> list[Content]:
    """The pieces in `kept`, by line number, are not read: they give the blocks that they were."""
    return _Reader(text, dialect, kept or {}).read()


def walk(contents: list[Content]) -> Iterator[Content]:
    """In reading order, without what a synced reference shows."""
    for content in contents:
        yield content
        if content.children and content.kind != "synced_reference":
            yield from walk(content.children)


def count(contents: list[Content]) -> int:
    return sum(1 for _ in walk(contents))


class _Reader:
    def __init__(self, text: str, dialect: Dialect, kept: Mapping[int, Piece]) -> None:
        self._lines = [line.removesuffix("\r") for line in text.split("\n")]
        self._dialect, self._v2, self._kept = dialect, dialect.v2, kept
        self._kinds = _V2_KINDS if self._v2 else _V1_KINDS
        self._parents = [_Parent(Content("page"))]
        self._at = self._indent = 0
        self._last_seen: dict[str, int] = {}
        for index, line in enumerate(map(str.rstrip, self._lines)):
            if line.endswith((">", "$$")):
                self._last_seen[line[max(line.rfind("</"), 0) :].lstrip()] = index

    def read(self) -> list[Content]:
        while self._at < len(self._lines):
            raw, piece = self._lines[self._at], self._kept_block(self._at)
            self._indent = len(marks.margin(raw).expandtabs(4))
            if piece and piece.content:
                self._keep(piece, piece.content)
                continue
            self._at += 1
            if raw.strip():
                self._block(raw.lstrip())
            elif self._v2:
                self._parents[-1].wants_text = False
        return self._parents[0].content.children

    def _kept_block(self, line: int) -> Piece | None:
        """Not a piece of a table, which is always read whole."""
        piece = self._kept.get(line)
        kind = piece.content.kind if piece and piece.content else None
        return None if kind in ("table", "table_row") else piece

    def _keep(self, piece: Piece, content: Content) -> None:
        self._at += piece.text.count("\n") + 1
        if piece.role == "close":
            self._close(piece.tag)
            return
        own = replace(content, children=[])
        self._add(own)
        if piece.role == "open":
            self._push(_Parent(own, tag=piece.tag))
        elif content.children and not self._v2:
            self._push(_Parent(own, self._indent))
        elif not piece.tag:
            self._nest(own, piece.text.lstrip())

    def _parent(self) -> _Parent:
        while not self._parents[-1].tag and self._parents[-1].indent >= self._indent:
            self._parents.pop()
        return self._parents[-1]

    def _add(self, content: Content) -> None:
        parent = self._parent()
        parent.wants_text = False
        parent.content.children.append(content)

    def _push(self, parent: _Parent) -> None:
        if len(self._parents) > _MAX_DEPTH:
            raise invalid("The content is nested too deeply.")
        self._parents.append(parent)

    def _nest(self, content: Content, line: str) -> None:
        """Let the lines indented under a block be its children, if it can have any."""
        if self._v2 and content.kind in LIST_ITEMS:
            self._push(_Parent(content, self._indent + min(len(line.partition(" ")[0]), 3)))
        elif not self._v2 and (
            content.kind in (*LIST_ITEMS, "paragraph", "quote") or content.details.get("toggle")
        ):
            self._push(_Parent(content, self._indent))

    def _close(self, tag: str) -> bool:
        for index in reversed(range(len(self._parents))):
            if self._parents[index].tag == tag:
                del self._parents[index:]
                return True
        return False

    def _inline(self, text: str) -> Text:
        return read_inline(text, self._dialect)

    def _block(self, line: str) -> None:
        """`line` has just been taken, and has lost its margin."""
        start = self._at - 1
        if fence := marks.FENCE.fullmatch(line):
            closing = re.compile(rf"`{{{len(fence[1]) if self._v2 else 3},}}")
            code = self._literal(closing)
            self._add(Content("code", code, {"language": syntax.language(fence[2])}))
        elif line.rstrip() == "$$" and self._closes_later("$$"):
            self._add(Content("equation", self._literal(re.compile(r"\$\$"))))
        elif self._starts_pipe_table(start):
            table, self._at = tables.pipe_table(self._lines, start, self._kept, self._dialect)
            self._add(table)
        elif not (line.startswith("<") and self._tagged(line.rstrip())):
            self._marked(line)

    def _closes_later(self, closing: str) -> bool:
        return self._last_seen.get(closing, -1) >= self._at

    def _starts_pipe_table(self, index: int) -> bool:
        if not self._lines[index].lstrip().startswith("|") or index + 1 == len(self._lines):
            return False
        return bool(tables.RULE_ROW.fullmatch(self._lines[index + 1].strip()))

    def _is_free(self) -> bool:
        """Whether there is a next line that the block being read may take."""
        return self._at < len(self._lines) and self._at not in self._kept

    def _literal(self, closing: re.Pattern[str]) -> str:
        margin, inside = marks.margin(self._lines[self._at - 1]), []
        while self._is_free():
            line = self._lines[self._at]
            self._at += 1
            if closing.fullmatch(line.strip()):
                break
            inside.append(line)
        if self._v2 or all(line.startswith(margin) for line in inside if line):
            inside = [line.removeprefix(margin) for line in inside]
        return "\n".join(inside)

    def _marked(self, line: str) -> None:
        raw = self._lines[self._at - 1]
        line, extras = (line, {}) if self._v2 else _split_extras(line)
        content, text = _classify(line)
        if extras.get("color") in syntax.COLORS and content.kind != "divider":
            content.details["color"] = extras["color"]
        if extras.get("toggle") == "true" and content.kind.startswith("heading_"):
            content.details["toggle"] = True
        parent = self._parent()
        is_own_text = parent.wants_text and content.kind == "paragraph"
        if self._v2:
            text = self._joined(content, raw if is_own_text else text.strip(), is_own_text)
        elif content.kind == "paragraph" and text.rstrip() in ("<empty-block/>", "<empty-block />"):
            text = ""
        content.text = self._inline(text)
        if is_own_text and not content.details:
            parent.content.text, parent.wants_text = content.text, False
        elif content.text or content.kind != "paragraph" or not self._v2:
            self._add(content)
            self._nest(content, line)

    def _joined(self, content: Content, text: str, is_own_text: bool) -> str:
        """In v2, a block's text with that of the lines that carry it on."""
        if content.kind.startswith("heading_"):
            bare = text.rstrip("#")
            return bare.rstrip() if bare[-1:] in ("", " ") else text
        parts = [text]
        while content.kind in (*LIST_ITEMS, "paragraph", "quote") and self._is_free():
            line = self._lines[self._at].strip()
            if content.kind == "paragraph" and not is_own_text and marks.UNDERLINE.fullmatch(line):
                content.kind = "heading_1" if line[0] == "=" else "heading_2"
                self._at += 1
                break
            if content.kind == "quote" and line.startswith(">"):
                line = line[1:].strip() or "\\"
            elif self._interrupts(line):
                break
            last = parts.pop()
            ends_in_break = (len(last) - len(last.rstrip("\\"))) % 2
            parts += [
                f"{last[:-1]}<br />" if ends_in_break else last + (" " if line != "\\" else ""),
                line,
            ]
            self._at += 1
        return "".join(parts)

    def _interrupts(self, line: str) -> bool:
        if tag := _TAG.match(line):
            return tag["name"] in self._kinds
        if line.startswith("|"):
            return self._starts_pipe_table(self._at)
        return not line or marks.starts_block(line, True)

    def _tagged(self, line: str) -> bool:
        """Read a block that starts with a tag. False if the line is only text."""
        tag = _TAG.match(line)
        if not tag or tag["name"] not in self._kinds:
            return False
        name, rest = tag["name"], line[tag.end() :]
        closing = f"</{name}>"
        if tag["end"]:
            return not rest and self._close(name)
        if name == "empty-block" and not self._v2:
            return False
        is_whole = (tag["void"] and not rest) or rest.endswith(closing)
        if not is_whole and (rest or not self._closes_later(closing)) and name != "table":
            if self._v2 and not rest:
                raise syntax.blocked(f"<{name}> is never closed.")
            return False
        if name == "table":
            return self._table(is_whole)
        if name not in syntax.V2_TAGS.values() and self._kinds[name] not in ("list", "heading_4"):
            self._dialect.deprecated(name)
        text, parent = rest.removesuffix(closing), self._parent()
        if name == "summary" and parent.content.kind == "toggle":
            parent.content.text = self._inline(text if is_whole else self._gathered(closing))
            parent.wants_text = False
            return True
        content = self._content(name, syntax.read_attributes(tag["attrs"]))
        if content.kind == "list":
            content.children = parent.content.children
            parent.wants_text = False
        else:
            self._add(content)
        if content.kind == "equation":
            content.text = text if is_whole else self._literal(re.compile(closing))
        elif content.kind in _LEAVES:
            content.text = self._inline(text if is_whole else self._gathered(closing))
        elif not is_whole:
            takes_text = content.kind in WORDED_CONTAINERS and name != "details"
            self._push(_Parent(content, tag=name, wants_text=takes_text))
        elif content.kind in WORDED_CONTAINERS:
            content.text = self._inline(text)
        elif text:
            content.children.append(Content("paragraph", self._inline(text)))
        return True

    def _gathered(self, closing: str) -> str:
        return self._literal(re.compile(closing)).replace("\n", " ")

    def _table(self, is_whole: bool) -> bool:
        start = end = self._at - 1
        if not is_whole and not self._closes_later("</table>"):
            return False
        while not is_whole and not self._lines[end].rstrip().endswith("</table>"):
            if self._kept_block(end + 1):
                break
            end += 1
        self._at = end + 1
        self._add(tables.tag_table(self._lines, start, end, self._kept, self._dialect))
        return True

    def _content(self, name: str, given: dict[str, str]) -> Content:
        kind, holder = self._kinds[name], self._parents[-1]
        if kind in syntax.V2_ONLY:
            return Content(kind, details=dict(given))
        if "src" in given:
            self._dialect.deprecated(name)
        given = {_RENAMED.get(key, key): value for key, value in given.items()}
        details: Json = {key: given[key] for key in _ATTRIBUTES.get(kind, ()) if given.get(key)}
        if kind in _MEDIA and "url" not in details:
            raise syntax.blocked(f"<{name}> has no source.")
        if kind == "unknown" and details.get("alt") == "bookmark" and "url" in details:
            return Content("bookmark", details={"url": details["url"]})
        if kind == "toggle" and given.get("heading") in ("h1", "h2", "h3", "h4"):
            kind, details["toggle"] = f"heading_{given['heading'][1]}", True
        elif kind == "to_do":
            details["checked"] = given.get("checked") == "true"
        elif name == "ol" and given.get("type") in ("a", "i"):
            details["format"] = given["type"]
        elif name == "li" and holder.tag == "ol":
            kind, details = "numbered_list_item", dict(holder.content.details)
        if given.get("color") in syntax.COLORS and kind != "list":
            details["color"] = given["color"]
        return Content(kind, details=details)


def _split_extras(line: str) -> tuple[str, dict[str, str]]:
    start = line.rfind("{")
    match = _EXTRAS.fullmatch(line, start) if start > 0 and line[start - 1] != "\\" else None
    if not match:
        return line, {}
    return line[:start].removesuffix(" "), syntax.read_attributes(match[1])


def _classify(line: str) -> tuple[Content, str]:
    """The block that a line's marker makes, and the text after the marker."""
    if marks.DIVIDER.fullmatch(line):
        return Content("divider"), ""
    if match := marks.HEADING.fullmatch(line):
        return Content(f"heading_{min(len(match[1]), 4)}"), (match[2] or "").lstrip()
    if match := marks.TO_DO.fullmatch(line):
        return Content("to_do", details={"checked": match[1] != " "}), (match[2] or "").lstrip()
    if match := marks.ITEM.fullmatch(line):
        kind = "numbered_list_item" if match[1].endswith(".") else "bulleted_list_item"
        return Content(kind), (match[2] or "").lstrip()
    if line.startswith(">"):
        return Content("quote"), line[1:].lstrip()
    if match := marks.IMAGE.fullmatch(line):
        return Content("image", details={"url": match[2]}), match[1]
    return Content("paragraph"), line
