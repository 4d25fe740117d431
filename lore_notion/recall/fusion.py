"""Ranks by a weighted sum of two scores, each scaled to what the filter lets through.

Summing scores keeps how sure each side is, which fusing ranks would throw away.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lore_notion.cache.file import Cache
from lore_notion.model.filter import Filter
from lore_notion.recall.embedder import Vector
from lore_notion.recall.hits import Hit, PassageScore
from lore_notion.recall.masks import Allowed, Mask, Masks
from lore_notion.recall.matrix import Matrix
from lore_notion.recall.passages import best_by_words, passages

_KEYWORD_DEPTH = 200  # matches below this rank count as none
_FIRST_PASSAGES = 32

BestByKeywords = Callable[[str, int], list[tuple[int, float]]]


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    vector: Vector
    keyword_weight: float


class _Scores:
    """Arrays by row key, or by passage id."""

    def __init__(
        self, query: Query, matrix: Matrix, best: BestByKeywords, allowed: Allowed
    ) -> None:
        matrix.refresh()
        self.keyword = keyword = _keyword_scores(best, query.text, allowed.mask)
        similarity, self.each = matrix.similarities(query.vector, allowed)
        self.embedded = embedded = allowed.mask & (similarity > -np.inf)
        known = similarity[embedded]
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        scaled = (similarity - low) / (high - low) if high > low else np.ones_like(similarity)
        # What waits for its vector is judged by its words alone, so is not put last.
        self.meaning = np.where(embedded, scaled, keyword)
        self.total = query.keyword_weight * keyword + (1 - query.keyword_weight) * self.meaning
        self.found = embedded | (keyword > 0)

    def best(self, among: Mask, limit: int) -> list[int]:
        keys = np.flatnonzero(among)
        if len(keys) > limit:  # all that tie with the last stay in, for a stable order
            scores = self.total[keys]
            keys = keys[scores >= np.partition(scores, -limit)[-limit]]
        return list(keys[np.lexsort((-keys, -self.total[keys]))][:limit].tolist())


def fuse_rows(
    cache: Cache,
    matrix: Matrix,
    masks: Masks,
    query: Query,
    wanted: Filter,
    parts: Sequence[tuple[Filter, int]],
) -> list[list[Hit]]:
    """For each part, which is `wanted` or narrower, its best rows."""
    scores = _Scores(query, matrix, cache.keywords.best, masks.rows(wanted))

    def hit(key: int) -> Hit | None:
        if (row := cache.rows.at(key)) is None:
            return None
        texts, keyword, meaning = passages(row), scores.keyword[key], scores.meaning[key]
        position, cosine = 0, None
        if scores.embedded[key]:
            position, cosine = matrix.best_passage(key, scores.each, query.vector)
        if len(texts) > 1 and (cosine is None or keyword > meaning):
            position = best_by_words(texts, query.text)
        share = None if cosine is None else float(meaning)
        passage = texts[min(position, len(texts) - 1)]
        return Hit(row, float(scores.total[key]), float(keyword), share, cosine, passage)

    ranked = []
    for part, limit in parts:
        among = scores.found if part == wanted else scores.found & masks.rows(part).mask
        ranked.append(list(filter(None, map(hit, scores.best(among, limit)))))
    return ranked


def fuse_passages(
    cache: Cache, matrix: Matrix, allowed: Allowed, query: Query
) -> Iterator[PassageScore]:
    """The passages of documents, best first, as far as the caller goes."""
    scores = _Scores(query, matrix, cache.passages.best, allowed)
    done = 0
    while ids := scores.best(scores.found, max(_FIRST_PASSAGES, 4 * done))[done:]:
        done += len(ids)
        for key in ids:
            embedded = scores.embedded[key]
            cosine = matrix.best_passage(key, scores.each, query.vector)[1] if embedded else None
            yield PassageScore(key, float(scores.total[key]), cosine)


def _keyword_scores(best: BestByKeywords, query: str, allowed: Mask) -> Vector:
    scores = np.zeros(len(allowed), dtype=np.float32)
    # Enough that the filter should leave the full depth. If it does not, all are read.
    guess = int(2 * _KEYWORD_DEPTH * len(allowed) / max(1, int(np.count_nonzero(allowed))))
    for limit in (guess, -1):
        matches = best(query, limit)
        kept = [match for match in matches if match[0] < len(allowed) and allowed[match[0]]]
        if len(kept) >= _KEYWORD_DEPTH or len(matches) < guess:
            break
    if kept := kept[:_KEYWORD_DEPTH]:
        keys, values = zip(*kept, strict=True)
        scores[list(keys)] = np.array(values) / values[0]
    return scores
