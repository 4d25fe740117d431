"""Snapshots: a whole backup for this machine, or the bodies alone for a teammate's."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from lore_notion.cache.file import CACHE_FILE, Cache, remove_file
from lore_notion.cache.seed import Seed, SeedPage, require_complete, write_seed
from lore_notion.cache.state_keys import StateKey
from lore_notion.document.stored import from_notion
from lore_notion.document.tree import Version
from lore_notion.files.atomic import private_folder
from lore_notion.model.errors import CacheDamaged, InvalidInput, SyncError
from lore_notion.model.outgoing import FROM_BACKUP, SendKind
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.text import count_of
from lore_notion.model.time import Clock
from lore_notion.notion.pages import Body
from lore_notion.runtime.locks import running_daemon, syncer_lock
from lore_notion.runtime.sync_now import make_engine, sync_once
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings
from lore_notion.store.store import Store
from lore_notion.sync.engine import PassLimits
from lore_notion.sync.progress import last_sync_at

_BATCH = 200


def back_up(vault: OpenVault, path: Path) -> None:
    with _written_atomically(path) as partial:
        vault.cache.copy_to(partial)
        with closing(Cache(partial)) as copy:
            copy.check_file()  # a damaged copy must not take a sound one's place
            with copy.transaction():
                # Whoever restores it reads the sources with their own token.
                copy.documents.clear()
                copy.state.set(StateKey.BACKUP_OF, vault.folder.name)


def share(vault: OpenVault, path: Path) -> int:
    """Returns how many bodies it holds."""
    with _written_atomically(path) as partial, vault.cache.snapshot():
        return write_seed(partial, _about(vault), _up_to_date_pages(vault.cache))


@contextmanager
def _written_atomically(path: Path) -> Iterator[Path]:
    partial = path.with_name(f"{path.name}.partial")
    remove_file(partial)
    try:
        yield partial
        partial.replace(path)
    finally:
        remove_file(partial)


def _about(vault: OpenVault) -> dict[str, Any]:
    """A stored body is v1 text, whichever version the machine talks to Notion in."""
    model = vault.cache.state.get(StateKey.VECTOR_MODEL)
    return {"vault": vault.settings.vault.page_id, "markdown": Version.V1, "model": model}


def _up_to_date_pages(cache: Cache) -> Iterator[SeedPage]:
    for row in cache.rows.each():
        page, base = cache.pages.get(row.key), row.base
        if (
            page
            and base is not None
            and page.body_read_at
            and not page.body_due
            and not page.unrendered
            and not row.hidden
            and ARCHIVED not in base
        ):
            # Vectors are of the local text, so those of a row with a pending change stay here.
            vectors = [*cache.vectors.of_row(row.key).items()] if row.local == base else []
            yield SeedPage(
                row.id, page.stamp, page.body_read_at, page.truncated, base.get(BODY, ""), vectors
            )


def seed_from(vault: OpenVault, path: Path, tick: Callable[[], None]) -> int:
    """Lists the vault, and reads only the bodies that the seed lacks. Returns how many it took."""
    with closing(Seed(path)) as seed:
        try:
            theirs, ours = dict(json.loads(seed.about())), _about(vault)
        except (ValueError, TypeError):
            raise InvalidInput(f"{path} is damaged.", hint="Copy it again.") from None
        if theirs.get("vault") != ours["vault"]:
            raise InvalidInput(
                f"{path} is a snapshot of another vault.",
                hint="Restore it in a folder whose .lore.yaml is the same as its maker's.",
            )
        if ours["model"] is None:
            vault.cache.state.set(StateKey.VECTOR_MODEL, theirs.get("model"))
        cache, taken = vault.cache, 0

        def take() -> list[str]:
            """Returns the pages that are left to read."""
            nonlocal taken
            version = Version.V2 if theirs.get("markdown") == Version.V2 else Version.V1
            vectors = ours["model"] in (None, theirs.get("model"))
            taken += _take_bodies(vault, seed, version, vectors=vectors)
            return [row.id for row in map(cache.rows.at, cache.pages.unread()) if row]

        if last_sync_at(cache):
            take()
        else:
            _require_no_other_process(vault.folder)
            if errors := sync_once(vault, tick=tick, limits=PassLimits(False, take)).errors:
                raise SyncError(f"The vault could not be read. {errors[0]}")
        return taken


def _take_bodies(vault: OpenVault, seed: Seed, version: Version, *, vectors: bool) -> int:
    cache, engine, count = vault.cache, make_engine(vault, continuous=False, push=False), 0
    keys = iter(cache.pages.unread())
    with closing(engine.runner.gateway):
        while batch := [*islice(keys, _BATCH)]:
            with cache.transaction(durable=False):
                for row in filter(None, map(cache.rows.at, batch)):
                    state, page = cache.pages.get(row.key), seed.page(row.id)
                    if (
                        page
                        and state
                        and state.stamp == page.stamp
                        and state.body_due >= BodyDue.FIRST
                        and not state.body_read_at
                    ):
                        text = from_notion(page.body, version)
                        engine.reader.merger.merge_body(
                            row, Body(text, page.truncated, page.read_at)
                        )
                        count += 1
                        if vectors:
                            cache.vectors.preload(row.key, page.vectors)
    return count


def restore_backup(settings: Settings, path: Path, *, force: bool) -> Path | None:
    """Returns where the cache that it replaces is kept, if there was one."""
    folder = private_folder(settings.vault_folder)
    target, incoming = folder / CACHE_FILE, folder / f"{CACHE_FILE}.incoming"
    require_complete(path)
    _require_no_other_process(folder)
    with syncer_lock(folder).if_free(1):
        try:
            remove_file(incoming)
            incoming.touch(0o600)
            shutil.copyfile(path, incoming)
            _prepare_backup(incoming, path, settings)
            kept = _set_aside(settings, force=force) if target.exists() else None
            incoming.replace(target)
        finally:
            remove_file(incoming)
    return kept


def _prepare_backup(copy: Path, path: Path, settings: Settings) -> None:
    try:
        with closing(Cache(copy)) as cache:
            cache.check_file()
            if cache.state.get(StateKey.BACKUP_OF) != settings.vault_folder.name:
                raise InvalidInput(
                    f"{path} is not a backup of this vault.",
                    hint="Restore it in its own project's folder.",
                )
            cache.state.set(StateKey.MACHINE_ID, None)  # its maker may still be running
            if settings.vault.page_id:
                _park_pending_work(Store(cache, Clock()))
    except CacheDamaged:
        raise InvalidInput(f"{path} is damaged.", hint="Use an earlier backup.") from None


def _park_pending_work(store: Store) -> None:
    """Parks a backup's pending rows, since pushing them again could undo later edits.

    A pull then clears those that Notion already has, and a person decides on the rest.
    """
    cache = store.cache
    with cache.transaction():
        for run in cache.runs.unfinished():
            cache.runs.drop_steps(run.id)
        for row in filter(None, map(cache.rows.at, cache.outbox.row_keys())):
            send = cache.outbox.send_of(row.key)
            if not (send and send.kind is SendKind.PURGE):
                cache.outbox.close_send(row.key)
                store.requeue(row)
                store.park(row, FROM_BACKUP)


def _set_aside(settings: Settings, *, force: bool) -> Path:
    try:
        with OpenVault(settings) as vault:
            lost = only_here(vault)
            # Marked as a backup, so that it can be put back.
            vault.cache.state.set(StateKey.BACKUP_OF, vault.folder.name)
    except CacheDamaged:
        lost = []
    if lost and not force:
        raise InvalidInput(
            f"This machine has {' and '.join(lost)} that the backup may lack.",
            hint="Run `lore sync` first, or add --force: the present cache is kept beside it.",
        )
    target = settings.vault_folder / CACHE_FILE
    kept = target.with_name(f"{CACHE_FILE}.replaced-{time.time_ns()}")
    for ending in ("", "-wal", "-shm"):
        if (part := target.with_name(target.name + ending)).exists():
            part.replace(kept.with_name(kept.name + ending))
    return kept


def _require_no_other_process(folder: Path) -> None:
    with syncer_lock(folder).if_free(1) as free:
        if not free or running_daemon(folder):
            raise InvalidInput(
                "Another process is serving this vault.",
                hint="Run `lore daemon stop`, close any assistant that uses it, and try again.",
            )


def only_here(vault: OpenVault) -> list[str]:
    """What only this machine has, as phrases such as "2 pending rows"."""
    cache = vault.cache
    pending = set(cache.outbox.row_keys())
    others = (cache.rows.at(key) for key in cache.rows.unconfirmed() if key not in pending)
    counts = {
        "pending row": len(pending),
        "conflict": cache.conflicts.count(),
        "unshared row": sum(bool(row and row.live) for row in others),
    }
    return [count_of(count, noun) for noun, count in counts.items() if count]
