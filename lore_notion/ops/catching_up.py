"""Asking Notion before an operation that can also work from the mirror as it is."""

from collections.abc import Iterable

from lore_notion.model.errors import LoreError
from lore_notion.runtime.session import VaultSession
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault import bookkeeping


def pull_dreams(session: VaultSession, max_age_s: float = 0) -> str:
    """Pulls every row, and the bodies of Dreams' records. Returns why not, if it could not."""
    from lore_notion.runtime.sync_now import sync_once
    from lore_notion.sync.engine import PassLimits

    vault, synced_at = session.vault, last_sync_at(session.cache)
    if vault.is_local or (synced_at and 0 <= session.now - synced_at < max_age_s):
        return ""

    def record_ids() -> list[str]:
        return [row.id for row in bookkeeping.records(session.cache, bookkeeping.DREAMS)]

    try:
        with session.frontend.sync_progress(vault) as tick:
            report = sync_once(vault, tick=tick, limits=PassLimits(False, record_ids))
    except LoreError as error:
        return error.message
    return "".join(report.errors[:1])


def check_trash(session: VaultSession, row_ids: Iterable[str]) -> bool:
    """Learns which pages have been deleted for good, so that an undo makes them again."""
    from lore_notion.runtime.sync_now import read_whole_pages

    try:
        read_whole_pages(session.vault, row_ids)
    except LoreError as error:
        session.warn(
            f"Notion could not be asked whether the trashed pages still exist. {error.message} "
            "Run this again once it can: a page that is gone is then made again."
        )
        return False
    return True
