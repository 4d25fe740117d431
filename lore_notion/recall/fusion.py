"""Ranks by a weighted sum of two scores, each scaled to the rows that the filter lets through.

Summing scores keeps how sure each side is, which fusing ranks would throw away.
"""

from collections.abc import Sequence

import numpy as np

from lore_notion.cache.file import Cache
from lore_notion.model.filter import Filter
from lore_notion.recall.embedder import Vector
from lore_notion.recall.hits import Hit
from lore_notion.recall.matrix import Mask, Matrix
from lore_notion.recall.passages import best_by_words, passages

_KEYWORD_DEPTH = 200  # matches below this rank count as none


def fuse(
    cache: Cache,
    matrix: Matrix,
    query: str,
    vector: Vector,
    keyword_weight: float,
    wanted: Filter,
    parts: Sequence[tuple[Filter, int]],
) -> list[list[Hit]]:
    """For each part, which is `wanted` or narrower, its best rows."""
    matrix.refresh()
    allowed = matrix.mask(wanted)
    keyword = _keyword_scores(cache, query, allowed)
    similarity, each = matrix.similarities(vector, wanted)
    embedded = allowed & (similarity > -np.inf)
    known = similarity[embedded]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    scaled = (similarity - low) / (high - low) if high > low else np.ones_like(similarity)
    # A row that waits for its vector is judged by its words alone, so is not put last.
    meaning = np.where(embedded, scaled, keyword)
    score = keyword_weight * keyword + (1 - keyword_weight) * meaning
    found = embedded | (keyword > 0)

    def hit(key: int) -> Hit | None:
        if (row := cache.rows.at(key)) is None:
            return None
        texts = passages(row)
        position, cosine = matrix.best_passage(key, each, vector) if embedded[key] else (0, None)
        if len(texts) > 1 and (cosine is None or keyword[key] > meaning[key]):
            position = best_by_words(texts, query)
        share = None if cosine is None else float(meaning[key])
        passage = texts[min(position, len(texts) - 1)]
        return Hit(row, float(score[key]), float(keyword[key]), share, cosine, passage)

    ranked = []
    for part, limit in parts:
        keys = np.flatnonzero(found if part == wanted else found & matrix.mask(part))
        if len(keys) > limit:  # every row that ties with the last stays in, for a stable order
            scores = score[keys]
            keys = keys[scores >= np.partition(scores, -limit)[-limit]]
        best = keys[np.lexsort((-keys, -score[keys]))][:limit]
        ranked.append(list(filter(None, map(hit, best.tolist()))))
    return ranked


def _keyword_scores(cache: Cache, query: str, allowed: Mask) -> Vector:
    scores = np.zeros(len(allowed), dtype=np.float32)
    # Enough that the filter should leave the full depth. If it does not, all are read.
    guess = int(2 * _KEYWORD_DEPTH * len(allowed) / max(1, int(np.count_nonzero(allowed))))
    for limit in (guess, -1):
        matches = cache.keywords.best(query, limit)
        kept = [match for match in matches if match[0] < len(allowed) and allowed[match[0]]]
        if len(kept) >= _KEYWORD_DEPTH or len(matches) < guess:
            break
    if kept := kept[:_KEYWORD_DEPTH]:
        keys, values = zip(*kept, strict=True)
        scores[list(keys)] = np.array(values) / values[0]
    return scores
