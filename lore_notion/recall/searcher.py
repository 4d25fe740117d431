"""Searches one cache. It loads the model on first need, and does without when there is none."""

import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.documents import Document, Passage
from lore_notion.model.errors import CacheDamaged
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.recall.hits import DocumentHit, Hit, PassageScore, Ranking
from lore_notion.recall.models import Model, ModelError, locate
from lore_notion.recall.passages import best_by_words, passages
from lore_notion.recall.relevance import evidence_for

if TYPE_CHECKING:
    from lore_notion.recall.embedder import Embedder
    from lore_notion.recall.fusion import Query
    from lore_notion.settings.load import Settings

T = TypeVar("T")

_CATCH_UP_TOKENS = 3_000  # what a search embeds of the rows that wait, before it answers
_CATCH_UP_TOKENS_BESIDE_INDEXER = 300
_BY_WORDS_DEPTH = 100  # enough for most filters to leave a full list
_NO_MODEL = "Searching by keywords alone. `lore index` fetches the model that searches by meaning."
_loading = threading.Lock()
_loaded: dict[Model, "Embedder"] = {}


def embedder_for(model: Model) -> "Embedder":
    """One to a process, for all of its threads."""
    from lore_notion.recall.embedder import Embedder

    with _loading:
        if model not in _loaded:
            _loaded.clear()
            _loaded[model] = Embedder(model)
        return _loaded[model]


class _Warm:
    """The model, and what is held in memory to search with it."""

    def __init__(self, cache: Cache, embedder: "Embedder") -> None:
        from lore_notion.recall.masks import Masks
        from lore_notion.recall.matrix import Matrix

        self.embedder = embedder
        self.masks = Masks(cache)
        self.rows = Matrix(cache.state, cache.vectors, embedder.width)
        self.passages = Matrix(cache.state, cache.passages.vectors, embedder.width)
        self.vector = lru_cache(1)(embedder.query)  # rows and documents are asked the same


