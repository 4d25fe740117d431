"""Pairs of memories that may repeat or contradict each other, found without comparing all pairs.

An inverted index maps each word stem and tag to its rows, in order of their text. A row is compared
only with a few neighbours under each of its rarest terms, so the work grows with the vault.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.similarity import jaccard, trigrams
from lore_notion.model.words import query_terms
from lore_notion.vault.projects import Project
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable

ALIKE_IN_TEXT = 0.25
_ALIKE_IN_TAGS = 0.5
NEIGHBOURS = 12
_STEM = 4


@dataclass(frozen=True, slots=True)
class Pair:
    one: Row  # the lower id
    other: Row
    similarity: float  # of title and keywords
    shared_tags: float

    @property
    def is_judged(self) -> bool:
        pairs = ((self.one, self.other), (self.other, self.one))
        return any(
            b.id in (*a.members(Field.COMPARED_WITH), *a.members(Field.SUPERSEDES))
            for a, b in pairs
        )


def candidate_pairs(
    session: Session, project: Project | None, neighbours: int = NEIGHBOURS
) -> Iterator[Pair]:
    wanted = replace(recallable(session, project), reader=None)
    rows = sorted(session.cache.listings.find(wanted), key=lambda row: (_text(row).lower(), row.id))
    terms = [_terms(row) for row in rows]
    index: dict[tuple[str, str], list[int]] = defaultdict(list)
    places: list[list[tuple[list[int], int]]] = [[] for _ in rows]
    everywhere = {p for row in rows for p in row.members(Field.PROJECT)} | {""}
    for number, row in enumerate(rows):
        # A row with no project is in every project.
        for key in (
            (p, term)
            for p in sorted(row.members(Field.PROJECT) or everywhere)
            for term in terms[number]
        ):
            places[number].append((index[key], len(index[key])))
            index[key].append(number)
    trigrams_of = lru_cache(maxsize=20_000)(lambda number: trigrams(_text(rows[number])))
    tagged = [frozenset(row.members(Field.TAGS)) for row in rows]
    is_private = [is_host(row.local) for row in rows]
    for number, row in enumerate(rows):
        near: dict[int, None] = {}
        for listed, at in sorted(places[number], key=lambda place: len(place[0])):
            near |= dict.fromkeys(listed[at + 1 : at + 1 + neighbours])
            if len(near) >= neighbours:
                break
        for later in near:
            tags = jaccard(tagged[number], tagged[later])
            text = jaccard(trigrams_of(number), trigrams_of(later))
            same_privacy = is_private[number] == is_private[later]
            if same_privacy and (text >= ALIKE_IN_TEXT or tags >= _ALIKE_IN_TAGS):
                one, other = sorted((row, rows[later]), key=lambda each: each.id)
                yield Pair(one, other, text, tags)


def _text(row: Row) -> str:
    return f"{row.title[:300]} {row.text(Field.KEYWORDS)[:600]}"


def _terms(row: Row) -> list[str]:
    stems = {term[:_STEM] for term in query_terms(_text(row))}
    return sorted(stems | {f"#{tag}" for tag in row.members(Field.TAGS)})
