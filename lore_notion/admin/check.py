"""Checks a vault's cache, against itself and against Notion, and repairs what it can."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.rebuild import RebuiltCache, rebuild_cache
from lore_notion.model.errors import CacheDamaged, CacheError
from lore_notion.model.time import Clock, iso
from lore_notion.runtime.locks import syncer_lock
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings
from lore_notion.store.store import Store
from lore_notion.sync import invariants
from lore_notion.sync.invariants import Violation

_INDEX_BROKEN = Violation("indexes-match-rows", None, "The keyword index is damaged.")


def rebuild_if_damaged(settings: Settings) -> RebuiltCache | None:
    path = settings.vault_folder / CACHE_FILE
    if not path.exists() or _is_readable(settings):
        return None
    with syncer_lock(settings.vault_folder).if_free(1) as free:
        if not free:
            raise CacheError(
                "The cache is damaged, and another process is syncing it.",
                hint="Stop the daemon and any `lore mcp`, then run this again.",
            )
        stamp = iso(Clock().now()).replace(":", "").replace(".", "")
        rebuilt = rebuild_cache(path, f"damaged-{stamp}")
        with closing(Cache(path)) as cache:
            # The queue may be among what was lost, and it follows from the rows.
            Store(cache, Clock()).rebind(cache.state.binding())
    return rebuilt


def _is_readable(settings: Settings) -> bool:
    try:
        with OpenVault(settings) as vault:
            vault.cache.check_file()
            vault.cache.state.binding()
            for row in vault.cache.rows.each():
                vault.cache.journal.of_row(row.key)
    except CacheDamaged:
        return False
    return True


def check_vault(
    vault: OpenVault, *, deep: bool, repair: bool, progress: Callable[[int], None]
) -> tuple[list[Violation], int]:
    """The violations that remain, and how many were repaired."""
    vault.cache.check_file()
    found, repaired = _local(vault.cache), 0
    if found and repair:
        invariants.repair(vault.store, found)
        repaired, found = len(found), _local(vault.cache)
        repaired -= len(found)
    if not deep or vault.is_local:
        return found, repaired
    differences = _compare(vault, progress)
    if differences and repair:
        _read_again(vault, differences)
        count, differences = len(differences), _compare(vault, progress)
        repaired += count - len(differences)
    return [*found, *differences], repaired


def _local(cache: Cache) -> list[Violation]:
    is_sound = cache.keywords.is_sound() and cache.passages.is_sound()
    return invariants.violations(cache) if is_sound else [_INDEX_BROKEN]


def _compare(vault: OpenVault, progress: Callable[[int], None]) -> list[Violation]:
    from lore_notion.runtime.connect import connect
    from lore_notion.sync.deep_check import MATCHES_NOTION, compare_with_notion

    if not vault.cache.state.binding().sources:
        return [Violation(MATCHES_NOTION, None, "This machine has not synced the vault yet.")]
    runner = connect(vault.settings, clock=vault.clock, transport=vault.transport)
    with closing(runner.gateway):
        return compare_with_notion(vault.cache, runner, progress)


def _read_again(vault: OpenVault, differences: list[Violation]) -> None:
    from lore_notion.runtime.sync_now import sync_once

    state = vault.cache.state
    invariants.repair(vault.store, differences)
    for database in state.binding().sources:
        state.set_watermarks(database, replace(state.watermarks(database), relist=True))
    sync_once(vault, full=True)
