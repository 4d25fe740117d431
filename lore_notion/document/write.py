"""Writes blocks as Notion's Markdown, in either version."""

import re
from collections.abc import Iterable

from lore_notion.document.tags import write_attrs
from lore_notion.document.text import marker
from lore_notion.document.tree import (
    LIST_ITEMS,
    MEDIA,
    Block,
    Blocks,
    Mark,
    Span,
    Type,
    Version,
    walk,
)
from lore_notion.document.write_inline import address, fits_v1, write_inline

# Text that would be read as the start of another kind of block.
_LIKE_A_MARKER = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=(?:#{1,6}|[-+])(?:\s|$)|[-= ]{2,}$))")
_CLOSING_HASHES = re.compile(r"(?<![^ \t])#+[ \t]*$")  # CommonMark drops them from a heading
_INNER_FENCE = re.compile(r"^\s*```", re.MULTILINE)
_MARKED = LIST_ITEMS | {Type.PARAGRAPH, Type.HEADING, Type.QUOTE}  # v1 writes these with no tag
_IMPLIED = ("level", "checked", "colgroup")  # attributes that have a syntax of their own
_V2_TAGS = {
    Type.TOGGLE: "toggle",
    Type.BULLET: "li",
    Type.NUMBER: "li",
    Type.CONTENTS: "table-of-contents",
    Type.SYNCED: "synced-block",
    Type.SYNCED_REFERENCE: "synced-block-reference",
}
_ONE_LINE = MEDIA | {Type.PAGE, Type.DATABASE, Type.CELL}
_WITH_TEXT = _MARKED | {Type.TOGGLE, Type.CALLOUT, Type.TAB}


def write(
    blocks: Blocks, version: Version = Version.V1, *, sending: bool = False, margin: str = ""
) -> str:
    """With no `version`, this writes a body as Lore stores it.

    Notion reads a few things in another form than it returns them, and `sending` chooses that one.
    """
    return "\n".join(writer_for(version, sending=sending).lines(blocks, margin))


def writer_for(version: Version, *, sending: bool) -> "V1Writer | V2Writer":
    return V1Writer(sending) if version is Version.V1 else V2Writer(sending)


def holds_fence(blocks: Iterable[Block]) -> bool:
    """Whether some code holds a fence, which v1 can neither read nor write."""
    return any(b.type is Type.CODE and _INNER_FENCE.search(b.plain) for b in walk(blocks))


def needs_v2(block: Block) -> bool:
    """Whether sending it in v1 would change it. Its children are not looked at."""
    if block.type in (Type.CODE, Type.EQUATION):
        return holds_fence([block])
    return not fits_v1(block.text) or "type" in block.attrs or _starts_with_space(block)


def _starts_with_space(block: Block) -> bool:
    first = block.text[0] if block.text and block.type is not Type.CELL else Span("")
    return not first.tag and Mark.CODE not in first.marks and first.text.startswith((" ", "\t"))


def _guarded(line: str) -> str:
    return _LIKE_A_MARKER.sub(r"\g<0>\\", line)


def _inline(block: Block, version: Version, *, sending: bool = False) -> str:
    line = write_inline(block.text, version, sending=sending)
    return _CLOSING_HASHES.sub(r"\\\g<0>", line) if block.type is Type.HEADING else line


def _attrs(block: Block) -> str:
    return write_attrs((k, v) for k, v in block.attrs.items() if k not in _IMPLIED)


def _literal(block: Block, margin: str, code_margin: str) -> list[str] | None:
    """The lines of a block that both versions write alike."""
    if block.type is Type.CODE:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", block.plain))])
        code = [code_margin + line for line in block.plain.split("\n")]
        return [margin + fence + block.attrs["language"], *code, margin + fence]
    if block.type is Type.EQUATION:
        return [margin + line for line in ("$$", *block.plain.split("\n"), "$$")]
    if block.type is Type.OPAQUE:
        return [margin + line for line in block.attrs["source"].split("\n")]
    return [margin + "---"] if block.type is Type.DIVIDER else None


def _colgroup(block: Block, margin: str, ending: str) -> list[str]:
    if "colgroup" not in block.attrs:
        return []
    columns = (f"<col{attrs}{ending}>" for attrs in block.attrs["colgroup"].split("\n"))
    return [margin + line for line in ("<colgroup>", *columns, "</colgroup>")]


class V1Writer:
    def __init__(self, sending: bool) -> None:
        self._sending = sending

    def gap(self, before: Block, after: Block) -> str:
        return "\n"

    def child_margin(self, parent: Block, margin: str) -> str:
        return margin if parent.type in (Type.TABLE, Type.ROW) else margin + "\t"

    def text(self, block: Block) -> str:
        """Its own rich text, as it is written after its marker or tag."""
        line = _inline(block, Version.V1)
        if line.startswith((" ", "\t")) and block.type in _WITH_TEXT:
            return f"<span></span>{line}"  # or the spaces would indent it
        return _guarded(line) if block.type in _WITH_TEXT - {Type.HEADING, Type.TOGGLE} else line

    def lines(self, blocks: Blocks, margin: str) -> list[str]:
        found: list[str] = []
        number = 0
        for block in blocks:
            number = number + 1 if block.type is Type.NUMBER else 0
            head, tail = self.around(block, margin, number)
            found += [*head, *self.lines(block.children, self.child_margin(block, margin)), *tail]
        return found

    def around(self, block: Block, margin: str, number: int = 1) -> tuple[list[str], list[str]]:
        """Its lines before its children, and after them."""
        if literal := _literal(block, margin, margin if self._sending else ""):
            return literal, []
        kind, text, attrs = block.type, self.text(block), _attrs(block)
        if kind is Type.IMAGE:
            attrs = write_attrs((k, v) for k, v in block.attrs.items() if k != "src")
            text = f"![{text}]({address(block.attrs.get('src', ''))})"
        if kind in _MARKED or kind is Type.IMAGE:
            line = marker(block, number) + text if text else marker(block, number).rstrip()
            suffix = f" {{{attrs.strip()}}}" if attrs else ""
            return [margin + (line or "<empty-block/>") + suffix], []
        if kind is Type.CONTENTS:
            return [f"{margin}<{kind}{attrs}/>"], []
        if kind in _ONE_LINE:
            return [f"{margin}<{kind}{attrs}>{text}</{kind}>"], []
        head = [f"{margin}<{kind}{attrs}>", *_colgroup(block, margin, "")]
        if kind is Type.TOGGLE:
            head.append(f"{margin}<summary>{text}</summary>")
        elif kind in _WITH_TEXT and (text or _starts_with_paragraph(block)):
            head.append(f"{margin}\t{text or '<empty-block/>'}")
        return head, [f"{margin}</{kind}>"]


class V2Writer:
    def __init__(self, sending: bool) -> None:
        self._sending = sending

    def gap(self, before: Block, after: Block) -> str:
        listed = {before.type, after.type} <= LIST_ITEMS and all(map(_is_bare, (before, after)))
        return "\n" if listed or after.type in (Type.ROW, Type.CELL) else "\n\n"

    def child_margin(self, parent: Block, margin: str, number: int = 1) -> str:
        width = len(f"{number}. ") if parent.type is Type.NUMBER else 2
        return margin + " " * width if parent.type in LIST_ITEMS and _is_bare(parent) else margin

    def text(self, block: Block) -> str:
        line = _inline(block, Version.V2, sending=self._sending)
        return line if block.type is Type.HEADING and _is_bare(block) else _guarded(line)

    def lines(self, blocks: Blocks, margin: str) -> list[str]:
        found: list[str] = []
        number = 0
        for before, block in zip((None, *blocks), blocks, strict=False):
            number = number + 1 if block.type is Type.NUMBER else 0
            if before and self.gap(before, block) != "\n":
                found.append("")
            if _is_pipe_table(block):
                header, *rows = (margin + self.pipe_row(row) for row in block.children)
                found += [header, margin + "|" + " --- |" * len(block.children[0].children), *rows]
                continue
            head, tail = self.around(block, margin, number)
            inside = self.lines(block.children, self.child_margin(block, margin, number))
            parted = inside and tail and block.type in _WITH_TEXT
            found += [*head, *([""] if parted else []), *inside, *tail]
        return found

    def pipe_row(self, row: Block) -> str:
        cells = (write_inline(c.text, Version.V2, sending=self._sending) for c in row.children)
        # Text has its pipes escaped already, and code does not.
        escaped = (re.sub(r"\\.|\|", lambda m: m[0].rjust(2, "\\"), cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    def around(self, block: Block, margin: str, number: int = 1) -> tuple[list[str], list[str]]:
        if literal := _literal(block, margin, margin):
            return literal, []
        kind, text = block.type, self.text(block)
        if kind is Type.IMAGE and block.attrs.keys() == {"src"}:
            return [f"{margin}![{text}]({address(block.attrs['src'])})"], []
        if kind in _MARKED and _is_bare(block):
            return [margin + ((marker(block, number) + text).rstrip(" ") or "<p />")], []
        name, attrs = _v2_tag(block)
        outer = [("type", attrs.pop("type"))] if "type" in attrs else []
        opening = name + write_attrs(attrs.items())
        if not text and not block.children and kind not in LIST_ITEMS:
            return [
                f"{margin}<{opening}></{name}>" if kind is Type.CELL else f"{margin}<{opening} />"
            ], []
        head, tail = [f"<{opening}>", *_colgroup(block, "", " /")], [f"</{name}>"]
        if text or (kind in _WITH_TEXT and block.children):
            head.append(text or "<p />")
        if name == "li":
            head, tail = [f"<{kind}{write_attrs(outer)}>", *head], [*tail, f"</{kind}>"]
        return [margin + line for line in head], [margin + line for line in tail]


def _starts_with_paragraph(block: Block) -> bool:
    return bool(block.children) and block.children[0].type is Type.PARAGRAPH


def _is_bare(block: Block) -> bool:
    """Whether v2 can write it with no tag."""
    nests = block.type in LIST_ITEMS and bool(block.text)
    return (
        not _attrs(block)
        and not _has_edge_space(block)
        and all(nests and child.type in LIST_ITEMS and _is_bare(child) for child in block.children)
    )


def _has_edge_space(block: Block) -> bool:
    line = "".join(span.tag or span.text for span in block.text)
    return line != line.strip(" \t")


def _is_pipe_table(block: Block) -> bool:
    if block.head != (Type.TABLE, (), frozenset({("header-row", "true")})) or not block.children:
        return False
    return not any(part.attrs or _has_edge_space(part) for part in walk(block.children))


def _v2_tag(block: Block) -> tuple[str, dict[str, str]]:
    attrs = {"source" if k == "src" else k: v for k, v in block.attrs.items() if k != "colgroup"}
    if block.type is not Type.HEADING:
        return _V2_TAGS.get(block.type, block.type.value), attrs
    heading = f"h{attrs.pop('level')}"
    return (
        ("toggle", {"heading": heading, **attrs}) if attrs.pop("toggle", "") else (heading, attrs)
    )
