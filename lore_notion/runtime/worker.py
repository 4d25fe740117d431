"""Serves calls for a process that stays up. One thread owns the connection and loaded vectors."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from lore_notion.model.errors import LoreError
from lore_notion.recall.models import Model
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.visibility import recallable

if TYPE_CHECKING:
    from lore_notion.recall.embedder import Embedder

T = TypeVar("T")


class Worker:
    def __init__(self, *, beside_daemon: bool = False) -> None:
        """With `beside_daemon`, it uses the daemon's search model for as long as one runs."""
        self._is_beside_daemon = beside_daemon
        self._thread = ThreadPoolExecutor(1, "worker")
        self._vault: OpenVault | None = None

    def submit(self, work: Callable[[], T]) -> Future[T]:
        return self._thread.submit(work)

    def vault(self, settings: Settings) -> OpenVault:
        """For work that was submitted: the vault as a caller with these settings sees it."""
        vault = self._vault
        if vault is None or vault.folder != settings.vault_folder or vault.file.has_changed():
            self._close_vault()
            vault = self._vault = OpenVault(settings)
            vault.searcher.beside_indexer = True
            if self._is_beside_daemon:
                vault.searcher.make_embedder = _daemon_embedder
        elif vault.settings.recall != settings.recall:
            vault.searcher.forget_model()
        vault.settings = vault.searcher.settings = settings
        return vault

    def warm_up(self, settings: Settings) -> None:
        """Load the model and the vectors now, so that the first search does not wait for them."""

        def work() -> None:
            with suppress(LoreError):  # the first call will get the same error, and report it
                session = self.vault(settings).session()
                session.searcher.warm_up(recallable(session, project_in_view(session, None)))

        self.submit(work)

    def close(self) -> None:
        self.submit(self._close_vault)
        self._thread.shutdown()

    def _close_vault(self) -> None:
        if self._vault:
            self._vault.close()
            self._vault = None


def _daemon_embedder(model: Model) -> "Embedder":
    from lore_notion.recall.daemon_embedder import DaemonEmbedder  # it imports numpy

    return DaemonEmbedder(model)


class Workers:
    """Several, so that one slow piece of work holds up no other."""

    def __init__(self, count: int) -> None:
        self._load = {Worker(): 0 for _ in range(count)}
        self._lock = threading.Lock()

    def submit(self, work: Callable[[Worker], T]) -> Future[T]:
        """The first idle one takes it, as that one is the likeliest to have results to reuse."""
        with self._lock:
            worker = min(self._load, key=self._load.__getitem__)
            self._load[worker] += 1

        def counted() -> T:
            try:
                return work(worker)
            finally:
                with self._lock:
                    self._load[worker] -= 1

        return worker.submit(counted)

    def close(self) -> None:
        for worker in self._load:
            worker.close()
