"""Some rows, and what the rest of the cache holds about them, for the invariants to compare."""

from collections.abc import Sequence
from functools import cached_property

from lore_notion.cache.file import Cache
from lore_notion.cache.inspection import read_once, readiness
from lore_notion.cache.journal import Replay
from lore_notion.model.progress import PageState
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.store.pending import Outgoing, outgoing


class RowBatch:
    """Each part is read for all the rows when it is first asked for, and is by row key."""

    def __init__(self, cache: Cache, rows: Sequence[Row]) -> None:
        self._cache = read_once(cache)
        self._rows = rows
        self._keys = [row.key for row in rows]
        self._outgoing: dict[int, Outgoing] = {}

    def outgoing(self, row: Row) -> Outgoing:
        if row.key not in self._outgoing:
            self._outgoing[row.key] = outgoing(self._cache, row)
        return self._outgoing[row.key]

    @cached_property
    def pages(self) -> dict[int, PageState]:
        return self._cache.pages.of_rows(self._keys)

    @cached_property
    def queued(self) -> dict[int, bool]:
        """The rows in the outbox, and whether each is ready."""
        return readiness(self._cache, self._keys)

    @cached_property
    def unconfirmed(self) -> set[int]:
        """The rows with a write that Notion has not confirmed."""
        return {send.row_key for send in self._cache.outbox.sends()}

    @cached_property
    def replays(self) -> dict[int, Replay]:
        return self._cache.journal.replays(self._keys)

    @cached_property
    def stale_indexes(self) -> dict[int, list[str]]:
        registered = [row for row in self._rows if row.database in COLLECTIONS]
        return self._cache.rows.stale_indexes(registered)
