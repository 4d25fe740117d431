"""Fetching the search model, and embedding what waits for it."""

from dataclasses import dataclass

from lore_notion.model.text import count_of
from lore_notion.model.time import duration
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.recall import models
from lore_notion.recall.searcher import embedder_for
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.indexer import BATCH_TOKENS
from lore_notion.runtime.locks import index_lock
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings

_PROGRESS_EVERY_S = 3.0


@dataclass(frozen=True, kw_only=True)
class IndexInput:
    rebuild: bool = p.flag("Make the keyword index and every vector afresh.")


class IndexResult(Result):
    model: str | None
    embedded: int  # rows
    waiting: int
    passages: int


@operation("index", mcp=False, admin=True, example={})
def index(session: VaultSession, given: IndexInput) -> Answer[IndexResult]:
    """Fetch the search model if need be, and embed the memories and documents that wait for it.

    The daemon does the same in the background. It can be stopped at any time, and goes on from
    there.
    """
    settings, cache = session.settings, session.cache
    if given.rebuild:
        cache.rebuild_indexes()
    model = settings.recall.model if settings.env.embeddings else None
    embedded = _embed(session.vault, session.frontend, given.rebuild) if model else 0
    waiting, passages = cache.unembedded(), cache.vectors.count() + cache.passages.vectors.count()
    return Answer(
        f"Embedded {count_of(embedded, 'row')}, for {count_of(passages, 'passage')} in all."
        if model
        else "LORE_EMBEDDINGS is off, so search uses keywords, which need no more indexing.",
        {"model": model, "embedded": embedded, "waiting": waiting, "passages": passages},
    )


def fetch_model(settings: Settings, frontend: Frontend) -> models.Model:
    if models.locate(settings) is None:
        frontend.note(
            f"Fetching the search model {settings.recall.model}. LORE_EMBEDDINGS=off does without."
        )
    return models.download(settings)


def _embed(vault: OpenVault, frontend: Frontend, rebuild: bool) -> int:
    from lore_notion.recall.indexing import adopt_model, embed_batch

    cache, clock, model = vault.cache, vault.clock, fetch_model(vault.settings, frontend)
    try:
        embedder = embedder_for(model)
    except models.ModelError:
        if not rebuild:
            raise
        embedder = embedder_for(models.download(vault.settings, again=True))
    adopt_model(cache, embedder, rebuild=rebuild)
    cache.queue_missing_vectors()
    rows, total, began = cache.vectors.backlog(), cache.unembedded(), clock.monotonic()
    lock, due = index_lock(vault.folder), began + _PROGRESS_EVERY_S
    with frontend.status_line() as show:
        while left := cache.unembedded():
            with lock.if_free(1) as ours:  # else the daemon is at it
                if ours:
                    adopt_model(cache, embedder)
                    embed_batch(cache, embedder, BATCH_TOKENS)
            if (now := clock.monotonic()) >= due and left < total:
                due = now + _PROGRESS_EVERY_S
                left_s = left * (now - began) / (total - left)
                show(f"Embedding: {left:,} to go, about {duration(left_s)} left")
    return rows
