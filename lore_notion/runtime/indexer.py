"""Embeds rows in the background, on a thread and a connection of its own."""

import threading
from collections.abc import Callable
from contextlib import closing

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.identity import FileIdentity
from lore_notion.model.errors import LoreError
from lore_notion.recall import models
from lore_notion.recall.searcher import embedder_for
from lore_notion.runtime.locks import index_lock, running_daemon
from lore_notion.settings.load import Settings
from lore_notion.sync.context import Log

BATCH_TOKENS = 4_000
_IDLE_S = 0.5
_AFTER_FAILURE_S = 600.0


class Indexer:
    def __init__(self, settings: Callable[[], Settings], log: Log, *, manages_model: bool) -> None:
        """Only with `manages_model` does it download the model, or replace another's vectors."""
        self._settings = settings
        self._log = log
        self._manages_model = manages_model
        self._stopping = threading.Event()
        # A daemon thread, so that a download that hangs cannot keep the process alive.
        self._thread = threading.Thread(target=self._run, name="indexer", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *details: object) -> None:
        self._stopping.set()
        self._thread.join(3)

    def _run(self) -> None:
        while not self._stopping.is_set():
            settings = self._settings()
            try:
                self._index(settings)
                pause_s = 5.0
            except (LoreError, OSError) as error:
                self._log("WARNING", str(error))
                pause_s = _AFTER_FAILURE_S
            while pause_s > 0 and self._settings() is settings and not self._stopping.wait(_IDLE_S):
                pause_s -= _IDLE_S

    def _index(self, settings: Settings) -> None:
        """Until the settings change, the cache is replaced, or it is stopped."""
        if not self._manages_model and running_daemon(settings.vault_folder):
            return
        model = models.locate(settings)
        if model is None and self._manages_model and settings.env.embeddings:
            self._log("INFO", f"Downloading the search model {settings.recall.model}.")
            model = models.download(settings)
        if model is None:
            return
        from lore_notion.recall.indexing import adopt_model, embed_batch, made_by_another

        embedder, lock = embedder_for(model), index_lock(settings.vault_folder)
        with closing(Cache(settings.vault_folder / CACHE_FILE)) as cache:
            if made_by_another(cache, embedder) and not self._manages_model:
                return
            adopt_model(cache, embedder)
            file = FileIdentity(cache.db.path)
            while self._settings() is settings and not self._stopping.is_set():
                if file.has_changed():
                    return
                done = 0
                any_waiting = cache.vectors.waiting(1) or cache.passages.vectors.waiting(1)
                if any_waiting and not made_by_another(cache, embedder):
                    with lock.if_free() as ours:
                        done = embed_batch(cache, embedder, BATCH_TOKENS) if ours else 0
                if not done:
                    self._stopping.wait(_IDLE_S)
