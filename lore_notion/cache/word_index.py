"""The upkeep that every full-text index needs.

FTS5 writes a segment at each savepoint, and SQLite opens one for most `INSERT OR REPLACE` and
`RETURNING` statements. Those that run for every saved row therefore avoid both.
"""

from typing import ClassVar

from lore_notion.cache.database import Database
from lore_notion.model.words import TOKENIZER


class WordIndex:
    _name: ClassVar[str]
    _columns: ClassVar[str]

    def __init__(self, db: Database) -> None:
        self._db = db

    def is_current(self) -> bool:
        sql = "SELECT sql FROM sqlite_master WHERE name = ?"
        return bool(self._db.value(sql, [self._name]) == self._definition())

    def start_over(self) -> None:
        self._db.run(f"DROP TABLE IF EXISTS {self._name}")
        self._db.run(self._definition())

    def compact(self) -> None:
        """Deleted words stay in the index's segments until these are merged."""
        self._db.run(f"INSERT INTO {self._name} ({self._name}) VALUES ('optimize')")

    def _definition(self) -> str:
        return f"CREATE VIRTUAL TABLE {self._name} USING fts5({self._columns}, {TOKENIZER})"
