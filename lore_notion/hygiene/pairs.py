"""Pairs of memories that may repeat or contradict each other, found without comparing all pairs.

An inverted index maps each word stem and tag to its rows, in order of their text. A row is compared
only with a few neighbours under each of its rarest terms, so the work grows with the vault.
The search holds a small `Candidate` for each row, and never the rows themselves.
"""

import sys
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from lore_notion.cache.listings import Cells
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.similarity import jaccard
from lore_notion.model.words import MAX_TERMS, STOP_WORDS, query_terms
from lore_notion.store.pending import HOST_SCOPE
from lore_notion.vault.projects import Project
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable

ALIKE_IN_TEXT = 0.25
_ALIKE_IN_TAGS = 0.5
NEIGHBOURS = 12
_STEM = 4
_PAIRS_AT_ONCE = 10_000
_ROWS_KEPT = 256
_WORDS_KEPT = 30_000
_FIELDS = (
    *(Field.KEYWORDS, Field.KIND, Field.PROJECT, Field.TAGS, Field.SCOPE_KIND),
    *(Field.COMPARED_WITH, Field.SUPERSEDES),
)


class Candidate(NamedTuple):
    """What the search needs of a row."""

    key: int
    id: str
    title: str
    keywords: str
    kind: str  # empty if its cell is
    project_ids: tuple[str, ...]
    tags: tuple[str, ...]
    is_private: bool
    judged: tuple[str, ...]  # the ids of the rows that it has a verdict on

    @property
    def text(self) -> str:
        return f"{self.title[:300]} {self.keywords}"


class Match(NamedTuple):
    """A pair whose rows have not been read."""

    one: Candidate  # the lower id
    other: Candidate
    similarity: float  # of title and keywords

    @property
    def shared_tags(self) -> float:
        return _shared_tags(self.one.tags, self.other.tags)

    @property
    def is_judged(self) -> bool:
        return self.other.id in self.one.judged or self.one.id in self.other.judged


@dataclass(frozen=True, slots=True)
class Pair:
    one: Row  # the lower id
    other: Row
    similarity: float  # of title and keywords
    shared_tags: float

    @property
    def is_judged(self) -> bool:
        return self.other.id in _judged(self.one) or self.one.id in _judged(self.other)


def candidate_pairs(
    session: Session,
    project: Project | None,
    neighbours: int = NEIGHBOURS,
    *,
    least_similarity: float = 0,
) -> Iterator[Pair]:
    """Rows are read only for the pairs that pass `least_similarity`, as the caller reaches them."""
    return read_pairs(
        session, find_matches(session, project, neighbours, least_similarity=least_similarity)
    )


def read_pairs(session: Session, matches: Iterable[Match]) -> Iterator[Pair]:
    row_at = lru_cache(_ROWS_KEPT)(session.cache.rows.at)
    for match in matches:
        # Another process may have dropped a row since the search read it.
        if (one := row_at(match.one.key)) and (other := row_at(match.other.key)):
            yield Pair(one, other, match.similarity, match.shared_tags)


def find_matches(
    session: Session,
    project: Project | None,
    neighbours: int = NEIGHBOURS,
    *,
    least_similarity: float = 0,
) -> Iterator[Match]:
    cells = session.cache.listings.cells(_compared(session, project), _FIELDS)
    return _matches(cells, neighbours, least_similarity)


def awaits_verdict(session: Session, one: Row, other: Row) -> bool:
    """Whether these two are alike in text and unjudged, whichever other rows are closer."""
    keys = session.cache.listings.keys(_compared(session, None), [one.key, other.key])
    cells = [
        (row.key, row.id, row.collection, row.title, [row.local.get(name) for name in _FIELDS])
        for row in (one, other)
        if row.key in keys
    ]
    return any(not match.is_judged for match in _matches(cells, NEIGHBOURS, ALIKE_IN_TEXT))


def _compared(session: Session, project: Project | None) -> Filter:
    return replace(recallable(session, project), reader=None)