class Searcher:
    def __init__(self, cache: Cache, settings: "Settings") -> None:
        self._cache = cache
        self.settings = settings
        self.beside_indexer = False  # another thread embeds what waits
        self.make_embedder: Callable[[Model], Embedder] = embedder_for
        self.notes: list[str] = []  # for whoever asked; the caller empties it
        self._warm: _Warm | None = None

    @property
    def is_warm(self) -> bool:
        return self._warm is not None

    def forget_model(self) -> None:
        self._warm = None

    def warm_up(self, wanted: Filter) -> None:
        if self._ready(quietly=True):
            self.rank("warm", wanted, [(wanted, 1)])
            self.rank_documents("warm", self._cache.documents.roots(), 1)
            self.notes.clear()

    def catch_up(self, most_rows: int) -> bool:
        """Embed every row that waits. False, with nothing done, for too many or no model."""
        if self._cache.vectors.backlog() > most_rows or not (warm := self._ready(quietly=True)):
            return False
        from lore_notion.recall.indexing import embed_batch

        while embed_batch(self._cache, warm.embedder, _CATCH_UP_TOKENS, documents=False):
            pass
        return True

    def rank(
        self,
        query: str,
        wanted: Filter,
        parts: Sequence[tuple[Filter, int]],
        *,
        meaning: bool = True,
    ) -> list[list[Hit]]:
        """For each part, a filter no wider than `wanted` and a limit, its hits, best first."""
        return self.ranking(query, wanted, parts, meaning=meaning).parts

    def ranking(
        self, query: str, wanted: Filter, parts: Sequence[tuple[Filter, int]], *, meaning: bool
    ) -> Ranking:
        return self._repairing(lambda: self._rank(query, wanted, parts, meaning))

    def rank_documents(
        self, query: str, roots: Collection[str], limit: int, *, meaning: bool = True
    ) -> list[DocumentHit]:
        """The best passage of each of the best documents under these roots."""
        return self._repairing(lambda: self._rank_documents(query, roots, limit, meaning))

    def _repairing(self, search: Callable[[], T]) -> T:
        try:
            return search()
        except CacheDamaged:
            # If it is the rows that are damaged, and not the index, this raises in turn.
            self._cache.rebuild_indexes()
            self.notes.append("The keyword index was damaged, and has been rebuilt.")
            return search()

    def _rank(
        self, query: str, wanted: Filter, parts: Sequence[tuple[Filter, int]], meaning: bool
    ) -> Ranking:
        if not (meaning and (warm := self._ready(quietly=False))):
            return self._by_words(query, wanted, parts)
        from lore_notion.recall.fusion import fuse_rows

        cache, asked = self._cache, self._prepare(warm, query, documents=False)
        with cache.snapshot():
            ranked = fuse_rows(cache, warm.rows, warm.masks, asked, wanted, parts)
        if warm.rows.damaged and cache.db.if_unlocked(warm.rows.requeue_damaged):
            return self._rank(query, wanted, parts, meaning)
        self._note_backlog(cache.vectors.backlog(), "row")
        return ranked

    def _rank_documents(
        self, query: str, roots: Collection[str], limit: int, meaning: bool
    ) -> list[DocumentHit]:
        cache = self._cache
        if not (meaning and (warm := self._ready(quietly=True))):
            with cache.snapshot(), closing(cache.passages.search(query, roots)) as matches:
                hits = document_hits(cache, query, (PassageScore(*each) for each in matches), limit)
            return [replace(hit, score=hit.score / hits[0].score) for hit in hits]
        from lore_notion.recall.fusion import fuse_passages

        asked = self._prepare(warm, query, documents=True)
        with cache.snapshot():
            scores = fuse_passages(cache, warm.passages, warm.masks.passages(roots), asked)
            hits = document_hits(cache, query, scores, limit)
        if warm.passages.damaged:
            cache.db.if_unlocked(warm.passages.requeue_damaged)
        self._note_backlog(cache.passages.vectors.backlog(), "passage")
        return hits

    def _prepare(self, warm: _Warm, text: str, *, documents: bool) -> "Query":
        """Embeds the query, and the last few things that wait."""
        from lore_notion.recall.baseline import closeness_scale
        from lore_notion.recall.fusion import Query
        from lore_notion.recall.indexing import embed_batch

        tokens = _CATCH_UP_TOKENS_BESIDE_INDEXER if self.beside_indexer else _CATCH_UP_TOKENS
        embed_batch(self._cache, warm.embedder, tokens, waits=False, documents=documents)
        vector, weight = warm.vector(text), self.settings.recall.keyword_weight
        return Query(text, vector, weight, closeness_scale(warm.embedder, vector))

    def _note_backlog(self, count: int, noun: str) -> None:
        if count:
            how = "for now" if self.beside_indexer else "until `lore index` or the daemon runs"
            self.notes.append(f"{count_of(count, noun)} can be found only by keyword {how}.")

    def _by_words(self, query: str, wanted: Filter, parts: Sequence[tuple[Filter, int]]) -> Ranking:
        cache, ranked = self._cache, []
        with cache.snapshot():
            best = dict(cache.keywords.best(query, _BY_WORDS_DEPTH))
            allowed = set(cache.listings.keys(wanted, best))
            for part, limit in parts:
                among = allowed if part == wanted else set(cache.listings.keys(part, allowed))
                found = [match for match in best.items() if match[0] in among][:limit]
                if len(found) < limit and len(best) == _BY_WORDS_DEPTH:
                    found = cache.keywords.search(query, part, limit)
                rows = [(cache.rows.at(key), score / found[0][1]) for key, score in found]
                ranked.append([_word_hit(row, share, query) for row, share in rows if row])
        return Ranking(ranked, [key for key in best if key not in allowed])

    def _ready(self, *, quietly: bool) -> _Warm | None:
        try:
            return self._load()
        except ModelError as error:
            state, reason = self._cache.state, str(error)
            if not quietly and state.get(StateKey.KEYWORDS_ONLY_REASON) != reason:
                self.notes.append(reason)
                self._cache.db.if_unlocked(lambda: state.set(StateKey.KEYWORDS_ONLY_REASON, reason))
            return None

    def _load(self) -> _Warm | None:
        if not self.settings.env.embeddings:
            return None
        model = self._warm.embedder.model if self._warm else locate(self.settings)
        if model is None:
            raise ModelError(_NO_MODEL)
        from lore_notion.recall.indexing import adopt_model, made_by_another

        embedder = self._warm.embedder if self._warm else self.make_embedder(model)
        if made_by_another(self._cache, embedder):
            self._warm = None
            raise ModelError(
                "Searching by keywords alone, as another model made the index.",
                hint="`lore index` rebuilds it.",
            )
        if self._warm is None:
            adopt_model(self._cache, embedder)
            self._warm = _Warm(self._cache, embedder)
        return self._warm


def _word_hit(row: Row, share: float, query: str) -> Hit:
    texts = passages(row)
    return Hit(row, share, share, passage=texts[best_by_words(texts, query)], passages=texts)


def document_hits(
    cache: Cache, query: str, scores: Iterable[PassageScore], limit: int
) -> list[DocumentHit]:
    """From passages, best first. A page that has just become a row of the vault is left out."""
    best: dict[int, tuple[Document, Passage, PassageScore]] = {}
    for scored in scores:
        found = cache.passages.get(scored.passage_id)
        if found and found[0] not in best and (document := cache.documents.at(found[0])):
            row = cache.rows.get(document.id)
            if not (row and row.live and row.record.has_body):
                best[document.key] = (document, found[1], scored)
        if len(best) == limit:
            break
    matches = cache.passages.matches(query, [scored.passage_id for *_, scored in best.values()])
    return [
        DocumentHit(document, passage, score, evidence_for(matches, id_, closeness, passage.title))
        for document, passage, (id_, score, closeness) in best.values()
    ]
