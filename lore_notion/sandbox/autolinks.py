"""What becomes of links in text that is written as Markdown, or typed."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from lore_notion.sandbox import links, rich
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.model import Content, Text

_CANDIDATE = re.compile(r"https?://[^\s<>]+|(?<![\w@.-])[\w-]+(?:\.[\w-]+)+")
_DOMAINS = re.compile(
    r"com|org|net|edu|gov|info|io|ai|app|dev|co|me|so|us|uk|de|fr|ca|in|it|is|to|tv|id|"
    r"sh|py|md|mov|zip|rs|pl|pm|ps|cc|tf|ml|mk|am|ac|sc|run|new|name|link|page|build|java"
)
_READ_ONLY = ("link_mention", "link_preview", "template_mention")
_LITERAL = ("code", "equation")


def linked(content: Content, *, by_api: bool, spared: Collection[str] = ()) -> Content:
    """Without its children. Addresses in `spared` stay as text."""
    if content.kind in _LITERAL:
        return content
    details = content.details
    if "cells" in details:
        details = details | {"cells": [_linked(cell, by_api, spared) for cell in details["cells"]]}
    return replace(content, text=_linked(content.text, by_api, spared), details=details)


def bare_addresses(content: Content) -> set[str]:
    texts = (content.text, *content.details.get("cells", ()))
    bare = (item["plain_text"] for text in texts for item in rich.items(text) if _is_bare(item))
    return {address for text in bare for _, address in _addresses(text)}


def _is_bare(item: Json) -> bool:
    return item["type"] == "text" and not item["href"] and not item["annotations"]["code"]


def _addresses(text: str) -> Iterator[tuple[int, str]]:
    for match in _CANDIDATE.finditer(text):
        if "://" in match[0]:
            address = match[0].rstrip(".,;:!?'\"*_~]")
            excess = address.count(")") - address.count("(")
            yield match.start(), address[: max(len(address) - excess, len(address.rstrip(")")))]
        elif _DOMAINS.fullmatch(match[0].rpartition(".")[2].lower()):
            yield match.start(), match[0]


def _linked(text: Text, by_api: bool, spared: Collection[str]) -> Text:
    if isinstance(text, str) and next(_addresses(text), None) is None:
        return text
    return rich.merged(part for item in rich.items(text) for part in _parts(item, by_api, spared))


def _parts(item: Json, by_api: bool, spared: Collection[str]) -> Iterator[Json]:
    text, style, href = item["plain_text"], item["annotations"], item["href"]
    is_lost = by_api and item["type"] == "mention" and item["mention"]["type"] in _READ_ONLY
    if is_lost or (item["type"] == "text" and href):
        yield rich.text_item(text, style, href and links.normal(href))
    elif _is_bare(item):
        done = 0
        for start, address in _addresses(text):
            if address not in spared:
                url = links.normal(address) if "://" in address else f"http://{address}"
                yield rich.text_item(text[done:start], style)
                yield rich.text_item(address, style, url)
                done = start + len(address)
        yield rich.text_item(text[done:], style)
    else:
        yield item