def _matches(rows: Iterable[Cells], neighbours: int, least_similarity: float) -> Iterator[Match]:
    candidates = sorted(_candidates(rows), key=lambda each: (each.text.lower(), each.id))
    if len(candidates) < 2:
        return
    from lore_notion.hygiene.trigram_table import TrigramTable  # numpy is slow to import

    table = TrigramTable(each.text for each in candidates)
    for firsts, seconds in _neighbours(candidates, neighbours):
        scores = table.similarities(firsts, seconds)
        for first, second, text in zip(firsts, seconds, scores, strict=True):
            if text < least_similarity:
                continue
            one, other = candidates[first], candidates[second]
            alike = text >= ALIKE_IN_TEXT or _shared_tags(one.tags, other.tags) >= _ALIKE_IN_TAGS
            if alike and one.is_private == other.is_private:
                yield Match(one, other, text) if one.id < other.id else Match(other, one, text)


def _candidates(rows: Iterable[Cells]) -> Iterator[Candidate]:
    shared = cache(lambda members: members)  # one copy of each list of projects or tags
    for key, row_id, collection, title, values in rows:
        keywords, kind, projects, tags, scope, compared, superseded = values
        yield Candidate(
            key,
            row_id,
            title,
            (keywords or "")[:600],
            sys.intern(COLLECTIONS[collection].kind or kind or ""),
            shared(tuple(projects or ())),
            shared(tuple(tags or ())),
            scope == HOST_SCOPE,
            (*(compared or ()), *(superseded or ())),
        )


def _neighbours(candidates: list[Candidate], most: int) -> Iterator[tuple[list[int], list[int]]]:
    """Batches of the pairs to compare, as two lists of places in `candidates`."""
    everywhere = sorted({p for each in candidates for p in each.project_ids} | {""})
    index: dict[str, dict[str, array[int]]] = {
        project: defaultdict(lambda: array("I")) for project in everywhere
    }

    @cache
    def indexes_of(project_ids: tuple[str, ...]) -> "list[dict[str, array[int]]]":
        # A row with no project is in every project.
        return [index[project] for project in sorted(project_ids) or everywhere]

    terms = [*_terms_of_each(candidates)]
    for number, each in enumerate(candidates):
        for by_term in indexes_of(each.project_ids):
            for term in terms[number]:
                by_term[term].append(number)
    firsts: list[int] = []
    seconds: list[int] = []
    for number, each in enumerate(candidates):
        lists = [by_term[t] for by_term in indexes_of(each.project_ids) for t in terms[number]]
        near: dict[int, None] = {}
        for listed in sorted(lists, key=len):
            if listed[-1] != number:
                after = bisect(listed, number)
                near |= dict.fromkeys(listed[after : after + most])
                if len(near) >= most:
                    break
        firsts += [number] * len(near)
        seconds += near
        if len(firsts) >= _PAIRS_AT_ONCE:
            yield firsts, seconds
            firsts, seconds = [], []
    yield firsts, seconds


def _terms_of_each(candidates: list[Candidate]) -> Iterator[tuple[str, ...]]:
    """The stems of each one's `query_terms`, and its tags. Each word is analysed only once."""

    @lru_cache(_WORDS_KEPT)
    def stems_of(word: str) -> tuple[str, ...]:
        return tuple(sys.intern(t[:_STEM]) for t in query_terms(word) if t not in STOP_WORDS)

    for each in candidates:
        stems = [*chain.from_iterable(map(stems_of, each.text.split()))]
        if not 0 < len(stems) < MAX_TERMS:  # then the whole text decides which terms count
            stems = [sys.intern(term[:_STEM]) for term in query_terms(each.text)]
        yield tuple(sorted({*stems, *(sys.intern(f"#{tag}") for tag in each.tags)}))


def _judged(row: Row) -> tuple[str, ...]:
    return (*row.local.get(Field.COMPARED_WITH, ()), *row.local.get(Field.SUPERSEDES, ()))


@lru_cache(4_096)
def _shared_tags(ones: tuple[str, ...], others: tuple[str, ...]) -> float:
    return jaccard(set(ones), set(others))
