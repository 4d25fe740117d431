"""Writes rich text as Markdown. Neither version escapes all that it would read as syntax."""

import re
from itertools import groupby
from urllib.parse import quote

from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown import mentions
from lore_notion.sandbox.markdown.syntax import ADDRESS, attributes, markdown_color
from lore_notion.sandbox.model import Text

_V1_SPECIAL = re.compile(r"[\\*~`$\[\]<>{}^|]")
_V2_SPECIAL = re.compile(r"[\\~\[\]<]|&(?=#?\w{1,32};)")
_V1_MARKS = {"strikethrough": "~~", "bold": "**", "italic": "*"}
_V2_TAGS = {"underline": "u", "strikethrough": "s", "italic": "i", "bold": "b"}


def write_inline(text: Text, v2: bool) -> str:
    if isinstance(text, str):
        return _escape(text, v2)
    parts = [""]
    for url, linked in groupby(text, lambda item: item["type"] == "text" and item["href"]):
        spans = groupby(linked, lambda item: _span_attributes(item["annotations"], v2))
        inside = "".join(_span(opening, list(items), v2) for opening, items in spans)
        if url and v2 and parts[-1].endswith("!"):
            parts[-1] = parts[-1][:-1] + "\\!"
        parts.append(f"[{inside}]({address(url)})" if url else inside)
    return "".join(parts)


def address(url: str) -> str:
    return url if re.fullmatch(ADDRESS, url) else re.sub(r"[\s()]", lambda m: quote(m[0]), url)


def _escape(text: str, v2: bool) -> str:
    special, line_break = (_V2_SPECIAL, "<br />") if v2 else (_V1_SPECIAL, "<br>")
    return special.sub(r"\\\g<0>", text).replace("\n", line_break)


def _span_attributes(style: Json, v2: bool) -> str:
    color = {"color": markdown_color(style["color"])}
    if v2:
        return attributes(color | {"discussion-urls": style.get("discussion_urls")})
    return attributes({"underline": style["underline"]} | color)


def _span(opening: str, items: list[Json], v2: bool) -> str:
    inside = "".join(map(_tagged, items)) if v2 else _emphasised(items)
    return f"<span{opening}>{inside}</span>" if opening else inside


def _bare(item: Json, v2: bool) -> str:
    text: str = item["plain_text"]
    if item["type"] == "equation":
        expression = text.replace("\n", " ")
        return f"${expression}$" if v2 else f"$`{expression}`$"
    if item["type"] == "mention":
        return mentions.write(item, text if v2 else _escape(text, v2), v2)
    if not item["annotations"]["code"]:
        return _escape(text, v2)
    if v2:
        lines = text.replace("</code>", "</</code><code>code>").split("\n")
        return "<br />".join(f"<code>{line}</code>" if line else "" for line in lines)
    ticks = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    padded = "`" in (text[0], text[-1]) or (text.strip() and text[0] == text[-1] == " ")
    return ticks + (f" {text} " if padded else text).replace("\n", "<br>") + ticks


def _tagged(item: Json) -> str:
    text = _bare(item, True)
    for style, tag in _V2_TAGS.items():
        if item["annotations"][style]:
            text = f"<{tag}>{text}</{tag}>"
    return text


def _emphasised(items: list[Json]) -> str:
    """A mark stays open across neighbours that share it. Spaces at its edges go outside it."""
    parts: list[str] = []
    opened: list[str] = []
    gap = ""
    for item in items:
        text = _bare(item, False)
        core = text.strip()
        wanted = [mark for style, mark in _V1_MARKS.items() if item["annotations"][style]]
        while not set(opened) <= set(wanted):
            parts.append(opened.pop())
        if not core:
            gap += text
            continue
        new = [mark for mark in wanted if mark not in opened]
        parts += [gap, text[: len(text) - len(text.lstrip())], *new, core]
        opened += new
        gap = text[len(text.rstrip()) :]
    return "".join([*parts, *reversed(opened), gap])
