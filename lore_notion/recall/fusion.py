"""Ranks by a weighted sum of two scores, each scaled to what the filter lets through.

Summing scores keeps how sure each side is, which fusing ranks would throw away.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from lore_notion.cache.file import Cache
from lore_notion.model.filter import Filter
from lore_notion.recall.embedder import Vector
from lore_notion.recall.hits import Hit, PassageScore, Ranking
from lore_notion.recall.masks import Allowed, Mask, Masks
from lore_notion.recall.matrix import Matrix
from lore_notion.recall.passages import best_by_words, passages

_WORTH_A_THREAD = 30_000  # rows
_KEYWORD_DEPTH = 200  # matches below this rank count as none
_FIRST_PASSAGES = 16
_OUTSIDE_BY_MEANING = 10
# What was saved just before or after a hit, in the same session, often completes it.
_LEADING_HITS, _NEIGHBOUR_PULL = 10, 0.4

BestByKeywords = Callable[[str, int], list[tuple[int, float]]]


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    vector: Vector
    keyword_weight: float
    closeness: Callable[[float], float]  # of a cosine


class _Scores:
    """Arrays by row key, or by passage id."""

    def __init__(
        self, query: Query, matrix: Matrix, best: BestByKeywords, allowed: Allowed
    ) -> None:
        matrix.refresh()
        by_meaning = partial(matrix.similarities, query.vector, allowed)
        with ThreadPoolExecutor(1) as pool:  # SQLite and numpy both release the GIL
            early = pool.submit(by_meaning) if len(allowed.mask) > _WORTH_A_THREAD else None
            self.keyword, self.outside = _keyword_scores(best, query.text, allowed.mask)
        self.similarity, self.each = early.result() if early else by_meaning()
        self.embedded = allowed.mask & (self.similarity > -np.inf)
        self.found = self.embedded | (self.keyword > 0)
        known = self.similarity[self.embedded]
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
        scaled = (self.similarity - low) / (high - low) if high > low else np.float32(1)
        # What waits for its vector is judged by its words alone, so is not put last.
        self.meaning = np.where(self.embedded, scaled, self.keyword)
        self.total = query.keyword_weight * self.keyword + (1 - query.keyword_weight) * self.meaning

    def best(self, among: Mask, limit: int) -> list[int]:
        return _best(self.total, among, limit)


def _best(scores: Vector, among: Mask, limit: int) -> list[int]:
    keys = np.flatnonzero(among)
    if len(keys) > limit:  # all that tie with the last stay in, for a stable order
        kept = scores[keys]
        keys = keys[kept >= np.partition(kept, -limit)[-limit]]
    return list(keys[np.lexsort((-keys, -scores[keys]))][:limit].tolist())


def fuse_rows(
    cache: Cache,
    matrix: Matrix,
    masks: Masks,
    query: Query,
    wanted: Filter,
    parts: Sequence[tuple[Filter, int]],
) -> Ranking:
    """For each part, which is `wanted` or narrower, its best rows."""
    allowed = masks.rows(wanted)
    scores = _Scores(query, matrix, cache.keywords.best, allowed)
    pulled = _pull_up_neighbours(cache, scores)
    chosen = [
        scores.best(scores.found if part == wanted else scores.found & masks.rows(part).mask, limit)
        for part, limit in parts
    ]
    closest = matrix.closest([key for keys in chosen for key in keys], scores.each, query.vector)

    def hit(key: int) -> Hit | None:
        if (row := cache.rows.at(key)) is None:
            return None
        texts, keyword, meaning = passages(row), scores.keyword[key], scores.meaning[key]
        position, cosine = closest.get(key, (0, None))
        if len(texts) > 1 and (cosine is None or keyword > meaning):
            position = best_by_words(texts, query.text)
        share = None if cosine is None else float(meaning)
        passage = texts[min(position, len(texts) - 1)]
        note = "saved next to a better hit" if key in pulled else ""
        parts = (float(scores.total[key]), float(keyword), share, cosine)
        return Hit(row, *parts, passage, note=note, passages=texts)

    def closeness(keys: Collection[int]) -> dict[int, float]:
        found = closest | matrix.closest(set(keys) - closest.keys(), scores.each, query.vector)
        return {key: query.closeness(cosine) for key, (_, cosine) in found.items()}

    beyond = ~allowed.mask & (scores.similarity > -np.inf)
    beyond[0] = False
    outside = [*_best(scores.similarity, beyond, _OUTSIDE_BY_MEANING), *scores.outside]
    hits = [list(filter(None, map(hit, keys))) for keys in chosen]
    return Ranking(hits, [*dict.fromkeys(outside)], closeness)


def _pull_up_neighbours(cache: Cache, scores: _Scores) -> set[int]:
    raised: dict[int, float] = {}
    for key, neighbour in cache.listings.session_neighbours(
        scores.best(scores.found, _LEADING_HITS)
    ):
        own, leader = float(scores.total[neighbour]), float(scores.total[key])
        if scores.found[neighbour] and leader > own:
            raised[neighbour] = max(
                raised.get(neighbour, 0), own + _NEIGHBOUR_PULL * (leader - own)
            )
    scores.total[[*raised]] = [*raised.values()]
    return set(raised)


def fuse_passages(
    cache: Cache, matrix: Matrix, allowed: Allowed, query: Query
) -> Iterator[PassageScore]:
    """The passages of documents, best first, as far as the caller goes."""
    scores = _Scores(query, matrix, cache.passages.best, allowed)
    done = 0
    while ids := scores.best(scores.found, max(_FIRST_PASSAGES, 4 * done))[done:]:
        done, closest = done + len(ids), matrix.closest(ids, scores.each, query.vector)
        for key in ids:
            closeness = query.closeness(closest[key][1]) if key in closest else None
            yield PassageScore(key, float(scores.total[key]), closeness)


def _keyword_scores(best: BestByKeywords, query: str, allowed: Mask) -> tuple[Vector, list[int]]:
    """With the best matches that are not allowed."""
    scores = np.zeros(len(allowed), dtype=np.float32)
    # Enough that the filter should leave the full depth. If it does not, all are read.
    guess = int(2 * _KEYWORD_DEPTH * len(allowed) / max(1, int(np.count_nonzero(allowed))))
    for limit in (guess, -1):
        matches = [match for match in best(query, limit) if match[0] < len(allowed)]
        kept = [match for match in matches if allowed[match[0]]]
        if len(kept) >= _KEYWORD_DEPTH or len(matches) < guess:
            break
    outside = [key for key, _ in matches[: 2 * _KEYWORD_DEPTH] if not allowed[key]]
    if kept := kept[:_KEYWORD_DEPTH]:
        keys, values = zip(*kept, strict=True)
        scores[list(keys)] = np.array(values) / values[0]
    return scores, outside
