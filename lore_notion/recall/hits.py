"""What a search finds."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lore_notion.model.documents import Document, Passage
from lore_notion.model.row import Row
from lore_notion.recall.relevance import Evidence


@dataclass(frozen=True, slots=True)
class Hit:
    row: Row
    score: float
    keyword: float = 0  # BM25, as a share of the best
    meaning: float | None = None  # similarity, from 0 (worst) to 1 (best); None with no vector
    cosine: float | None = None
    passage: str = ""  # the part of its text that matches best
    evidence: Evidence = field(default_factory=Evidence)  # `vault.searching` fills it in
    note: str = ""  # why its score is not the sum of its parts
    passages: Sequence[str] = field(default=(), compare=False)  # all of the row's


@dataclass(frozen=True, slots=True)
class Ranking:
    parts: list[list[Hit]]  # each best first
    outside: list[int]  # the keys of the best matches that the filter left out
    closeness: Callable[[Collection[int]], dict[int, float]] = lambda keys: {}  # of any rows


class PassageScore(NamedTuple):
    passage_id: int
    score: float
    closeness: float | None = None


@dataclass(frozen=True, slots=True)
class DocumentHit:
    document: Document
    passage: Passage  # the one that matches best
    score: float  # among documents: it cannot be compared with a memory's
    evidence: Evidence
