"""What a body says, with no markup: for the search index, and for comparing words."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from lore_notion.document.read import parse
from lore_notion.document.tags import DATE, read_attrs
from lore_notion.document.tree import MEDIA, Block, Span, Text, Type, unsigned

_MARKUP = re.compile(r"[\\<\[`*~${|]")
# The commonest markup, which is many times faster to strip than to parse: code, bold, bare links.
_SIMPLE = re.compile(
    r"`(?<!``)(?! )([^`\n]+)`(?!`)"
    r"|\*\*(?<!\*\*\*)(?!\s)([^\\<\[`*~${|\n]+)(?<!\s)\*\*(?!\*)"
    r"|\[(?<!!\[)([\w./:-]+)\]\((?:https?://)?\3/?\)"
)
_TAG = re.compile(r"(?<!\\)</?[a-z][^<>]*>")
_WORD = re.compile(r"[^\W_]+")
_SCHEME = re.compile(r"^(?:https?://|mailto:)")
_NOTION_PAGE = re.compile(
    r"https://(?:www\.|app\.)?notion\.(?:so|com)/[^\s?#]*?([0-9a-f]{32})(?:\?[^\s#]*)?(#.*)?"
)


def has_markup(body: str) -> bool:
    """Beyond the markers of headings, lists and quotes."""
    return bool(_MARKUP.search(body))


def searchable_text(body: str) -> str:
    """A stored body's words, with the addresses that its links lead to. Headings keep their `#`."""
    if not _MARKUP.search(body):
        return body
    parts = _SIMPLE.split(body)
    if not _MARKUP.search("".join(parts[:: _SIMPLE.groups + 1])):
        return "".join(filter(None, parts))
    return "\n".join(filter(None, _lines(parse(body), addresses=True, markers=True)))


def plain_text(blocks: Iterable[Block], *, addresses: bool = False, markers: bool = False) -> str:
    """A line for each block, and for each row of a table."""
    return "\n".join(filter(None, _lines(blocks, addresses, markers)))


def words(blocks: Iterable[Block]) -> list[str]:
    return _WORD.findall(plain_text(blocks, addresses=True))


def span_text(span: Span) -> str:
    """A date has no label, so it reads as its days and times."""
    if span.tag != DATE or span.text:
        return span.text
    date = dict(span.attrs)
    ends = (f"{date.get(end, '')} {date.get(f'{end}Time', '')}".strip() for end in ("start", "end"))
    return " → ".join(filter(None, ends))


def span_label(span: Span) -> str:
    """Its text or, for a mention that Notion gave no name, what kind of thing it mentions."""
    return span_text(span) or f"@{span.tag.removeprefix('mention-')}"


def block_label(block: Block) -> str:
    """For a block with no caption: its file's name or its address, or else what it is."""
    if block.type is Type.OPAQUE:
        attrs = read_attrs(block.attrs["source"].partition(">")[0])
        return attrs.get("alt") or unsigned(attrs.get("url", ""))
    return _file_name(block) or block.type.value


def numbered(blocks: Iterable[Block]) -> Iterator[tuple[int, Block]]:
    """Each with its place in a numbered list, or 0."""
    number = 0
    for block in blocks:
        number = number + 1 if block.type is Type.NUMBER else 0
        yield number, block


def marker(block: Block, number: int) -> str:
    """What starts the line of a heading, a list item or a quote."""
    match block.type:
        case Type.HEADING:
            return "#" * int(block.attrs["level"]) + " "
        case Type.TODO:
            return "- [x] " if block.attrs.get("checked") == "true" else "- [ ] "
        case Type.NUMBER:
            return f"{number}. "
    return {Type.BULLET: "- ", Type.QUOTE: "> "}.get(block.type, "")


def link_target(text: str, link: str) -> str:
    """Where a link leads, however Notion spells that. Empty if its text is its own address."""
    if page := _NOTION_PAGE.fullmatch(link):
        target, label = f"notion:{page[1]}{page[2] or ''}", _NOTION_PAGE.fullmatch(text)
        return "" if label and label[1] == page[1] else target
    link, text = (unquote(part).rstrip("/") for part in (link, text))
    return "" if text in (link, _SCHEME.sub("", link)) else link


def _file_name(block: Block) -> str:
    return unquote(block.attrs.get("src", "").partition("?")[0].rpartition("/")[2])


def _lines(blocks: Iterable[Block], addresses: bool, markers: bool) -> Iterator[str]:
    for number, block in numbered(blocks):
        if block.type is Type.ROW:
            yield " | ".join(_line(cell.text, addresses) for cell in block.children)
        elif block.type is Type.OPAQUE:
            lines = _TAG.sub("", block.attrs["source"]).split("\n")
            yield from (line.strip().replace("\\", "") for line in lines)
        else:
            yield (marker(block, number) if markers else "") + _line(block.text, addresses)
            if addresses and block.type in MEDIA:
                yield _file_name(block) if block.is_signed else unquote(block.attrs.get("src", ""))
            yield from _lines(block.children, addresses, markers)


def _line(text: Text, addresses: bool) -> str:
    line = "".join(map(span_text, text))
    linked = (span for span in text if addresses and span.link)
    links = (link_target(s.text, s.link) for s in linked if unsigned(s.link) == s.link)
    return " ".join([line, *(link for link in dict.fromkeys(links) if link)])
