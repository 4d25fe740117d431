"""The checkouts that enable `.lore.md`. They are listed in the cache for the daemon to watch."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings


def roots(cache: Cache) -> list[Path]:
    return [*map(Path, cache.state.get(StateKey.LORE_MD_ROOTS) or ())]


def add_checkout(cache: Cache, settings: "Settings") -> None:
    if (
        settings.lore_md.enabled
        and settings.config_root
        and settings.config_root not in roots(cache)
    ):
        cache.db.if_unlocked(lambda: _save_roots(cache, [*roots(cache), settings.config_root]))


def remove_checkout(cache: Cache, root: Path) -> None:
    _save_roots(cache, [other for other in roots(cache) if other != root])


def _save_roots(cache: Cache, checkouts: Sequence[Path | None]) -> None:
    cache.state.set(StateKey.LORE_MD_ROOTS, sorted({str(root) for root in checkouts}))
