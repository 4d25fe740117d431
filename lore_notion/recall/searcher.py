"""Searches one cache. It loads the model on first need, and does without when there is none."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.errors import CacheDamaged
from lore_notion.model.filter import Filter
from lore_notion.model.text import count_of
from lore_notion.recall.hits import Hit
from lore_notion.recall.models import Model, ModelError, locate
from lore_notion.recall.passages import best_by_words, passages

if TYPE_CHECKING:
    from lore_notion.recall.embedder import Embedder
    from lore_notion.recall.matrix import Matrix
    from lore_notion.settings.load import Settings

_CATCH_UP_TOKENS = 3_000  # what a search embeds of the rows that wait, before it answers
_CATCH_UP_TOKENS_BESIDE_INDEXER = 300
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


class Searcher:
    def __init__(self, cache: Cache, settings: "Settings") -> None:
        self._cache = cache
        self.settings = settings
        self.beside_indexer = False  # another thread embeds what waits
        self.notes: list[str] = []  # for whoever asked; the caller empties it
        self._warm: tuple[Embedder, Matrix] | None = None

    @property
    def is_warm(self) -> bool:
        return self._warm is not None

    def forget_model(self) -> None:
        self._warm = None

    def warm_up(self, wanted: Filter) -> None:
        if self._ready(quietly=True):
            self.rank("warm", wanted, [(wanted, 1)])
            self.notes.clear()

    def catch_up(self, most_rows: int) -> bool:
        """Embed all that waits. False, with nothing done, if there is no model or too much."""
        if self._cache.vectors.backlog() > most_rows or not (warm := self._ready(quietly=True)):
            return False
        from lore_notion.recall.indexing import embed_batch

        while embed_batch(self._cache, warm[0], _CATCH_UP_TOKENS):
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
        try:
            return self._rank(query, wanted, parts, meaning)
        except CacheDamaged:
            # If it is the rows that are damaged, and not the index, this raises in turn.
            self._cache.rows.rebuild_indexes()
            self.notes.append("The keyword index was damaged, and has been rebuilt.")
            return self._rank(query, wanted, parts, meaning)

    def _rank(
        self, query: str, wanted: Filter, parts: Sequence[tuple[Filter, int]], meaning: bool
    ) -> list[list[Hit]]:
        if not (meaning and (warm := self._ready(quietly=False))):
            return [self._by_words(query, part, limit) for part, limit in parts]
        from lore_notion.recall.fusion import fuse
        from lore_notion.recall.indexing import embed_batch

        cache, (embedder, matrix) = self._cache, warm
        tokens = _CATCH_UP_TOKENS_BESIDE_INDEXER if self.beside_indexer else _CATCH_UP_TOKENS
        embed_batch(cache, embedder, tokens, waits=False)
        vector, weight = embedder.query(query), self.settings.recall.keyword_weight
        with cache.snapshot():
            ranked = fuse(cache, matrix, query, vector, weight, wanted, parts)
        if matrix.damaged and cache.db.if_unlocked(lambda: self._requeue(matrix.damaged)):
            return self._rank(query, wanted, parts, meaning)
        if backlog := cache.vectors.backlog():
            how = "for now" if self.beside_indexer else "until `lore index` or the daemon runs"
            self.notes.append(f"{count_of(backlog, 'row')} can be found only by keyword {how}.")
        return ranked

    def _requeue(self, row_keys: list[int]) -> None:
        while row_keys:
            self._cache.vectors.queue(row_keys.pop())

    def _by_words(self, query: str, wanted: Filter, limit: int) -> list[Hit]:
        with self._cache.snapshot():
            found = self._cache.keywords.search(query, wanted, limit)
            rows = [(self._cache.rows.at(key), score / found[0][1]) for key, score in found]
        hits = [(Hit(row, share, share), passages(row)) for row, share in rows if row]
        return [replace(hit, passage=texts[best_by_words(texts, query)]) for hit, texts in hits]

    def _ready(self, *, quietly: bool) -> "tuple[Embedder, Matrix] | None":
        try:
            return self._load()
        except ModelError as error:
            state, reason = self._cache.state, str(error)
            if not quietly and state.get(StateKey.KEYWORDS_ONLY_REASON) != reason:
                self.notes.append(reason)
                self._cache.db.if_unlocked(lambda: state.set(StateKey.KEYWORDS_ONLY_REASON, reason))
            return None

    def _load(self) -> "tuple[Embedder, Matrix] | None":
        if not self.settings.env.embeddings:
            return None
        model = self._warm[0].model if self._warm else locate(self.settings)
        if model is None:
            raise ModelError(_NO_MODEL)
        from lore_notion.recall.indexing import adopt_model, made_by_another
        from lore_notion.recall.matrix import Matrix

        embedder = self._warm[0] if self._warm else embedder_for(model)
        if made_by_another(self._cache, embedder):
            self._warm = None
            raise ModelError(
                "Searching by keywords alone, as another model made the index.",
                hint="`lore index` rebuilds it.",
            )
        if self._warm is None:
            adopt_model(self._cache, embedder)
            self._warm = (embedder, Matrix(self._cache, embedder.width))
        return self._warm
