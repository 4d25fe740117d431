"""Embeds the rows and documents that wait. Each batch commits, so any process can go on."""

import hashlib
import uuid
from collections.abc import Iterator
from itertools import chain

import numpy as np

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.cache.vectors import Vectors
from lore_notion.model.documents import SEPARATOR
from lore_notion.recall.embedder import Embedder
from lore_notion.recall.passages import as_embedded, passages

# For each, where its vectors go, its ticket, its key, and the texts to embed.
Waiting = Iterator[tuple[Vectors, int, int, list[str]]]

STORED = np.float16
_ROWS_AT_ONCE = 200


def adopt_model(cache: Cache, embedder: Embedder, *, rebuild: bool = False) -> None:
    """Have every row embedded again if another model made the vectors."""
    if rebuild or cache.state.get(StateKey.VECTOR_MODEL) != embedder.model.identity:
        with cache.transaction():
            if rebuild or cache.state.get(StateKey.VECTOR_MODEL) is not None:
                cache.vectors.drop_all()
                cache.passages.vectors.drop_all()
                cache.queue_missing_vectors()
            cache.state.set(StateKey.VECTOR_MODEL, embedder.model.identity)
            cache.state.set(StateKey.VECTOR_VERSION, uuid.uuid4().hex)


def made_by_another(cache: Cache, embedder: Embedder) -> bool:
    return cache.state.get(StateKey.VECTOR_MODEL) not in (None, embedder.model.identity)


def embed_batch(
    cache: Cache, embedder: Embedder, tokens: int, *, waits: bool = True, documents: bool = True
) -> int:
    """About `tokens` worth, newest first and rows before documents. Returns how many are done.

    Unless it `waits`, it gives the work up when another process is writing the cache, and leaves
    any row that alone is over the budget.
    """
    waiting = _waiting_rows(cache, None if waits else 8 * tokens)
    waiting = chain(waiting, _waiting_passages(cache)) if documents else waiting
    done: list[tuple[Vectors, int, int, list[tuple[bytes, bytes]]]] = []
    for stored, ticket, key, texts in waiting:
        vectors, used = _vectors(stored.of_row(key), embedder, texts)
        done.append((stored, ticket, key, vectors))
        if (tokens := tokens - used) <= 0:
            break

    def store() -> None:
        if cache.state.get(StateKey.VECTOR_MODEL) == embedder.model.identity:
            for stored, ticket, key, vectors in done:
                stored.put(ticket, key, vectors)
        else:
            done.clear()  # another process has changed the model meanwhile

    if done and waits:
        with cache.transaction(durable=False):
            store()
    elif done and not cache.db.if_unlocked(store):
        return 0
    return len(done)


def _waiting_rows(cache: Cache, longest: int | None) -> Waiting:
    for ticket, key in cache.vectors.waiting(_ROWS_AT_ONCE):
        row = cache.rows.at(key)
        if not (row and row.live):
            yield cache.vectors, ticket, key, []
        elif longest is None or len(row.body) <= longest:
            yield cache.vectors, ticket, key, [as_embedded(row.title, p) for p in passages(row)]


def _waiting_passages(cache: Cache) -> Waiting:
    for ticket, key in cache.passages.vectors.waiting(_ROWS_AT_ONCE):
        texts = []
        if found := cache.passages.get(key):
            title, heading, text = found[1]
            texts = [as_embedded(SEPARATOR.join(filter(None, [title, heading])), text)]
        yield cache.passages.vectors, ticket, key, texts


def _vectors(
    held: dict[bytes, bytes], embedder: Embedder, texts: list[str]
) -> tuple[list[tuple[bytes, bytes]], int]:
    vectors, tokens = [], 0
    size = embedder.width * np.dtype(STORED).itemsize
    for text in texts:
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()
        if not isinstance(held.get(digest), bytes) or len(held[digest]) != size:
            vector, used = embedder.passage(text)
            held[digest], tokens = vector.astype(STORED).tobytes(), tokens + used
        vectors.append((digest, held[digest]))
    return vectors, tokens
