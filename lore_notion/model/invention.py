"""Finds what a rewrite says that its source does not: numbers, names and identifiers.

It errs toward suspicion. A dropped rewrite costs nothing, and an invented fact is read as true.
"""

import re
from collections.abc import Collection

from lore_notion.model.words import STOP_WORDS

_TOKEN = re.compile(r"[A-Za-zÀ-ɏͰ-ӿ\d_]+(?:(?:[./:@#-]+|,(?=\d{3}\b))[A-Za-zÀ-ɏͰ-ӿ\d_]+)*")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_IDENTIFIER = re.compile(r"\d|[_/\\@#]|\w[.:]\w|[a-z][A-Z]|^[A-Z]{2,}$|^--?\w|^[0-9a-f]{7,}$")
_DENIAL = re.compile(
    r"\b(?:no|not|never|none|cannot|without|avoid|stop|disabled?|off|forbidden)\b|n['’]t\b",
    re.IGNORECASE,
)
_NUMBER_WORDS = """
zero two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty
sixty seventy eighty ninety hundred thousand million billion half twice double dozen
hourly daily weekly monthly yearly
"""
# Words that start a sentence without naming anything.
_OPENERS = """
after all also always avoid because before both check current currently during each earlier every
first history however initially keep later most must never no not notes now once one only originally
previously see set since some state still today until use using while without
"""
_NUMBERS = frozenset(_NUMBER_WORDS.split())
_PLAIN = STOP_WORDS | frozenset(_OPENERS.split())


def is_identifier(word: str) -> bool:
    """A hash, version, address, path, flag or code name: typed exactly, or not at all."""
    return bool(_IDENTIFIER.search(word.strip(",;.()[]\"'`")))


def invented(rewrite: str, source: str, names: Collection[str] = ()) -> list[str]:
    """`names` are lower-case words that count as names however they are written."""
    tokens = [*map(_key, _tokens(source))]
    known = {*tokens, *(part for token in tokens for part in re.split(r"[-/]", token))}
    known |= {f"{token}s" for token in known if token.isalpha()}
    found = (
        part
        for token in _tokens(rewrite)
        if _key(token) not in known
        for part in ([token] if is_identifier(token) else token.split("-"))
        if _is_particular(part, names) and not {_key(part), f"{_key(part)}s"} & known
    )
    return list(dict.fromkeys(found))


def may_disagree(one: str, other: str) -> bool:
    """Whether two texts differ in a number, a name, an identifier or a denial."""
    denials = [len(_DENIAL.findall(text)) > 0 for text in (one, other)]
    return denials[0] != denials[1] or bool(invented(one, other) or invented(other, one))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_LIST_NUMBER.sub("", text).replace("\\_", "_"))


def _key(token: str) -> str:
    return token.replace(",", "").strip("_").casefold()


def _is_particular(token: str, names: Collection[str]) -> bool:
    word = _key(token)
    named = (token[:1].isupper() and word not in _PLAIN) or word in names
    return bool(word) and (named or word in _NUMBERS or is_identifier(token))
