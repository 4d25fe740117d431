"""Divides a memory into passages, each short enough for the model to read whole."""

import re

from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.words import indexed_texts, query_terms, searchable

_PASSAGE_CHARS = 900
MAX_PASSAGES = 300  # keywords still reach the rest of a longer body
_BREAKS = (
    re.compile(r"\n(?=#)"),
    re.compile(r"\n"),
    re.compile(r"[.!?]\s|[。！？]"),
    re.compile(" "),
)


def passages(row: Row) -> list[str]:
    """At least one, which is empty for a row with no text but its title."""
    texts = indexed_texts(row)
    prose = "\n".join(filter(None, [row.text(Field.SYNOPSIS), texts[2] if texts else ""]))
    # Without blank lines, which Notion drops: its rendering of a text then needs no new vector.
    prose = "\n".join(line for line in prose.split("\n") if line.strip())
    found: list[str] = []
    start = 0
    while len(prose) - start > _PASSAGE_CHARS and len(found) < MAX_PASSAGES - 1:
        end = _cut(prose, start)
        found.append(prose[start:end].strip())
        start = end
    return [*found, prose[start : start + _PASSAGE_CHARS].strip()]


def as_embedded(row: Row, passage: str) -> str:
    """A passage with its title, which says what it is about, unless it opens with that anyway."""
    title = row.title[:_PASSAGE_CHARS] if len(passage) < _PASSAGE_CHARS // 2 else row.title[:200]
    return passage if passage.startswith(title.rstrip(".… ")) else f"{title}\n{passage}".strip()


def best_by_words(found: list[str], query: str) -> int:
    """The position of the passage that has the most of the query's words."""
    stems = [term[:5] for term in query_terms(query)]
    texts = [searchable(passage).lower() for passage in found]
    return max(range(len(found)), key=lambda i: sum(stem in texts[i] for stem in stems))


def _cut(prose: str, start: int) -> int:
    """Where to end a passage: at the last of the strongest breaks in its second half."""
    for pattern in _BREAKS:
        ends = list(pattern.finditer(prose, start + _PASSAGE_CHARS // 2, start + _PASSAGE_CHARS))
        if ends:
            return ends[-1].end()
    return start + _PASSAGE_CHARS


def excerpt(passage: str, query: str, room: int) -> str:
    """The passage, from the sentence that has the most of the query's words, if that is far in."""
    sentences = re.split(r"(?<=[.!?。])\s+|\n", passage)
    best = best_by_words(sentences, query)
    if len(" ".join(sentences[: best + 1])) <= room:
        return passage
    rest = " ".join(sentences[best:])
    return f"… {rest}" if best else rest
