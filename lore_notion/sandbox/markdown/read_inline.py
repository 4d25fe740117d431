"""Reads the Markdown within a block into rich text, in one pass. Emphasis follows CommonMark."""

import html
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

from lore_notion.sandbox import rich
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.markdown import mentions, syntax
from lore_notion.sandbox.markdown.syntax import ADDRESS, TAG, Dialect
from lore_notion.sandbox.model import Text

_ANY_SYNTAX = re.compile(r"[\\`$<\[*_~&:]")
_TOKEN = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?P<ticks>`+)"
    r"|\$`(?P<quoted_maths>[^`]+)`\$"
    r"|\$(?![\s$])(?P<maths>[^$]+)(?<![\s\\])\$(?!\d)"
    r"|<(?P<address>https?://[^\s<>]+)>"
    rf"|(?P<tag>{TAG})"
    r"|(?P<comment><!--)"
    r"|\[\^(?P<citation>[^\s\[\]]+)\]"
    r"|(?P<bracket>!?\[)"
    rf'|\](?:\((?P<url>{ADDRESS})(?: "[^"]*")?\))?'
    r"|(?P<run>\*+|_+|~+)"
    r"|(?P<entity>&#?\w{1,32};)"
    r"|:(?P<emoji>[a-z0-9][a-z0-9_-]*)(?=:)"
)
_BREAK = re.compile(r"<br ?/?>")
_STYLE_TAGS = {"b": "bold", "i": "italic", "s": "strikethrough", "u": "underline"}
_HTML_STYLES = {"strong": "bold", "em": "italic", "del": "strikethrough", "ins": "underline"}
_HTML = re.compile(r"a|div|sup|sub|kbd|small|mark|center|font|section|img|hr|pre|blockquote|abbr")

Mark = tuple[str, str]  # what it sets, and to what if that is not just "on"


@dataclass(slots=True)
class _Piece:
    text: str = ""
    item: Json | None = None
    code: bool = False
    closes: list[Mark] = field(default_factory=list)
    opens: list[Mark] = field(default_factory=list)


@dataclass(slots=True)
class _Run:
    piece: _Piece
    character: str
    length: int
    left: int
    can_open: bool
    can_close: bool


def read_inline(text: str, dialect: Dialect) -> Text:
    return _Reader(text, dialect).read() if _ANY_SYNTAX.search(text) else text


class _Reader:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text, self._dialect, self._v2 = text, dialect, dialect.v2
        self._at = 0
        self._pieces: list[_Piece] = []
        self._runs: list[_Run] = []
        self._brackets: list[tuple[_Piece, int]] = []
        self._open_tags: dict[str, list[tuple[_Piece, list[Mark]]]] = {}
        self._absent: set[str] = set()
        self._ticks: dict[int, list[int]] = {}
        for match in re.finditer(r"`+", text):
            self._ticks.setdefault(len(match[0]), []).append(match.start())

    def read(self) -> Text:
        while match := _TOKEN.search(self._text, self._at):
            if match.start() > self._at:
                self._pieces.append(_Piece(self._text[self._at : match.start()]))
            self._at = match.end()
            self._pieces.append(self._token(match) or _Piece(match[0]))
        self._pieces.append(_Piece(self._text[self._at :]))
        _pair(self._runs)
        return _styled(self._pieces)

    def _token(self, match: re.Match[str]) -> _Piece | None:
        """None leaves it as text."""
        kind = match.lastgroup or "url"
        found = match[kind]
        if kind == "escaped":
            return _Piece(found)
        if kind in ("maths", "quoted_maths"):
            return _Piece(item=rich.equation_item(found))
        if kind == "citation" and "://" in found:
            return _Piece(item=rich.mention_item(kind, {"url": found}, found, href=found))
        if kind in ("address", "citation"):
            return _Piece(item=rich.text_item(found, url=found))
        if kind == "entity":
            return _Piece(html.unescape(found)) if self._v2 else None
        if kind == "bracket":
            self._brackets.append((_Piece(found), len(self._runs)))
            return self._brackets[-1][0]
        if kind == "emoji" and (emoji := self._dialect.space.custom_emoji.get(found)):
            self._at += 1
            return _Piece(item=rich.named_mention("custom_emoji", emoji, rich.UNSTYLED))
        if kind == "emoji":
            self._at = match.start() + 1
            return _Piece(":")
        if kind == "comment":
            return self._removed("!--") if self._v2 and self._until("-->") is not None else None
        if kind == "ticks":
            return self._code(len(found))
        if kind == "url":
            return self._link(match)
        return self._run(match) if kind == "run" else self._tag(match)

    def _until(self, closing: str) -> str | None:
        """Take the text up to `closing`. One that is not there is looked for only once."""
        end = -1 if closing in self._absent else self._text.find(closing, self._at)
        if end < 0:
            self._absent.add(closing)
            return None
        inside, self._at = self._text[self._at : end], end + len(closing)
        return inside

    def _code(self, length: int) -> _Piece | None:
        starts = self._ticks.get(length, [])
        index = bisect_left(starts, self._at)
        if index == len(starts):
            return None
        code, self._at = self._text[self._at : starts[index]], starts[index] + length
        if code.strip() and code[0] == code[-1] == " ":
            code = code[1:-1]
        return _Piece(code if self._v2 else _BREAK.sub("\n", code), code=True)

    def _link(self, match: re.Match[str]) -> _Piece:
        opening, first_run = self._brackets.pop() if self._brackets else (None, 0)
        if not opening or not match["url"]:
            self._at = match.start() + 1
            return _Piece("]")
        if self._v2 and opening.text == "![":
            raise syntax.blocked("an image must be a block of its own.")
        _pair(self._runs[first_run:])
        del self._runs[first_run:]
        self._brackets.clear()
        mark = ("link", match["url"])
        opening.text, opening.opens = opening.text[:-1], [mark]
        return _Piece(closes=[mark])

    def _run(self, match: re.Match[str]) -> _Piece:
        piece, character, length = _Piece(match[0]), match[0][0], len(match[0])
        before = self._text[match.start() - 1] if match.start() else " "
        after = self._text[match.end() : match.end() + 1] or " "
        left, right = _flanks(after, before), _flanks(before, after)
        if character == "_":
            left, right = (
                left and (not right or _is_punctuation(before)),
                right and (not left or _is_punctuation(after)),
            )
        if character != "~" or length == 2:
            self._runs.append(_Run(piece, character, length, length, left, right))
        return piece

    def _tag(self, match: re.Match[str]) -> _Piece | None:
        name, given = match["name"], syntax.read_attributes(match["attrs"])
        if name == "br":
            return _Piece("\n")
        if name == "span":
            return self._span(match, given)
        is_v2_mention = self._v2 and name in ("mention", "date")
        if not match["end"] and (is_v2_mention or name in (*mentions.V1_TAGS, "unknown_mention")):
            return self._mention(match, given)
        if not self._v2:
            return None
        if name in _HTML_STYLES:
            self._dialect.warn("html_tag_autofix", f"<{name}> was converted.")
        if style := _STYLE_TAGS.get(name) or _HTML_STYLES.get(name):
            return self._paired(match, [(style, "")])
        if name == "code" and not match["end"] and (code := self._until("</code>")) is not None:
            return _Piece(code, code=True)
        if name in ("page", "database", "image"):
            raise syntax.blocked(f"<{name}> must be a block of its own.")
        if name in ("script", "style") and not match["end"]:
            self._until(f"</{name}>")
        if name in ("script", "style") or _HTML.fullmatch(name):
            return self._removed(name)
        self._dialect.warn("unsupported_tag", f"<{name}> was kept as text.")
        return None

    def _removed(self, name: str) -> _Piece:
        self._dialect.warn("html_tag_autofix", f"<{name}> was removed.")
        return _Piece()

    def _mention(self, match: re.Match[str], given: dict[str, str]) -> _Piece:
        name, start = match["name"], match.start()
        label = "" if match["void"] else self._until(f"</{name}>") or ""
        if name in mentions.V1_TAGS:
            self._dialect.deprecated(name)
            label = re.sub(r"\\(.)", r"\1", label)
        item = mentions.read(self._dialect.space, name, given, label)
        return _Piece(item=item) if item else _Piece(self._text[start : self._at])

    def _span(self, match: re.Match[str], given: dict[str, str]) -> _Piece | None:
        marks: list[Mark] = []
        if given.get("color") in syntax.COLORS:
            marks.append(("color", syntax.api_color(given["color"])))
        if given.get("underline") == "true":
            self._dialect.deprecated("span")
            marks.append(("underline", ""))
        if self._v2 and given.get("discussion-urls"):
            marks.append(("discussion_urls", given["discussion-urls"]))
        # In v1 a span inside another is text, and its closing tag ends the outer one.
        if not self._v2 and not match["end"] and (not marks or self._open_tags.get("span")):
            return None
        return self._paired(match, marks)

    def _paired(self, match: re.Match[str], marks: list[Mark]) -> _Piece | None:
        waiting = self._open_tags.setdefault(match["name"], [])
        if not match["end"]:
            waiting.append((_Piece(match[0]), marks))
            return waiting[-1][0]
        if not waiting:
            return None
        opening, marks = waiting.pop()
        opening.text, opening.opens = "", marks
        return _Piece(closes=marks)


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


def _flanks(inner: str, outer: str) -> bool:
    if inner.isspace():
        return False
    return not _is_punctuation(inner) or outer.isspace() or _is_punctuation(outer)


def _pair(runs: list[_Run]) -> None:
    """Turn runs of `*`, `_` and `~` into marks. `floors` stops a search from being repeated."""
    openers: list[_Run] = []
    floors: dict[tuple[str, bool, int], int] = {}
    for run in runs:
        key = run.character, run.can_open, run.length % 3
        while run.can_close and run.left:
            below = range(len(openers) - 1, floors.get(key, 0) - 1, -1)
            index = next((i for i in below if _can_pair(openers[i], run)), None)
            if index is None:
                floors[key] = len(openers)
                break
            opener = openers[index]
            size = min(opener.left, run.left, 2)
            style = "strikethrough" if run.character == "~" else ("italic", "bold")[size - 1]
            opener.piece.opens.append((style, ""))
            run.piece.closes.append((style, ""))
            opener.left -= size
            run.left -= size
            del openers[index + bool(opener.left) :]
            floors = {each: min(floor, len(openers)) for each, floor in floors.items()}
        if run.can_open and run.left:
            openers.append(run)
    for run in runs:
        run.piece.text = run.character * run.left


def _can_pair(opener: _Run, closer: _Run) -> bool:
    two_way = opener.can_close or closer.can_open
    clash = two_way and (opener.length + closer.length) % 3 == 0 and closer.length % 3 != 0
    return opener.character == closer.character and not clash


def _styled(pieces: list[_Piece]) -> Text:
    depth: Counter[str] = Counter()
    values: dict[str, list[str]] = {"color": [], "link": [], "discussion_urls": []}
    style, items = rich.UNSTYLED, []

    def current() -> Json:
        named = {name: held[-1] for name, held in values.items() if held and name != "link"}
        return rich.UNSTYLED | {name: depth[name] > 0 for name in rich.STYLES} | named

    for piece in pieces:
        for name, value in piece.closes:
            depth[name] -= 1
            if value:
                values[name].pop()
        style = current() if piece.closes else style
        if piece.item:
            items.append(piece.item | {"annotations": style})
        elif piece.text:
            own = style | {"code": True} if piece.code else style
            items.append(rich.text_item(piece.text, own, next(reversed(values["link"]), None)))
        for name, value in piece.opens:
            depth[name] += 1
            if value:
                values[name].append(value)
        style = current() if piece.opens else style
    return rich.merged(items)
