"""What was read on this machine: how often each row, and the queries that found them."""

from collections.abc import Collection
from dataclasses import dataclass

from lore_notion.cache.database import Database, dumps


@dataclass(frozen=True, slots=True)
class LoggedQuery:
    at: float
    query: str
    session: str
    project: str
    row_keys: list[int]


class Usage:
    def __init__(self, db: Database) -> None:
        self._db = db

    def count(self, row_keys: Collection[int], today: str) -> None:
        sql = """INSERT INTO usage VALUES (?1, 1, ?2)
                 ON CONFLICT DO UPDATE SET reads = reads + 1, last_read = ?2"""
        self._db.run_many(sql, [(key, today) for key in row_keys])

    def of_row(self, row_key: int) -> tuple[int, str | None]:
        """How often it was read, and the day of the last time."""
        found = self._db.one("SELECT reads, last_read FROM usage WHERE row_key = ?", [row_key])
        return found or (0, None)

    def read_since(self, day: str) -> list[tuple[int, str]]:
        return self._db.all("SELECT row_key, last_read FROM usage WHERE last_read >= ?", [day])

    def log(self, query: LoggedQuery) -> None:
        values = [query.at, query.query, query.session, query.project, dumps(query.row_keys)]
        self._db.run("INSERT INTO queries VALUES (NULL, ?, ?, ?, ?, ?)", values)

    def queries(self, limit: int) -> list[LoggedQuery]:
        """Newest first."""
        found = self._db.all("SELECT * FROM queries ORDER BY id DESC LIMIT ?", [limit])
        return [
            LoggedQuery(at, query, session, project, self._db.loads(keys))
            for _, at, query, session, project, keys in found
        ]

    def prune(self, made_before: float, keep: int) -> None:
        self._db.run("DELETE FROM queries WHERE at < ?", [made_before])
        self._db.run("DELETE FROM queries WHERE id <= (SELECT max(id) FROM queries) - ?", [keep])

    def erase_queries_of(self, row_key: int) -> None:
        """A query that found a row may well quote it."""
        sql = "DELETE FROM queries WHERE EXISTS (SELECT 1 FROM json_each(row_keys) WHERE value = ?)"
        self._db.run(sql, [row_key])
