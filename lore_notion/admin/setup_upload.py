"""Copies a local vault into the cache of the page that it is being uploaded to.

Rows keep their provisional ids. The receiving cache notes how far into the local journal it has
got, in the same transaction, so a repeated run brings only what was written since.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Self

from lore_notion.cache.copy import copy_to
from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.files.atomic import private_folder
from lore_notion.model.cells import refitted
from lore_notion.model.change import Cause
from lore_notion.model.errors import SyncError
from lore_notion.model.row import Row
from lore_notion.model.values import picked
from lore_notion.runtime.locks import running_daemon
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings

_DRAFT = "arriving.db"
_SIDE_FILES = ("", "-wal", "-shm", "-journal")


def local_folder(settings: Settings) -> Path | None:
    """The folder of the project's local vault, if this machine has one."""
    if not settings.vault.local_id:
        return None
    vault = settings.vault.model_copy(update={"page_id": None})
    folder = settings.model_copy(update={"vault": vault}).vault_folder
    return folder if (folder / CACHE_FILE).exists() else None


def require_idle(settings: Settings) -> None:
    """A daemon would go on serving the local vault's file after it is gone."""
    if (folder := local_folder(settings)) and (daemon := running_daemon(folder)):
        raise SyncError(
            f"A daemon is serving the local vault (process {daemon.pid}).",
            hint="Stop it, run this command again, then start it again.",
        )


class LocalVault:
    """With no local vault on this machine, every method does nothing."""

    def __init__(self, settings: Settings) -> None:
        self._folder = local_folder(settings)
        self._cache = Cache(self._folder / CACHE_FILE) if self._folder else None
        self._progress_key = StateKey.UPLOADED_THROUGH.of(settings.vault.local_id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._cache:
            self._cache.close()

    def seed(self, folder: Path) -> None:
        """A page with no cache here yet gets a copy of the local one, history and all."""
        if self._cache is None or (folder / CACHE_FILE).exists():
            return
        draft = private_folder(folder) / _DRAFT
        for name in (_DRAFT, CACHE_FILE):  # what an interrupted run may have left
            for suffix in _SIDE_FILES:
                (folder / f"{name}{suffix}").unlink(missing_ok=True)
        copy_to(self._cache, draft)
        copy = Cache(draft)
        try:
            with copy.transaction():
                copy.state.set(self._progress_key, copy.journal.last_id())
        finally:
            copy.close()
        draft.rename(folder / CACHE_FILE)

    def copy_changes(self, vault: OpenVault) -> int:
        """Copies what `vault` lacks. Returns how many live rows the local vault has."""
        if self._cache is None:
            return 0
        cause = replace(vault.cause("carried over from a local vault"), bulk=True)
        with self._cache.snapshot(), vault.cache.transaction():
            since, latest = vault.cache.state.get(self._progress_key), self._cache.journal.last_id()
            if since != latest:
                keys = [
                    _copy_row(self._cache, row, since or 0, vault, cause)
                    for row in self._cache.rows.each()
                ]
                # Only now is every link's target here, for its row to wait for.
                for key in keys:
                    if row := vault.cache.rows.at(key):
                        vault.store.requeue(row)
                vault.cache.state.set(self._progress_key, latest)
            return sum(self._cache.rows.counts().values())

    def erase(self) -> None:
        """A copy left behind would be out of reach of `lore purge` and `lore forget`."""
        if self._cache and self._folder:
            self._cache.close()
            (self._folder / CACHE_FILE).unlink()
            shutil.rmtree(self._folder, ignore_errors=True)


def _copy_row(local: Cache, row: Row, since: int, vault: OpenVault, cause: Cause) -> int:
    store, held = vault.store, vault.cache.rows.get(row.id)
    if held is None:
        database = vault.cache.state.binding().database_for(row.collection)
        new = replace(row, key=0, database=database, local=refitted(store.current_ids(row.local)))
        return store.save(new, None, cause).key
    # The row may have changed in Notion since it came, so only what changed locally is set.
    changes = [change for change in local.journal.of_row(row.key) if change.id > since]
    if names := {name: None for change in changes for name in change.after}:
        patch = store.current_ids(picked(row.local, names))
        store.save(replace(held, local=refitted(held.local | patch)), held, cause)
    return held.key
