"""Finds durable statements with no model. It would rather miss one than save junk."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lore_notion.document.compare import plain_words
from lore_notion.document.read import parse
from lore_notion.document.tree import LIST_ITEMS, Blocks, Type
from lore_notion.model.secrets import REDACTED
from lore_notion.model.text import one_line
from lore_notion.model.transcript import ASSISTANT, TOOL, USER, Turn
from lore_notion.model.words import query_terms

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)\s+")
_MARKUP = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+|\*\*")
_LEAD_IN = re.compile(
    r"^(?:(?:ok(?:ay)?|so|also|and|but|please|fyi|btw|by the way)\b[\s,:]+"
    r"|(?:note|important|key learning|found it|good|great|thanks|no|yes|right)[,:!]\s+"
    r"|(?:remember|keep in mind)(?: that|:) )+",
    re.IGNORECASE,
)
_TEMPORARY_OR_VAGUE = re.compile(
    r"\b(?:for now|right now|this time|today|tonight|above|"
    r"this (?:session|task|pr|branch|run|one)|"
    r"never ?mind|let me|i'll|i will|maybe|might|probably|perhaps|not sure|i think|i guess|typo|"
    r"unclear|unknown|my (?:mistake|bad|fault)|i (?:forgot|had|was|mis\w+|made|did(?: not|n't))|"
    r"(?:never|always) (?:seen|heard|said|knew|thought|wanted|happy|glad|forget))\b|"
    r"^(?:it|this|that|these|those|they|if)\b(?! turn)|"
    r"\b(?:do|use|change|touch) (?:it|that|this)\b",
    re.IGNORECASE,
)
# "Always run" is a rule. "Always fails" and "never got" are reports.
_IMPERATIVE = r"(?!(?:\w+[^\Wsu]s|\w{2,}[^\Web]ed|got|had|was|went|saw|been|did|made|ran|came)\b)\w"
_FEWEST_TERMS = 4
_LONGEST = 400
# A role, a category, whether only conversational capture wants it, and what such a sentence says.
_RULES = [
    (
        USER,
        "decision",
        False,
        r"\bwe(?:'ve| have)? (?:decided|agreed|chose|settled on)\b|^decision:",
    ),
    (
        USER,
        "decision",
        False,
        r"^(?:let's|we'll|we're going to|we) (?:use|go with|switch)\b.* because ",
    ),
    (
        USER,
        "preference",
        False,
        rf"^(?:(?:we|you) (?:should |must )?)?(?:always|never) {_IMPERATIVE}",
    ),
    (
        USER,
        "preference",
        False,
        r"\b(?:from now on|going forward|our (?:convention|policy|rule) is)\b",
    ),
    (USER, "gotcha", False, r"\b(?:root cause (?:is|was)|turn(?:s|ed) out)\b|^gotcha:"),
    (ASSISTANT, "gotcha", False, r"\b(?:root cause(?: is| was|:)|turn(?:s|ed) out)|^gotcha:"),
    (
        USER,
        "preference",
        True,
        r"^i (?:prefer|like|love|hate|dislike|always|never|usually|work|live)\b",
    ),
    (
        USER,
        "reference",
        True,
        r"^(?:remind me|my \w+(?: \w+)? is|i(?: am|'m) (?:a|an|the|allergic))\b",
    ),
]
_PATTERNS = [(by, name, own, re.compile(text, re.IGNORECASE)) for by, name, own, text in _RULES]
_TO_REMEMBER = re.compile(r"^(?:please )?(?:remember|keep in mind)(?: that|:) ", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    category: str


def sentences(text: str) -> Iterator[str]:
    """The sentences of its prose. Code, quotations, tables and headings are left out."""
    for line in _prose_lines(text, parse(text)):
        if not line.startswith(("#", "|", "<")):
            yield from filter(None, _SENTENCE_END.split(one_line(_MARKUP.sub("", line))))


def _prose_lines(text: str, blocks: Blocks) -> Iterator[str]:
    """As they were typed, since a learning is saved as Markdown."""
    for block in blocks:
        if block.place and (block.type is Type.PARAGRAPH or block.type in LIST_ITEMS):
            yield text[block.place.text_start : block.place.text_end]
            yield from _prose_lines(text, block.children)


def statements(turns: Iterable[Turn], *, conversational: bool = False) -> list[Statement]:
    found: dict[str, Statement] = {}
    for turn in (turn for turn in turns if turn.role != TOOL):
        for said in sentences(turn.text):
            text = _LEAD_IN.sub("", said[: _LONGEST + 50])
            if category := _category(turn.role, said, text, conversational):
                found.setdefault(plain_words(text), Statement(text[0].upper() + text[1:], category))
    return list(found.values())


def _category(role: str, said: str, text: str, conversational: bool) -> str | None:
    unfit = len(text) > _LONGEST or text.endswith(("?", ":")) or REDACTED in text
    if unfit or len(query_terms(text)) < _FEWEST_TERMS or _TEMPORARY_OR_VAGUE.search(text):
        return None
    categories = (
        category
        for by, category, is_personal, pattern in _PATTERNS
        if by == role and (conversational or not is_personal) and pattern.search(text)
    )
    return next(categories, "reference" if role == USER and _TO_REMEMBER.match(said) else None)
