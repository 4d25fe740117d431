"""Rich text from CommonMark's inline syntax, with Notion's mentions, colours and equations."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from lore_notion.document.read_inline import NOTION_TOKENS, V1_MATH, Builder, is_mention
from lore_notion.document.tree import Block, Blocks, Mark, Text, Type, tidy, walk
from lore_notion.document.write_inline import address

_NOTION = re.compile(f"{NOTION_TOKENS}|{V1_MATH}")
_FOOTNOTE = re.compile(r"\[\^[^\s\]]{1,100}\]")
_NAME = re.compile(r"\w{1,200}")
_UNDERSCORED = re.compile(r"\b_\w*|\w*_\b")
# Python's special names are far more common in what agents write than bold spelt this way.
_DUNDER = re.compile(r"__[a-z_]+__(?=\(|\.\w)|__(?:init|main|name|all|file|future|pycache)__")
_MARKS = {"strong": Mark.BOLD, "em": Mark.ITALIC, "s": Mark.STRIKE}
_WRAPPED = 50  # characters, below which a line was ended on purpose
_MID_SENTENCE = re.compile(rf"(?<=[^\n]{{{_WRAPPED}}})(?<![.:!?])\n[ \t]*[a-z(`\[]")


class Context:
    """What the text that is being replaced holds, and what reading the new one has met."""

    def __init__(self, held: Blocks) -> None:
        every = list(walk(held))
        self.languages = {block.attrs["language"] for block in every if block.type is Type.CODE}
        prose = (
            s.text
            for b in every
            if b.type is not Type.CODE
            for s in b.text
            if Mark.CODE not in s.marks
        )
        self.literal = {
            name for text in prose if "_" in text for name in _UNDERSCORED.findall(text)
        }
        marked = {span.text for block in every for span in block.text if span.marks}
        self.literal -= {name for name in self.literal if name.strip("_") in marked}
        self.used_labels: set[str | None] = set()
        self.env: dict[str, Any] = {"context": self}


def add_inline_rules(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "notion", _notion_token)
    parser.normalizeLink = parser.normalizeLinkText = lambda url: url  # type: ignore[method-assign,assignment]


def text_of(parser: MarkdownIt, source: str, context: Context) -> Text:
    tokens = parser.parseInline(source, context.env)[0].children or []
    return _text(Builder(source), tokens, context)


def lines_of(inline: SyntaxTreeNode, context: Context, *, unwrap: bool) -> list[Block]:
    """A paragraph as blocks: one for each line or, if it was wrapped to a width, one in all."""
    source, tokens = inline.content, (inline.token and inline.token.children) or []
    wrapped = unwrap and bool(_MID_SENTENCE.search(source))
    lines: list[list[Token]] = [[]]
    for token in tokens:
        if token.type == "softbreak" and not token.level and not wrapped:
            lines.append([])
        else:
            lines[-1].append(token)
    builder, blocks = Builder(source), []
    for line in lines:
        if [token.type for token in line] == ["image"] and (src := str(line[0].attrs["src"])):
            blocks.append(Block(Type.IMAGE, _caption(line[0], context), {"src": address(src)}))
        else:
            blocks.append(Block(Type.PARAGRAPH, _text(builder, line, context)))
    return blocks


def _caption(image: Token, context: Context) -> Text:
    context.used_labels.add(image.meta.get("label"))
    return _text(Builder(image.content), image.children or [], context)


def _text(builder: Builder, tokens: Sequence[Token], context: Context) -> Text:
    builder.spans = []
    depth = dict.fromkeys(_MARKS, 0)
    bracketed = False
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.type in ("softbreak", "hardbreak"):
            builder.add(" " if token.type == "softbreak" else "\n")
        elif token.type == "code_inline":
            builder.add(token.content, Mark.CODE)
        elif token.type == "notion":
            builder.add_token(token.meta["match"])
        elif token.tag in _MARKS:
            depth[token.tag] += token.nesting
            mark = {_MARKS[token.tag]}
            builder.marks = builder.marks | mark if depth[token.tag] else builder.marks - mark
        elif token.type == "link_open":
            context.used_labels.add(token.meta.get("label"))
            url = str(token.attrs["href"])
            # `<host:port>` has the form of an autolink, and is a placeholder.
            bracketed = token.markup == "autolink" and not re.match(r"\w+://|mailto:", url)
            builder.link = "" if bracketed else address(url)
            if bracketed or (following and following.type == "link_close"):
                builder.add("<" if bracketed else url)
        elif token.type == "link_close":
            builder.link = ""
            builder.add(">" if bracketed else "")
        elif token.type == "image":
            _add_image(builder, token, context)
        else:
            builder.add(token.content)
    return tidy(builder.spans)


def _add_image(builder: Builder, image: Token, context: Context) -> None:
    """Notion has no image inside a line, so it becomes a link to the image."""
    src, outer = str(image.attrs["src"]), builder.link
    caption = "".join(span.text for span in _caption(image, context))
    if outer:
        builder.add(caption or outer)
        builder.link = ""
        builder.add(" ")
    builder.link = address(src)
    builder.add("(image)" if outer else caption or src)
    builder.link = outer


def _notion_token(state: StateInline, silent: bool) -> bool:
    source, at = state.src, state.pos
    if source[at] == "_":
        return _literal_name(state, silent)
    if source[at] not in "<[$":
        return False
    match = _NOTION.match(source, at, state.posMax)
    if match and (not match["name"] or is_mention(match)):
        if not silent:
            state.push("notion", "", 0).meta["match"] = match
    elif match := _FOOTNOTE.match(source, at, state.posMax):
        state.pending += "" if silent else match[0]
    else:
        return False
    state.pos = match.end()
    return True


def _literal_name(state: StateInline, silent: bool) -> bool:
    """Notion returns `_` unescaped, so `__x__` in a body may be just that."""
    at = start = state.pos
    while start > max(0, at - 200) and _NAME.match(state.src[start - 1]):
        start -= 1
    name = _NAME.match(state.src, start, state.posMax)
    context: Context = state.env["context"]
    if (
        not name
        or name.end() <= at
        or not (name[0] in context.literal or _DUNDER.match(state.src, start))
    ):
        return False
    state.pending += "" if silent else state.src[at : name.end()]
    state.pos = name.end()
    return True
