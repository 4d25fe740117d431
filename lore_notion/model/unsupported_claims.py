"""Finds what a rewrite says that its source does not: numbers, names and identifiers.

It errs toward suspicion. A dropped rewrite costs nothing, and an invented fact is read as true.
"""

import re
from collections.abc import Collection

from lore_notion.model.words import STOP_WORDS, query_terms

_TOKEN = re.compile(r"[A-Za-zÀ-ɏͰ-ӿ\d_]+(?:(?:[./:@#-]+|,(?=\d{3}\b))[A-Za-zÀ-ɏͰ-ӿ\d_]+)*")
_OPENING = re.compile(r"(?:^[\W\d]{0,12}|[.!?:]\s+)([A-Z][a-z]+)\b", re.MULTILINE)
_STEM = 4
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_IDENTIFIER = re.compile(r"\d|[_/\\@#]|\w[.:]\w|[a-z][A-Z]|^[A-Z]{2,}$|^--?\w|^[0-9a-f]{7,}$")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|cannot|without|avoid|stop|disabled?|off|forbidden)\b|n['’]t\b",
    re.IGNORECASE,
)
_NUMBER_WORDS = """
zero two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty
sixty seventy eighty ninety hundred thousand million billion half twice double dozen
hourly daily weekly monthly yearly
"""
# Words that start a sentence without naming anything, as do adverbs and forms of a known word.
_OPENERS = """
add after again all allow also although always another apply ask avoid back because before between
both call change check choose consider covers create current do due during each earlier either else
ensure even every expect find first fix follow get give here history however include instead just
keep last later leave let look make many more most must need never new next no not note notes now
old once one only other otherwise over pass prefer put rather read remember remove run same see send
set since some start state still stop such take therefore though thus today try turn under unless
until update use wait watch whenever while within without work write yet
"""
_NUMBERS = frozenset(_NUMBER_WORDS.split())
_PLAIN = STOP_WORDS | frozenset(_OPENERS.split())


def is_identifier(word: str) -> bool:
    """A hash, version, address, path, flag or code name: typed exactly, or not at all."""
    return bool(_IDENTIFIER.search(word.strip(",;.()[]\"'`")))


def unsupported_claims(
    rewrite: str, source: str, names: Collection[str] = (), *, openers_are_names: bool = True
) -> list[str]:
    """`names` are lower-case words that count as names however they are written."""
    tokens = [*map(_key, _tokens(source))]
    known = {*tokens, *(part for token in tokens for part in re.split(r"[-/]", token))}
    known |= {f"{token}s" for token in known if token.isalpha()}
    stems = {token[:_STEM] for token in known if token.isalpha() and len(token) >= _STEM}
    opening = {word.casefold() for word in _OPENING.findall(rewrite)}
    if openers_are_names:
        opening = {w for w in opening if w[:_STEM] in stems or w.endswith(("ly", "ing"))}
    found = (
        part
        for token in _tokens(rewrite)
        if _key(token) not in known
        for part in ([token] if is_identifier(token) else token.split("-"))
        if _is_specific(part, names, opening) and not {_key(part), f"{_key(part)}s"} & known
    )
    return list(dict.fromkeys(found))


def may_disagree(one: str, other: str) -> bool:
    """Whether two texts differ in a number, a name or a negation, or swap one word for another.

    The first line of each is its title.
    """
    negations = [len(_NEGATION.findall(text)) > 0 for text in (one, other)]
    swaps = _swaps(one, other) or _swaps(one.partition("\n")[0], other.partition("\n")[0])
    return (
        swaps
        or negations[0] != negations[1]
        or bool(unsupported_claims(one, other) or unsupported_claims(other, one))
    )


def _swaps(one: str, other: str) -> bool:
    """A paraphrase changes many words, or adds some. `staging` for `production` changes one."""
    ours, theirs = (
        {t[:_STEM] for t in query_terms(text) if t not in _PLAIN} for text in (one, other)
    )
    fewest = min(len(ours - theirs), len(theirs - ours))
    return 0 < fewest <= min(2, len(ours & theirs))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_LIST_NUMBER.sub("", text).replace("\\_", "_"))


def _key(token: str) -> str:
    return token.replace(",", "").strip("_").casefold()


def _is_specific(token: str, names: Collection[str], opening: Collection[str]) -> bool:
    word = _key(token)
    named = (token[:1].isupper() and word not in _PLAIN and word not in opening) or word in names
    return bool(word) and (named or word in _NUMBERS or is_identifier(token))
