"""What follows sync without any request: warning of a bulk edit, and keeping the cache bounded."""

from lore_notion.cache.state_keys import EVENT_PREFIX, Notice, StateKey
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S, MINUTE_S, floor_minute, iso
from lore_notion.store.erase import scrub_if_due
from lore_notion.store.store import Store
from lore_notion.sync.context import Context

_BULK_WINDOW_S = 30 * MINUTE_S
_BULK_ROWS = 10
_BULK_SHARE = 0.2
_EVENTS_KEPT_S = 7 * DAY_S


def after_pull(context: Context) -> None:
    cache = context.cache
    scrub_if_due(context.store)
    handled_at = cache.state.get(StateKey.BULK_EDIT_HANDLED_AT) or 0
    count, since = cache.journal.pulled_edits(max(handled_at, context.clock.now() - _BULK_WINDOW_S))
    if count >= _BULK_ROWS and count >= _BULK_SHARE * sum(cache.rows.counts().values()):
        start = f"{iso(floor_minute(since))[:16]}Z"
        context.notice(
            Notice.BULK_EDIT,
            f"{count_of(count, 'row')} were changed or removed in Notion, a large share of the "
            f"vault. If that was a mistake, `lore restore --since {start}` shows how to undo it. "
            "Add --by to undo only one person's edits.",
        )


def prune(store: Store, journal_days: float) -> None:
    cache, now = store.cache, store.clock.now()
    scrub_if_due(store)
    with cache.transaction(durable=False):
        cache.journal.prune(now - journal_days * DAY_S)
        cache.runs.prune(now - journal_days * DAY_S)
        cache.dreams.prune(now - journal_days * DAY_S, now)
        cache.state.expire_notices(EVENT_PREFIX, now - _EVENTS_KEPT_S)
