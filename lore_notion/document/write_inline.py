"""Writes rich text on one line: with v1's Markdown marks where they can say it, else with tags."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from lore_notion.document.read_inline import ADDRESS, MARK_TAGS, read_inline
from lore_notion.document.tags import v2_mention, write_attrs
from lore_notion.document.tree import CITATION, MATH, Mark, Span, Text, Version

_V1_SPECIAL = r"[\\*~`$\[\]<>{}^|]|(?<![^\W_])_|_(?![^\W_])"
_SPECIAL = {
    Version.V1: re.compile(_V1_SPECIAL),
    Version.V2: re.compile(rf"{_V1_SPECIAL}|&(?=#?\w+;)"),
}
_DELIMITERS = {Mark.BOLD: "**", Mark.ITALIC: "*", Mark.STRIKE: "~~"}
_TAGS = {mark: tag for tag, mark in MARK_TAGS.items()}
_ADDRESS = re.compile(ADDRESS)

# One thing that can enclose several spans: a link's address, a `<span>`'s attributes, or a mark.
_Layer: TypeAlias = tuple[Literal["link", "span"], str] | tuple[Literal["mark"], Mark]


class _Piece(NamedTuple):
    text: str
    opens: bool = False  # it is a delimiter that starts an emphasis
    closes: bool = False


def write_inline(text: Text, version: Version, *, sending: bool = False) -> str:
    """`sending` is for a request, where v2 is safer with code in another form than it returns."""
    if version is Version.V1 and (marked := _with_delimiters(text)) is not None:
        return marked
    return _join(_Writer(version, tags=True, sending=sending).pieces(text, frozenset()))


def fits_v1(text: Text) -> bool:
    """Whether Notion would read its v1 form as it is meant."""
    code = (span.text for span in text if Mark.CODE in span.marks)
    spelt = not any("`" in part or "<br" in part for part in code)
    return spelt and _with_delimiters(text) is not None


def escaped(text: str, version: Version = Version.V1) -> str:
    line_break = "<br>" if version is Version.V1 else "<br />"
    return _SPECIAL[version].sub(r"\\\g<0>", text).replace("\n", line_break)


def address(url: str) -> str:
    """The URL, escaped to go between a link's parentheses."""
    if not url or _ADDRESS.fullmatch(url):
        return url
    return re.sub(r"[\s()]", lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), url)


def _with_delimiters(text: Text) -> str | None:
    """None where CommonMark's rules for emphasis would leave stars or tildes as text."""
    pieces = list(_Writer(Version.V1, tags=False).pieces(text, frozenset()))
    source, end = _join(iter(pieces)), 0
    if not any(piece.opens for piece in pieces):
        return source
    for mark, group in groupby(pieces, lambda p: p.text[0] if p.opens or p.closes else ""):
        run = list(group)
        start, end = end, end + sum(len(piece.text) for piece in run)
        before, after = source[start - 1 : start] or " ", source[end : end + 1] or " "
        if mark and (
            end - start > 3
            or (any(piece.opens for piece in run) and not _flanks(after, before))
            or (any(piece.closes for piece in run) and not _flanks(before, after))
        ):
            return None
    return source if read_inline(source) == text else None


def _flanks(inner: str, outer: str) -> bool:
    """Whether a delimiter between these two characters counts."""

    def is_sign(character: str) -> bool:
        return unicodedata.category(character)[0] in "PS"

    return not inner.isspace() and (not is_sign(inner) or outer.isspace() or is_sign(outer))


def _join(pieces: Iterator[_Piece]) -> str:
    parts: list[str] = []
    for piece in pieces:
        if piece.text.startswith("[") and parts and parts[-1].endswith("!"):
            parts[-1] = parts[-1][:-1] + "\\!"  # or the link would be an image
        parts.append(piece.text)
    return "".join(parts)


class _Writer:
    def __init__(self, version: Version, *, tags: bool, sending: bool = False) -> None:
        self._version = version
        self._tags = tags
        self._sending = sending

    def pieces(self, text: Text, outer: frozenset[_Layer]) -> Iterator[_Piece]:
        """Whatever encloses the most spans goes outermost."""
        layers = [[x for x in self._layers(span) if x not in outer] for span in text]
        start = 0
        while start < len(text):
            if not layers[start]:
                yield _Piece(self._span(text[start]))
                start += 1
                continue
            later = range(start, len(text))
            ends = {
                x: next((i for i in later if x not in layers[i]), len(text)) for x in layers[start]
            }
            layer = max(ends, key=ends.__getitem__)
            opening, closing = self._around(layer)
            yield opening
            yield from self.pieces(text[start : ends[layer]], outer | {layer})
            yield closing
            start = ends[layer]

    def _layers(self, span: Span) -> Iterator[_Layer]:
        by_span = Mark.UNDERLINE in span.marks and self._version is Version.V1
        if style := (*span.style, *([("underline", "true")] if by_span else [])):
            yield "span", write_attrs(style)
        if span.link:
            yield "link", span.link
        for mark in _TAGS:
            if mark in span.marks and not (by_span and mark is Mark.UNDERLINE):
                yield "mark", mark

    def _around(self, layer: _Layer) -> tuple[_Piece, _Piece]:
        if layer[0] == "mark":
            if self._tags:
                return _Piece(f"<{_TAGS[layer[1]]}>"), _Piece(f"</{_TAGS[layer[1]]}>")
            delimiter = _DELIMITERS[layer[1]]
            return _Piece(delimiter, opens=True), _Piece(delimiter, closes=True)
        if layer[0] == "link":
            return _Piece("["), _Piece(f"]({address(layer[1])})")
        return _Piece(f"<span{layer[1]}>"), _Piece("</span>")

    def _span(self, span: Span) -> str:
        v1 = self._version is Version.V1
        if span.tag == MATH:
            return f"$`{span.text}`$" if v1 else f"${span.text}$"
        if span.tag == CITATION:
            return f"[^{span.text}]"
        if span.tag:
            name, attrs = (span.tag, span.attrs) if v1 else v2_mention(span)
            label, opening = escaped(span.text) if v1 else span.text, name + write_attrs(attrs)
            return f"<{opening}>{label}</{name}>" if label else f"<{opening}{'' if v1 else ' '}/>"
        if Mark.CODE not in span.marks:
            return escaped(span.text, self._version)
        if not v1 and not (self._sending and "code>" in span.text):
            return f"<code>{span.text}</code>"
        code = span.text
        ticks = "`" * (max(map(len, re.findall("`+", code)), default=0) + 1)
        padded = "`" in (code[0], code[-1]) or (code[0] == code[-1] == " " and code.strip(" "))
        return f"{ticks} {code} {ticks}" if padded else f"{ticks}{code}{ticks}"
