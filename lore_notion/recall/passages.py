"""A memory's passages, and the part of one that a query is about."""

import re
from itertools import islice

from lore_notion.model.fields import Field
from lore_notion.model.prose import PASSAGE_CHARS, split_prose
from lore_notion.model.row import Row
from lore_notion.model.words import indexed_texts, query_terms, searchable

MAX_PASSAGES = 300  # keywords still reach the rest of a longer body


def passages(row: Row) -> list[str]:
    """At least one, which is empty for a row with no text but its title."""
    texts = indexed_texts(row)
    prose = "\n".join(filter(None, [row.text(Field.SYNOPSIS), texts[2] if texts else ""]))
    return [*islice(split_prose(prose), MAX_PASSAGES)]


def as_embedded(title: str, passage: str) -> str:
    """A passage with its title, which says what it is about, unless it opens with that anyway."""
    title = title[:PASSAGE_CHARS] if len(passage) < PASSAGE_CHARS // 2 else title[:200]
    return passage if passage.startswith(title.rstrip(".… ")) else f"{title}\n{passage}".strip()


def best_by_words(found: list[str], query: str) -> int:
    """The position of the passage that has the most of the query's words."""
    stems = [term[:5] for term in query_terms(query)]
    texts = [searchable(passage).lower() for passage in found]
    return max(range(len(found)), key=lambda i: sum(stem in texts[i] for stem in stems))


def excerpt(passage: str, query: str, room: int) -> str:
    """The passage, from the sentence that has the most of the query's words, if that is far in."""
    sentences = re.split(r"(?<=[.!?。])\s+|\n", passage)
    best = best_by_words(sentences, query)
    if len(" ".join(sentences[: best + 1])) <= room:
        return passage
    rest = " ".join(sentences[best:])
    return f"… {rest}" if best else rest
