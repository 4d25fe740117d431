"""What a body says, as claims that are each true or false of a page.

A block is known by its oldest word, and code by its first line. The sandbox's blocks and Lore's
trees are each read here, by code that neither of them shares.
"""

import itertools
import re
from typing import NamedTuple

from lore_notion.document.tree import MATH, Type

WORD = re.compile(r"w(\d+)x")

_KINDS = {
    Type.PARAGRAPH: "paragraph",
    Type.BULLET: "bulleted_list_item",
    Type.NUMBER: "numbered_list_item",
    Type.TODO: "to_do",
    Type.TOGGLE: "toggle",
    Type.DIVIDER: "divider",
    Type.ROW: "table_row",
    Type.COLUMNS: "column_list",
    Type.SYNCED_REFERENCE: "synced_reference",
    Type.OPAQUE: "unknown",
}
_ATTRS = ("color", "checked", "toggle", "icon", "language", "header-row", "header-column", "url")


class Node(NamedTuple):
    kind: str
    text: tuple
    attrs: dict
    children: list


class Claim(NamedTuple):
    block: str
    aspect: str
    value: object


def of_notion(blocks):
    return _claims([_from_notion(block) for block in blocks])


def of_tree(blocks):
    return _claims([_from_tree(block) for block in blocks])


def _claims(nodes, parent=()):
    """A list, as a block that stands twice makes its claims twice."""
    found, previous = [], None
    for index, node in enumerate(nodes):
        if name := _name(node):
            place = (*parent, index) if node.kind == "td" else parent
            found += [Claim(name, "type", node.kind), *_text_claims(name, node)]
            found += [Claim(name, "parent", place), Claim(name, "attributes", _pairs(node))]
            found += [Claim(name, "after", previous)] if previous else []
            found += _claims(node.children, (name,))
            previous = name
        elif node.kind == "table_row":
            first = _name(node.children[0])
            found += [Claim(first, "after", previous)] if first and previous else []
            found += _claims(node.children, (*parent, first))
            previous = first
        else:
            position = index if node.kind == "column" else None
            found += _claims(node.children, (*parent, (node.kind, position, _pairs(node))))
    return found


def _text_claims(name, node):
    """Two people may each add a line to one block of code."""
    if node.kind != "code":
        return [Claim(name, "text", node.text)]
    lines = "".join(text for text, _ in node.text).split("\n")
    added = [line for line in lines[1:] if WORD.search(line)]
    first = tuple(line for line in lines if line not in added)
    return [Claim(name, "text", first), *(Claim(name, "line", line) for line in added)]


def _pairs(node):
    return tuple(sorted(node.attrs.items()))


def _name(node):
    said = "".join(run[0] for run in node.text) + node.attrs.get("url", "")
    said = said.partition("\n")[0] if node.kind == "code" else said
    return min((f"w{n}x" for n in WORD.findall(said)), key=lambda w: (len(w), w), default=None)


def _attrs(given):
    pairs = ((name, str(given.get(name) or "false")) for name in _ATTRS)
    return {
        name: value.lower() if value == "True" else value.partition("?")[0]
        for name, value in pairs
        if value not in ("false", "default")
    }


def _runs(pieces):
    """Less Notion's rewrites: an address links to itself, and white space has no formatting."""
    parts = (
        (part, () if part.isspace() else (*style, "" if link in (text, f"http://{text}") else link))
        for text, style, link in pieces
        for part in re.findall(r"\s+|\S+", text)
    )
    runs = itertools.groupby(parts, key=lambda part: part[1])
    return tuple(("".join(text for text, _ in run), style) for style, run in runs)


def rich_text(items):
    if isinstance(items, str):
        return _runs([(items, ("text", (), "default"), "")])
    return _runs(map(_item, items))


def _item(item):
    style, text = item["annotations"], item["plain_text"]
    marks = tuple(sorted(name.removesuffix("through") for name, on in style.items() if on is True))
    if date := item.get("mention", {}).get("date"):
        text = f"{date['start']}/{date['end']}"
    return text, (item["type"], marks, style["color"]), item["href"] or ""


def _span(span):
    kind = "equation" if span.tag == MATH else "mention" if span.tag else "text"
    text = "{start}/{end}".format(**dict(span.attrs)) if span.tag == "mention-date" else span.text
    marks = tuple(sorted(mark.value for mark in span.marks))
    return text, (kind, marks, dict(span.style).get("color", "default")), span.link


def _from_notion(block):
    details = block["details"]
    children = [Node("td", rich_text(cell), {}, []) for cell in details.get("cells", ())]
    children += map(_from_notion, block["children"])
    return Node(block["type"], rich_text(block["rich_text"]), _attrs(details), children)


def _from_tree(block):
    attrs = dict(block.attrs)
    kind = f"heading_{attrs['level']}" if "level" in attrs else _KINDS.get(block.type, block.type)
    if block.type is Type.OPAQUE:
        attrs["url"] = "".join(re.findall(r'url="(.*?)"', attrs["source"]))
    attrs = _attrs({"url": attrs.get("src"), **attrs})
    return Node(str(kind), _runs(map(_span, block.text)), attrs, [*map(_from_tree, block.children)])
