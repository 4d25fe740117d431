"""What a search finds."""

from dataclasses import dataclass

from lore_notion.model.row import Row


@dataclass(frozen=True, slots=True)
class Hit:
    row: Row
    score: float
    keyword: float = 0  # BM25, as a share of the best
    meaning: float | None = None  # similarity, from 0 (worst) to 1 (best); None with no vector
    cosine: float | None = None
    passage: str = ""  # the part of its text that matches best
