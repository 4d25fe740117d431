"""What a search finds."""

from dataclasses import dataclass
from typing import NamedTuple

from lore_notion.model.documents import Document, Passage
from lore_notion.model.row import Row


@dataclass(frozen=True, slots=True)
class Hit:
    row: Row
    score: float
    keyword: float = 0  # BM25, as a share of the best
    meaning: float | None = None  # similarity, from 0 (worst) to 1 (best); None with no vector
    cosine: float | None = None
    passage: str = ""  # the part of its text that matches best


class PassageScore(NamedTuple):
    passage_id: int
    score: float
    cosine: float | None = None


@dataclass(frozen=True, slots=True)
class DocumentHit:
    document: Document
    passage: Passage  # the one that matches best
    score: float  # among documents: it cannot be compared with a memory's
    cosine: float | None = None
