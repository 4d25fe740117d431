"""Results that a process which stays up can reuse until a row changes."""

from collections.abc import Callable
from typing import Any, TypeVar

from lore_notion.cache.database import Database

T = TypeVar("T")

_MOST_RESULTS = 100


class Reuse:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._last_change = None
        self._results: dict[str, Any] = {}

    def __call__(self, inputs: tuple[object, ...], compute: Callable[[], T]) -> T:
        """`inputs` has all that the result depends on, other than the rows. Do not change it."""
        if self._db.connection.in_transaction:  # which may yet be rolled back
            return compute()
        # Pruning changes the journal's oldest entry. A row that gets its page id adds an alias.
        last_change = self._db.one(
            """SELECT (SELECT min(id) FROM journal), (SELECT max(rowid) FROM aliases), seq
               FROM sqlite_sequence WHERE name = 'journal'"""
        )
        if last_change != self._last_change or len(self._results) > _MOST_RESULTS:
            self._last_change, self._results = last_change, {}
        if (key := repr(inputs)) not in self._results:
            self._results[key] = compute()
        result: T = self._results[key]
        return result
