"""Reads the rich text of one line, as Notion returns it.

Notion escapes what is literal and does not keep to CommonMark's rules for emphasis, so a mark
simply opens or closes. In v2 only tags are marks, and a `*` is a star.
"""

import re
from collections.abc import Iterator

from lore_notion.document.tags import ATTRS, NAME, read_attrs, v1_mention
from lore_notion.document.tree import CITATION, MATH, Mark, Pairs, Span, Text, Version, plain, tidy

ADDRESS = r"(?:[^\s()]|\([^\s()]*\))++"
MARK_TAGS = {"b": Mark.BOLD, "i": Mark.ITALIC, "s": Mark.STRIKE, "u": Mark.UNDERLINE}
_CODE = r"(?:(?!</?code>).){0,200}+"

# What is the same in both versions, and in the Markdown that agents write.
NOTION_TOKENS = (
    r"(?P<br><br ?/?>)"
    r"|\[\^(?P<citation>[a-z]+://[^\s\]]{1,2000})\]"
    # Code is literal, so it may hold a pair of these tags itself.
    rf"|<code>(?P<code_tag>(?:<code>{_CODE}</code>(?={_CODE}</code>)|(?!</code>).){{0,2000}}+)</code>"
    rf"|<(?P<open>[bisu]|span)(?P<style>{ATTRS})>"
    r"|</(?P<close>[bisu]|span)>"
    rf"|<(?P<name>{NAME})(?P<attrs>(?= [A-Za-z-]+=\"){ATTRS})"
    r"(?: ?/>|>(?P<label>.{0,2000}?)</(?P=name)>)"
)
V1_MATH = r"\$`(?P<math>[^`]{1,2000})`\$"
_SHARED = (
    rf"\\(?P<escaped>[!-/:-@\[-`{{-~])|{NOTION_TOKENS}|(?P<bracket>\[)|\]\((?P<url>{ADDRESS})\)"
)
_TOKENS = {
    Version.V1: re.compile(
        rf"{_SHARED}|{V1_MATH}|(?P<ticks>`++)(?:(?P<code>.+?)(?<!`)(?P=ticks)(?!`))?"
        r"|(?P<stars>\*+)|(?P<tildes>~~)"
    ),
    Version.V2: re.compile(rf"{_SHARED}|\$(?P<math>[^\s$][^$]{{0,2000}})(?<![\s\\])\$(?!\w)"),
}
_SPECIAL = re.compile(r"[\\<\[`*~$]")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_OF_STARS: tuple[set[Mark], ...] = (set(), {Mark.ITALIC}, {Mark.BOLD}, {Mark.BOLD, Mark.ITALIC})


def read_inline(source: str, version: Version = Version.V1) -> Text:
    if not _SPECIAL.search(source):
        return plain(source)
    tokens = list(_TOKENS[version].finditer(source))
    stars = _star_marks(source, [token for token in tokens if token.lastgroup == "stars"])
    tildes = [token.start() for token in tokens if token.lastgroup == "tildes"]
    links = dict(_links(tokens))
    builder, position = Builder(source, version), 0
    for token in tokens:
        builder.add(source[position : token.start()])
        kind, position = token.lastgroup, token.end()
        if kind == "escaped":
            builder.add(token[kind])
        elif kind == "code":
            builder.add(unpadded(token[kind]), Mark.CODE)
        elif kind == "stars" and token.start() in stars:
            builder.marks = builder.marks - {Mark.BOLD, Mark.ITALIC} | stars[token.start()]
        elif kind == "tildes" and (len(tildes) % 2 == 0 or token.start() != tildes[-1]):
            builder.marks ^= {Mark.STRIKE}
        elif token.start() in links:
            builder.link = links[token.start()]
        elif kind in ("ticks", "stars", "tildes", "bracket", "url"):
            builder.add(token[0])
        else:
            builder.add_token(token)
    builder.add(source[position:])
    return tidy(builder.spans)


