"""Markdown within a line: the one spelling that Notion gives back, and its rich text."""

import re
from collections.abc import Iterator

from lore_notion.sandbox.errors import Json

BREAK = "<br>"

_SPECIAL = re.compile(r"[\\*~`$\[\]<>{}^|]")
_ADDRESS = r"(?:[^\s()]|\([^\s()]*\))+"
# The text of a span never ends inside an escape or a code span.
_INNER = r"(?:\\.|`[^`]+`|[^\\`])"
_TOKEN = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?<!`)(?P<ticks>`+)(?!`)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)"
    r"|(?P<equation>\$`[^`]+`\$)"
    r"|(?P<br><br ?/?>)"
    r"|(?P<tag><mention-[a-z-]+\b[^<>]*>|</mention-[a-z-]+>|<span (?:color|underline)=[^<>]*>"
    r"|</span>)"
    r"|<(?P<auto>https?://[^\s<>()]+)>"
    rf"|\[(?P<label>(?:\\.|[^\\\[\]])+)\]\((?P<url>{_ADDRESS})(?: \"[^\"]*\")?\)"
    rf"|\*\*\*(?![\s*])(?P<both>{_INNER}+?)(?<![\s*])\*\*\*"
    rf"|\*\*(?![\s*])(?P<bold>{_INNER}+?)(?<!\s)\*\*(?!\*)"
    r"|(?<![\w*])__(?![\s_])(?P<low_bold>[^*\\`]+?)(?<![\s_])__(?![\w*])"
    r"|\*(?![\s*])(?P<italic>(?:\\.|`[^`]+`|[^\\`*])+?)(?<!\s)\*"
    r"|(?<![\w*])_(?![\s_])(?P<low_italic>[^*\\`_]+?)(?<!\s)_(?![\w*])"
    rf"|~~(?![\s~])(?P<strike>{_INNER}+?)(?<!\s)~~"
)
_SPANS = {
    "both": ("***", ("bold", "italic")),
    "bold": ("**", ("bold",)),
    "low_bold": ("**", ("bold",)),
    "italic": ("*", ("italic",)),
    "low_italic": ("*", ("italic",)),
    "strike": ("~~", ("strikethrough",)),
}
_MARKS = {"code": "`", "italic": "*", "bold": "**", "strikethrough": "~~"}
_MAX_ROUNDS = 8

Run = tuple[str, frozenset[str], str | None]  # text, annotations, link


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text).replace("\n", BREAK)


def normal(text: str) -> str:
    """Respelling can bring marks together that then read differently, so go on until it holds."""
    for _ in range(_MAX_ROUNDS):
        text, before = _respell(text), text
        if text == before:
            break
    return text


def _pieces(text: str) -> Iterator[str | re.Match[str]]:
    position = 0
    for match in _TOKEN.finditer(text):
        yield text[position : match.start()]
        yield match
        position = match.end()
    yield text[position:]


def _respell(text: str) -> str:
    return "".join(escape(p) if isinstance(p, str) else _respell_token(p) for p in _pieces(text))


def _respell_token(match: re.Match[str]) -> str:
    kind = match.lastgroup or ""
    if kind == "escaped":
        around = match.string[max(0, match.start() - 1) : match.end() + 1].replace("\\_", "")
        # Bare, an underscore at the edge of a word would come back as emphasis.
        at_edge = match[kind] == "_" and not (len(around) == 2 and around.isalnum())
        return match[0] if at_edge else escape(match[kind])
    if kind in _SPANS:
        mark = _SPANS[kind][0]
        return f"{mark}{_respell(match[kind])}{mark}"
    if kind == "url":
        return f"[{_respell(match['label'])}]({match['url']})"
    if kind == "auto":
        return f"[{escape(match[kind])}]({match[kind]})"
    return BREAK if kind == "br" else match[0]


def lines(text: str) -> list[str]:
    """Split at the line breaks that are outside code and emphasis."""
    parts = [""]
    for piece in _pieces(text):
        if isinstance(piece, str):
            parts[-1] += piece
        elif piece.lastgroup == "br":
            parts.append("")
        else:
            parts[-1] += piece[0]
    return parts


def runs(text: str, marks: frozenset[str] = frozenset(), url: str | None = None) -> Iterator[Run]:
    for piece in _pieces(text):
        if isinstance(piece, str):
            yield piece, marks, url
        elif (kind := piece.lastgroup or "") in _SPANS:
            yield from runs(piece[kind], marks | set(_SPANS[kind][1]), url)
        elif kind == "url":
            yield from runs(piece["label"], marks, piece["url"])
        elif kind == "code":
            yield piece[kind], marks | {"code"}, url
        elif kind != "tag":
            yield "\n" if kind == "br" else piece[kind], marks, url


def from_items(items: list[Json]) -> str:
    return "".join(map(_from_item, items))


def _from_item(item: Json) -> str:
    if item["type"] == "equation":
        return f"$`{item['plain_text']}`$"
    if item["type"] == "mention":
        kind = item["mention"]["type"]
        if kind == "date":
            return f'<mention-date start="{item["mention"]["date"]["start"]}"/>'
        url = item["href"] or f"user://{item['mention'][kind]['id']}"
        return f'<mention-{kind} url="{url}"/>'
    text = item["plain_text"] if item["annotations"]["code"] else escape(item["plain_text"])
    core = marked = text.strip()
    for name, mark in _MARKS.items():
        if core and item["annotations"][name]:
            marked = f"{mark}{marked}{mark}"
    if item["href"]:
        marked = f"[{marked}]({item['href']})"
    return text.replace(core, marked, 1).replace("\n", BREAK)
