"""Reads for a check of the whole cache, which cannot afford a query for each row."""

from collections.abc import Collection, Iterator
from copy import copy

from lore_notion.cache.database import dumps
from lore_notion.cache.file import Cache
from lore_notion.cache.outbox import Outbox
from lore_notion.cache.rows import Rows
from lore_notion.cache.state import State
from lore_notion.model.binding import Binding
from lore_notion.model.outgoing import OutboxEntry
from lore_notion.model.row import Row

_BATCH = 500


def readiness(cache: Cache, row_keys: Collection[int]) -> dict[int, bool]:
    """For those of these rows that are in the outbox, whether each is ready to be pushed."""
    sql = "SELECT row_key, ready FROM json_each(?) CROSS JOIN outbox ON row_key = value"
    return {key: bool(ready) for key, ready in cache.db.all(sql, [dumps([*row_keys])])}


def queued_without_row(cache: Cache) -> list[int]:
    """The keys that have an outbox entry but no row."""
    return cache.db.column("SELECT row_key FROM outbox WHERE row_key NOT IN (SELECT key FROM rows)")


def rows_with_several_lines(cache: Cache) -> Iterator[Row]:
    """The live rows whose body has a line break, in the order stored."""
    last = 0
    clause = "key > ? AND instr(body, char(10)) ORDER BY key LIMIT ?"
    while batch := cache.rows.select(clause, [last, _BATCH]):
        yield from (row for row in batch if row.live)
        last = batch[-1].key


def read_once(cache: Cache) -> Cache:
    """A view that reads the binding, and each row or outbox entry that is asked for, only once.

    It does not see later writes, so keep it no longer than the snapshot or transaction.
    """
    view = copy(cache)
    view.state, view.rows, view.outbox = _State(cache), _Rows(cache), _Outbox(cache)
    return view


class _State(State):
    def __init__(self, cache: Cache) -> None:
        super().__init__(cache.db)
        self._read = cache.state.binding()

    def binding(self) -> Binding:
        return self._read


class _Rows(Rows):
    def __init__(self, cache: Cache) -> None:
        super().__init__(cache.db, cache.keywords, cache.fact_words, cache.vectors)
        self._read: dict[str, Row | None] = {}

    def get(self, row_id: str) -> Row | None:
        if row_id not in self._read:
            self._read[row_id] = super().get(row_id)
        return self._read[row_id]


class _Outbox(Outbox):
    def __init__(self, cache: Cache) -> None:
        super().__init__(cache.db)
        self._read: dict[int, OutboxEntry | None] = {}

    def get(self, row_key: int) -> OutboxEntry | None:
        if row_key not in self._read:
            self._read[row_key] = super().get(row_key)
        return self._read[row_key]