class Builder:
    """Gathers spans, each with the formatting that is open when it is added."""

    def __init__(self, source: str, version: Version = Version.V1) -> None:
        self.spans: list[Span] = []
        self.marks: frozenset[Mark] = frozenset()
        self.link = ""
        self._version = version
        self._styles: list[tuple[Pairs, bool]] = []  # of each open `<span>`, and its underline
        self._last_closing = {name: source.rfind(f"</{name}>") for name in (*MARK_TAGS, "span")}

    def add(self, text: str, *marks: Mark, tag: str = "", attrs: Pairs = ()) -> None:
        style, underlined = self._styles[-1] if self._styles else ((), False)
        every = self.marks.union(marks, [Mark.UNDERLINE] if underlined else [])
        self.spans.append(Span(text, every, self.link, style, tag, attrs))

    def add_token(self, token: re.Match[str]) -> None:
        """One of `NOTION_TOKENS`, or an equation. A tag that is not Notion's is text."""
        if token["br"]:
            self.add("\n")
        elif token["math"]:
            self.add(token["math"], tag=MATH)
        elif token["citation"]:
            self.add(token["citation"], tag=CITATION)
        elif token["code_tag"] is not None:
            self.add(token["code_tag"], Mark.CODE)
        elif not (self._open(token) or self._close(token["close"]) or self._mention(token)):
            self.add(token[0])

    def _open(self, token: re.Match[str]) -> bool:
        name = token["open"]
        if not name or self._last_closing[name] < token.start():
            return False
        attrs = read_attrs(token["style"])
        if name in MARK_TAGS and not attrs:
            self.marks |= {MARK_TAGS[name]}
        elif name == "span" and attrs.keys() <= {"color", "underline", "discussion-urls"}:
            outer, underlined = self._styles[-1] if self._styles else ((), False)
            underlined |= attrs.pop("underline", "") == "true"
            self._styles.append((tuple(sorted((dict(outer) | attrs).items())), underlined))
        else:
            return False
        return True

    def _close(self, name: str | None) -> bool:
        if name == "span" and self._styles:
            self._styles.pop()
        elif name in MARK_TAGS and MARK_TAGS[name] in self.marks:
            self.marks -= {MARK_TAGS[name]}
        else:
            return False
        return True

    def _mention(self, token: re.Match[str]) -> bool:
        if not is_mention(token):
            return False
        label = token["label"] or ""
        if self._version is Version.V1:
            label = _ESCAPE.sub(r"\1", label)
        tag, attrs = v1_mention(token["name"], read_attrs(token["attrs"]))
        self.add(label, tag=tag, attrs=attrs)
        return True


def is_mention(token: re.Match[str]) -> bool:
    """Kinds that are new to us are known by the address that they carry."""
    name = token["name"] or ""
    dated = name == "date" and ' start="' in token["attrs"]
    return dated or "mention" in name or (name not in ("", "page") and ' url="' in token["attrs"])


def unpadded(code: str) -> str:
    """A space at each end only parts the code from its backticks."""
    return code[1:-1] if code[0] == code[-1] == " " and code.strip(" ") else code


def _links(tokens: list[re.Match[str]]) -> Iterator[tuple[int, str]]:
    """The offsets at which a link starts or ends, each with the link that holds from there."""
    opening = None
    for token in tokens:
        if token.lastgroup == "bracket":
            opening = token
        elif token.lastgroup == "url" and opening:
            if opening.end() < token.start():
                yield from ((opening.start(), token["url"]), (token.start(), ""))
            opening = None


def _star_marks(source: str, runs: list[re.Match[str]]) -> dict[int, frozenset[Mark]]:
    """By offset, the marks that are open after each run of stars. One left out is literal."""
    found: dict[int, frozenset[Mark]] = {}
    unclosed: list[int] = []
    state = 0  # as an index of `_OF_STARS`, which is also how many stars would close it
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        size = len(run[0])
        if not state and (size > 3 or not source[run.end() : run.end() + 2].strip()):
            continue
        if not state and source[run.end()].isspace() and source[run.start() - 1].isspace():
            continue
        reopens_italic = (state, size) == (1, 2) and following and len(following[0]) == 1
        state = min(size - state, 3) if size > 3 or reopens_italic else state ^ size
        found[run.start()] = frozenset(_OF_STARS[state])
        unclosed = [*unclosed, run.start()] if state and len(unclosed) < 100 else []
    for start in unclosed:
        del found[start]
    return found
