"""The three questions that can be asked of two texts, each with its one function.

`is_changed`: did somebody change it? `is_rendering`: is this what Notion made of ours?
`says_the_same`: do two memories say the same? That never decides that an edit is no edit.
"""

import re
import unicodedata
from collections.abc import Hashable, Iterable

from lore_notion.document.read import parse
from lore_notion.document.tags import DATE
from lore_notion.document.text import link_target, plain_text, words
from lore_notion.document.tree import (
    CITATION,
    EMPHASIS,
    MATH,
    Block,
    Blocks,
    Mark,
    Span,
    Text,
    Type,
    tidy,
    walk,
)

# A mark that ends a clause. One inside a token (`1.5`, `!=`) or on its own (`rm -r .`) counts.
_SENTENCE_MARK = re.compile(r"(?<=[^\s.,;:!?/])[.,;:!?…]+(?=[\"'”’)\]]*(?:\s|$))|[。、，；：！？]")
_FLAG = re.compile(r"(?<!\S)--?[A-Za-z]\w*")
_BOOKMARK = re.compile(r'<bookmark |<unknown [^<>]*alt="bookmark"')
# Notion adds these to what it is sent, or returns them in only one version.
_ADDED_ATTRS = frozenset({"discussion-urls", "notice", "colgroup", "fit-page-width", "wiki"})


def is_changed(before: str, after: str) -> bool:
    """Exact, for two stored bodies. Only the expiring signature of a file's link is ignored."""
    return before != after and parse(before) != parse(after)


def is_rendering(sent: Blocks, held: Blocks) -> bool:
    """Whether Notion's known rewrites, such as linking `deploy.sh`, turn `sent` into `held`."""
    if sent == held:
        return True
    if len(sent) != len(held) or any(
        rendered(ours) != rendered(theirs) for ours, theirs in zip(sent, held, strict=True)
    ):
        return False
    # Notion adds such links and never takes one away, so one that only we have is an edit.
    pairs = zip(walk(sent), walk(held), strict=True)
    return all(_link_count(ours) <= _link_count(theirs) for ours, theirs in pairs)


def keeps_words(sent: Iterable[Block], held: Iterable[Block]) -> bool:
    """For a rewrite that is not a known one: whether every word is still there, in order."""
    remaining = iter(words(held))
    return all(word in remaining for word in words(sent))


def says_the_same(one: str, other: str) -> bool:
    """For stored bodies and for plain text. Case and punctuation count only in code and flags."""
    return meaning(one) == meaning(other)


def meaning(text: str) -> Hashable:
    """What `says_the_same` compares, for grouping many texts at once."""
    blocks = parse(text)
    whole_text = plain_text(blocks, addresses=True)
    exact: list[Hashable] = []
    for block in walk(blocks):
        if block.type is Type.CODE:
            exact.append(block.plain.strip("\n"))
        elif block.type is Type.TODO:
            exact.append(f"ticked {block.attrs.get('checked') == 'true'}")
        elif block.is_fixed or block.type is Type.EQUATION:
            exact.append(rendered(block))
        for span in block.text:
            if span.tag or Mark.CODE in span.marks:
                exact.append("".join(repr(_rendered_span(span)[::5]).split()))
            elif Mark.STRIKE in span.marks:
                exact.append(f"struck {plain_words(span.text)}")
    return plain_words(whole_text), *exact, *_FLAG.findall(whole_text)


def plain_words(text: str) -> str:
    """Plain `text` without its case, spacing and sentence punctuation."""
    return " ".join(_SENTENCE_MARK.sub("", unicodedata.normalize("NFC", text)).lower().split())


def rendered(block: Block) -> Hashable:
    """What is left of a block when all that Notion may rewrite is taken out."""
    if block.rendered is None:  # a set, since a tuple works its hash out anew each time
        block.rendered = frozenset([(rendered_head(block), *map(rendered, block.children))])
    return block.rendered


def rendered_head(block: Block) -> Hashable:
    kind, text, attrs = block.head
    if kind is Type.OPAQUE and _BOOKMARK.match(block.attrs["source"]):
        return kind  # v1 does not say what it links to
    if kind in (Type.CODE, Type.EQUATION):
        return block.head
    if attrs:
        attrs = frozenset(_rendered_attrs(attrs))
    return kind, _rendered_text(text), attrs


def _rendered_text(text: Text) -> Text:
    if len(text) > 1 or any(span.link or span.style or span.tag for span in text):
        text = tidy(map(_rendered_span, text))
    if text and not text[-1].tag and text[-1].text.endswith((" ", "\t")):
        text = tidy((*text[:-1], text[-1]._replace(text=text[-1].text.rstrip(" \t"))))
    return text


def _seen_marks(span: Span) -> frozenset[Mark]:
    """v1 may return the space between two emphasised words without its emphasis.

    `tidy` keeps on it only what both of its neighbours have.
    """
    between = not span.tag and span.text.isspace() and Mark.CODE not in span.marks
    return span.marks | EMPHASIS if between else span.marks


def _rendered_span(span: Span) -> Span:
    is_label = span.tag not in ("", MATH, CITATION, DATE)  # Notion fills in a mention's name
    return Span(
        "" if is_label else span.text,
        _seen_marks(span),
        span.link and link_target(span.text, span.link),
        span.style and _rendered_attrs(span.style),
        span.tag,
        span.attrs and _rendered_attrs(span.attrs),
    )


def _rendered_attrs(attrs: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    kept = ((name, value) for name, value in sorted(attrs) if name not in _ADDED_ATTRS)
    return tuple((k, link_target("", v) if k in ("url", "src") else v) for k, v in kept)


def _link_count(block: Block) -> int:
    """In characters, as a link may be in several spans."""
    return sum(len(span.text) for span in block.text if span.link)
