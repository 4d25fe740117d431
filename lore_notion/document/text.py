"""What a body says, with no markup: for the search index, and for comparing words."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from lore_notion.document.read import parse
from lore_notion.document.tags import DATE
from lore_notion.document.tree import MEDIA, Block, Span, Text, Type

_MARKUP = re.compile(r"[\\<\[`*~${|]")
_TAG = re.compile(r"(?<!\\)</?[a-z][^<>]*>")
_WORD = re.compile(r"[^\W_]+")
_SCHEME = re.compile(r"^(?:https?://|mailto:)")
_NOTION_PAGE = re.compile(
    r"https://(?:www\.|app\.)?notion\.(?:so|com)/[^\s?#]*?([0-9a-f]{32})(?:\?[^\s#]*)?(#.*)?"
)


def searchable_text(body: str) -> str:
    """A stored body's words, with the addresses that its links lead to."""
    if not _MARKUP.search(body):
        return body  # at most it has list markers, which are no words
    return plain_text(parse(body), addresses=True)


def plain_text(blocks: Iterable[Block], *, addresses: bool = False) -> str:
    """A line for each block, and for each row of a table."""
    return "\n".join(filter(None, _lines(blocks, addresses)))


def words(blocks: Iterable[Block]) -> list[str]:
    return _WORD.findall(plain_text(blocks, addresses=True))


def span_text(span: Span) -> str:
    """A date has no label, so it reads as its days and times."""
    if span.tag != DATE or span.text:
        return span.text
    date = dict(span.attrs)
    ends = (f"{date.get(end, '')} {date.get(f'{end}Time', '')}".strip() for end in ("start", "end"))
    return " → ".join(filter(None, ends))


def link_target(text: str, link: str) -> str:
    """Where a link leads, however Notion spells that. Empty if its text is its own address."""
    if page := _NOTION_PAGE.fullmatch(link):
        target, label = f"notion:{page[1]}{page[2] or ''}", _NOTION_PAGE.fullmatch(text)
        return "" if label and label[1] == page[1] else target
    link, text = (unquote(part).rstrip("/") for part in (link, text))
    return "" if text in (link, _SCHEME.sub("", link)) else link


def _lines(blocks: Iterable[Block], addresses: bool) -> Iterator[str]:
    for block in blocks:
        if block.type is Type.ROW:
            yield " | ".join(_line(cell.text, addresses) for cell in block.children)
        elif block.type is Type.OPAQUE:
            lines = _TAG.sub("", block.attrs["source"]).split("\n")
            yield from (line.strip().replace("\\", "") for line in lines)
        else:
            yield _line(block.text, addresses)
            if addresses and block.type in MEDIA and not block.is_signed:
                yield unquote(block.attrs.get("src", ""))
            yield from _lines(block.children, addresses)


def _line(text: Text, addresses: bool) -> str:
    line = "".join(map(span_text, text))
    links = (link_target(span.text, span.link) for span in text if addresses and span.link)
    return " ".join([line, *(link for link in dict.fromkeys(links) if link)])
