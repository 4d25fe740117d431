"""Embeds the rows that wait for it. Each batch commits, so any process can go on from there."""

import hashlib
import uuid

import numpy as np

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.row import Row
from lore_notion.recall.embedder import Embedder
from lore_notion.recall.passages import as_embedded, passages

STORED = np.float16
_ROWS_AT_ONCE = 200


def adopt_model(cache: Cache, embedder: Embedder, *, rebuild: bool = False) -> None:
    """Have every row embedded again if another model made the vectors."""
    if rebuild or cache.state.get(StateKey.VECTOR_MODEL) != embedder.model.identity:
        with cache.transaction():
            if rebuild or cache.state.get(StateKey.VECTOR_MODEL) is not None:
                cache.vectors.start_over()
            cache.state.set(StateKey.VECTOR_MODEL, embedder.model.identity)
            cache.state.set(StateKey.VECTOR_VERSION, uuid.uuid4().hex)


def made_by_another(cache: Cache, embedder: Embedder) -> bool:
    return cache.state.get(StateKey.VECTOR_MODEL) not in (None, embedder.model.identity)


def embed_batch(cache: Cache, embedder: Embedder, tokens: int, *, waits: bool = True) -> int:
    """About `tokens` worth, newest first. Returns how many rows are done.

    Unless it `waits`, it gives the work up when another process is writing the cache, and leaves
    any row that alone is over the budget.
    """
    done: list[tuple[int, int, list[tuple[bytes, bytes]]]] = []
    budget = tokens
    for ticket, key in cache.vectors.waiting(_ROWS_AT_ONCE):
        if tokens <= 0:
            break
        row = cache.rows.at(key)
        if row and not waits and len(row.body) > 8 * budget:
            continue
        vectors, used = _vectors(cache, embedder, row) if row and row.live else ([], 0)
        done.append((ticket, key, vectors))
        tokens -= used

    def store() -> None:
        if cache.state.get(StateKey.VECTOR_MODEL) == embedder.model.identity:
            for ticket, key, vectors in done:
                cache.vectors.put(ticket, key, vectors)
        else:
            done.clear()  # another process has changed the model meanwhile

    if done and waits:
        with cache.transaction(durable=False):
            store()
    elif done and not cache.db.if_unlocked(store):
        return 0
    return len(done)


def _vectors(cache: Cache, embedder: Embedder, row: Row) -> tuple[list[tuple[bytes, bytes]], int]:
    held, vectors, tokens = cache.vectors.of_row(row.key), [], 0
    size = embedder.width * np.dtype(STORED).itemsize
    for passage in passages(row):
        text = as_embedded(row, passage)
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()
        if not isinstance(held.get(digest), bytes) or len(held[digest]) != size:
            vector, used = embedder.passage(text)
            held[digest], tokens = vector.astype(STORED).tobytes(), tokens + used
        vectors.append((digest, held[digest]))
    return vectors, tokens
