"""Which rows and passages a search may return, as arrays. They follow the cache by what changed."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lore_notion.cache.file import Cache
from lore_notion.model.filter import Filter

Mask = NDArray[np.bool_]

_KEPT = 48
_CHANGES_TO_FOLLOW = 20_000  # beyond this, working a mask out afresh is quicker


class Allowed(NamedTuple):
    mask: Mask  # by row key, or by passage id
    name: str  # equal names have equal masks


class Masks:
    """Use them inside a snapshot."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._of_rows: dict[str, tuple[int, Mask]] = {}
        self._of_passages: dict[frozenset[str], tuple[object, Mask]] = {}

    def rows(self, wanted: Filter) -> Allowed:
        cache, name = self._cache, repr(wanted)
        latest, size = cache.journal.last_id(), cache.rows.last_key() + 1
        seen, old = self._of_rows.pop(name, (None, None))
        if old is not None and seen == latest and len(old) == size:
            mask = old
        else:
            mask, changed = np.zeros(size, dtype=np.bool_), None
            if old is not None and seen is not None and 0 <= latest - seen < _CHANGES_TO_FOLLOW:
                changed = cache.journal.rows_changed_after(seen)
                mask[: len(old)] = old[:size]
                mask[changed] = False
            mask[cache.listings.keys(wanted, changed)] = True
        self._of_rows[name] = (latest, mask)
        if len(self._of_rows) > _KEPT:
            del self._of_rows[next(iter(self._of_rows))]
        return Allowed(mask, f"{latest} {name}")

    def passages(self, roots: Collection[str]) -> Allowed:
        passages, chosen = self._cache.passages, frozenset(roots)
        latest = passages.version()
        seen, mask = self._of_passages.pop(chosen, (None, None))
        if mask is None or seen != latest:
            mask = np.zeros(passages.last_id() + 1, dtype=np.bool_)
            mask[passages.under(chosen)] = True
        self._of_passages[chosen] = (latest, mask)
        if len(self._of_passages) > _KEPT:
            del self._of_passages[next(iter(self._of_passages))]
        return Allowed(mask, f"{latest} {hash(chosen)}")
