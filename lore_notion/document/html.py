"""Blocks as HTML. Text stays text, nothing is loaded from elsewhere, and no style is inline."""

import re
from html import escape
from itertools import groupby

from lore_notion.document.text import block_label, plain_text, span_label
from lore_notion.document.tree import MATH, MEDIA, Block, Blocks, Mark, Span, Text, Type, unsigned

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_COLOUR = re.compile(r"(gray|brown|orange|yellow|green|blue|purple|pink|red)(_bg|_background)?")
_MARKS = {
    Mark.CODE: "code",
    Mark.BOLD: "strong",
    Mark.ITALIC: "em",
    Mark.STRIKE: "s",
    Mark.UNDERLINE: "u",
}
_LISTS = {Type.BULLET: ("ul", ""), Type.NUMBER: ("ol", ""), Type.TODO: ("ul", "todos")}


def blocks_html(blocks: Blocks) -> str:
    parts = []
    for kind, group in groupby(blocks, lambda block: block.type):
        inside = "".join(map(_block, group))
        parts.append(_tag(_LISTS[kind][0], inside, _LISTS[kind][1]) if kind in _LISTS else inside)
    return "\n".join(parts)


def text_html(text: Text) -> str:
    return "".join(map(_span, text))


def _block(block: Block) -> str:
    kind, colour = block.type, _colour(block.attrs.get("color", ""))
    if kind in (Type.CODE, Type.EQUATION):
        return _tag("pre", _tag("code", escape(block.plain)))
    if kind is Type.TABLE:
        return _table(block)
    if kind in MEDIA or kind in (Type.PAGE, Type.DATABASE, Type.OPAQUE):
        label = plain_text([block]) or block_label(block)
        address = block.attrs.get("src") or block.attrs.get("url", "")
        return _tag("p", _link(_lines(label), address), "attachment") if label else ""
    text, inside = text_html(block.text), blocks_html(block.children)
    paragraph = _tag("p", text) if text else ""
    match kind:
        case Type.HEADING:
            heading = _tag(f"h{block.attrs['level']}", text, colour)
            return _tag("details", _tag("summary", heading) + inside) if inside else heading
        case Type.TOGGLE | Type.TAB:
            return _tag("details", _tag("summary", text) + inside, colour)
        case Type.BULLET | Type.NUMBER:
            return _tag("li", text + inside, colour)
        case Type.TODO:
            ticked = " checked" if block.attrs.get("checked") == "true" else ""
            box = f'<input type="checkbox" disabled{ticked}>'
            return _tag("li", _tag("label", f"{box} {text}") + inside, colour)
        case Type.QUOTE:
            return _tag("blockquote", paragraph + inside, colour)
        case Type.CALLOUT:
            icon = block.attrs.get("icon", "")
            emoji = "" if re.search("[A-Za-z]", icon) else _tag("span", escape(icon))
            return _tag("aside", emoji + _tag("div", paragraph + inside), "callout", colour)
        case Type.COLUMNS | Type.COLUMN:
            return _tag("div", inside, kind.value)
        case Type.DIVIDER:
            return "<hr>"
        case Type.PARAGRAPH:
            return _tag("p", text, colour) + (_tag("div", inside, "nested") if inside else "")
    return paragraph + inside


def _table(table: Block) -> str:
    top, side = (table.attrs.get(name) == "true" for name in ("header-row", "header-column"))
    rows = []
    for i, row in enumerate(table.children):
        cells = (
            _tag(
                "th" if (top and not i) or (side and not j) else "td",
                text_html(cell.text),
                _colour(cell.attrs.get("color", "")),
            )
            for j, cell in enumerate(row.children)
        )
        rows.append(_tag("tr", "".join(cells), _colour(row.attrs.get("color", ""))))
    return _tag("table", "".join(rows))


def _span(span: Span) -> str:
    html = _lines(span_label(span))
    if span.tag == MATH:
        html = _tag("code", html)
    elif span.tag:
        html = _tag("span", html, "mention")
    for mark, name in _MARKS.items():
        html = _tag(name, html) if mark in span.marks else html
    if colour := _colour(dict(span.style).get("color", "")):
        html = _tag("span", html, colour)
    return _link(html, span.link or dict(span.attrs).get("url", ""))


def _link(html: str, address: str) -> str:
    """A signed address is left out, as it has probably expired."""
    is_linked = _SAFE_LINK.match(address) and unsigned(address) == address
    return f'<a href="{escape(address)}">{html}</a>' if is_linked else html


def _colour(name: str) -> str:
    """As class names."""
    found = _COLOUR.fullmatch(name)
    return f"{'shaded' if found[2] else 'coloured'} hue-{found[1]}" if found else ""


def _lines(text: str) -> str:
    return escape(text).replace("\n", "<br>")


def _tag(name: str, html: str, *classes: str) -> str:
    listed = " ".join(filter(None, classes))
    return f'<{name} class="{listed}">{html}</{name}>' if listed else f"<{name}>{html}</{name}>"
