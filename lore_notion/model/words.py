"""Turns text into what the keyword index matches: the same way for rows and for queries."""

import re

from lore_notion.document.text import searchable_text
from lore_notion.model.bodies import current_text
from lore_notion.model.fields import Field
from lore_notion.model.registry import EXTRA
from lore_notion.model.row import SWEEPS_AGENT, Row
from lore_notion.model.values import Value

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
_CJK_RUN = re.compile(f"[{_CJK}]+")
_CASE_CHANGE = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|[A-Z][a-z])")
_MIXED_CASE = re.compile(rf"\b\w*{_CASE_CHANGE.pattern}\w*")
_CASE_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")
_WORD = re.compile(r"[^\W_]+")
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
# Symbols that are part of a name, as in C++, F#, A* and .NET. The tokenizer would drop them.
_SUFFIXED = re.compile(r"\b([A-Za-z]\w*)(\+\+|#|(?<=\b[A-Z])[+*])(?![\w+#*])")
_DOTTED = re.compile(r"\.(?<![\w./)\]].)([A-Za-z]\w+)")
_SYMBOL_WORDS = {"+": "plus", "#": "sharp", "*": "star"}
TOKENIZER = "tokenize = 'porter unicode61 remove_diacritics 2'"
MAX_TERMS = 64
_TERM_FIELDS = (Field.KEYWORDS, Field.SYNOPSIS, Field.ENTITY)
_PROSE_FIELDS = (Field.ALTERNATIVES, Field.CONSEQUENCES)

_STOP_WORDS = """
a about an and any are as at be been but by can could did do does for from had has have he her him
his how i if in into is it its me my of on or our she should so than that the their them then there
these they this those to us was we were what when where which who whom whose why will with would
you your s t
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def indexed_texts(row: Row) -> tuple[str, str, str] | None:
    """A memory's title, its terms and its prose. None for a row that no search may find."""
    if not row.live or not row.record.has_body or row.purged:
        return None
    if row.local.get(Field.AGENT) == SWEEPS_AGENT and Field.SESSION in row.local:
        return row.title, "", ""  # a record for other machines, which quotes other rows
    terms = [str(row.local[name]) for name in _TERM_FIELDS if name in row.local]
    prose = [str(row.local[name]) for name in _PROSE_FIELDS if name in row.local]
    added = (cell_text(row.local[name]) for name in sorted(row.local) if name.startswith(EXTRA))
    # A bare tick or a timestamp says nothing without the name of its column.
    prose += [text for text in added if text not in ("", "yes") and not _MOMENT.fullmatch(text)]
    body = "\n".join([searchable_text(current_text(row.body)), *prose])
    return row.title, " ".join([*terms, *row.members(Field.TAGS)]), body


def fact_text(row: Row) -> str:
    """What a fact is found by. Empty for any other row, and for one that says nothing by itself."""
    if row.record.name != "fact" or not row.live or row.purged or Field.VALID_UNTIL in row.local:
        return ""
    if (predicate := row.text(Field.PREDICATE)) in ("mentions", "supersedes_decision"):
        return ""
    return " ".join(map(cell_text, (row.title, predicate, row.text(Field.OBJECT))))


def cell_text(value: Value) -> str:
    """Any cell's plain value as a person would read it. An id reads as nothing."""
    if isinstance(value, list):
        return ", ".join(filter(None, map(cell_text, value)))
    if isinstance(value, bool):
        return "yes" if value else ""
    text = str(value) if isinstance(value, str | int | float) else ""
    return "" if _ID.fullmatch(text) else text


def searchable(text: str) -> str:
    """`text`, with `AuthService` also as two words, and unspaced scripts as pairs of letters."""
    mixed = _MIXED_CASE.findall(text) if _CASE_CHANGE.search(text) else ()
    parts = [" ".join(_CASE_PART.findall(name)) for name in mixed]
    if "." in text:
        parts += [f"dot{name}" for name in _DOTTED.findall(text)]
    if "+" in text or "#" in text or "*" in text:
        text = _SUFFIXED.sub(_spelt_out, text)
    if not text.isascii():
        text = _CJK_RUN.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", text)
    return "\n".join([text, *parts])


def _spelt_out(name: re.Match[str]) -> str:
    """C++ is not C, but Notepad++ is still found as Notepad."""
    word = name[1] + "".join(map(_SYMBOL_WORDS.__getitem__, name[2]))
    return word if len(name[1]) <= 2 else f"{name[1]} {word}"


def _pairs(run: str) -> list[str]:
    # The last letter also stands alone, so that every letter starts a term.
    return [run[i : i + 2] for i in range(len(run))]


def query_terms(query: str) -> list[str]:
    """The words to look for. Stop words count only when there is nothing else."""
    words = list(dict.fromkeys(_WORD.findall(searchable(query[:4_000]).lower())))
    return ([word for word in words if word not in STOP_WORDS] or words)[:MAX_TERMS]


def is_lone_letter(term: str) -> bool:
    """One letter of an unspaced script, which matches any pair that starts with it."""
    return len(term) == 1 and bool(_CJK_RUN.match(term))
