"""What pull still has to do for each page: bodies to read, and pages to refetch."""

from collections.abc import Collection
from operator import attrgetter
from typing import Any

from lore_notion.cache.database import Database, dumps
from lore_notion.model.progress import BodyDue, PageState

# A body is read only for a live page that needs no refetch, in a database that we can reach.
_EARLIEST = "SELECT " + ", ".join(
    f"(SELECT min(stamp) FROM pages WHERE body_due > 0 AND body_due = {due:d})"
    for due in BodyDue
    if due
)
_READABLE = """
    SELECT key, id FROM pages CROSS JOIN rows ON key = row_key
    WHERE {} AND state = 'live' AND home IN (SELECT value FROM json_each(?))
      AND id NOT IN (SELECT value FROM json_each(?)) AND id NOT IN (SELECT id FROM doubts)
      AND key NOT IN (SELECT row_key FROM sends)
    ORDER BY {} LIMIT 1
"""


_COLUMNS = attrgetter(*PageState.__match_args__)


class Pages:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, row_key: int) -> PageState | None:
        found = self._db.one("SELECT * FROM pages WHERE row_key = ?", [row_key])
        return _page(*found) if found else None

    def of_rows(self, row_keys: Collection[int]) -> dict[int, PageState]:
        """By row key. A row that has no page is left out."""
        sql = "SELECT pages.* FROM json_each(?) CROSS JOIN pages ON row_key = value"
        return {found[0]: _page(*found) for found in self._db.all(sql, [dumps([*row_keys])])}

    def awaits_first_body(self, row_key: int) -> bool:
        """Whether the row came from Notion, and only its cells have been read."""
        page = self.get(row_key)
        return bool(page and page.body_due and not page.body_read_at and not page.unrendered)

    def unread(self) -> list[int]:
        """The keys of the rows whose bodies have never been read."""
        sql = "SELECT row_key FROM pages WHERE body_due > 0 AND NOT body_read_at AND NOT unrendered"
        return self._db.column(sql)

    def put(self, page: PageState) -> None:
        self._db.run(
            "INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", _COLUMNS(page)
        )

    def next_body(
        self,
        due: BodyDue,
        databases: Collection[str],
        busy: Collection[str],
        stamp_before: float,
        among: Collection[str] | None,
    ) -> str | None:
        """The most recently edited page whose body is due for this reason."""
        chosen = "" if among is None else "AND +id IN (SELECT value FROM json_each(?))"
        sql = _READABLE.format(
            f"body_due > 0 AND body_due = ? AND stamp <= ? {chosen}", "stamp DESC"
        )
        lists = [databases, busy] if among is None else [among, databases, busy]
        found = self._db.one(sql, [due, stamp_before, *(dumps([*each]) for each in lists)])
        return found[1] if found else None

    def earliest_stamps(self) -> dict[int, float]:
        """For each `BodyDue` reason in use, its oldest stamp. The engine asks at every step."""
        return {
            due: stamp for due, stamp in enumerate(self._db.one(_EARLIEST), 1) if stamp is not None
        }

    def stalest_body(
        self, databases: Collection[str], busy: Collection[str], read_before: float
    ) -> str | None:
        sql = _READABLE.format("body_read_at > 0 AND body_read_at < ?", "body_read_at")
        found = self._db.one(sql, [read_before, dumps([*databases]), dumps([*busy])])
        return found[1] if found else None

    def bodies_due(self, at_least: BodyDue) -> int:
        sql = """SELECT count(*) FROM pages CROSS JOIN rows ON key = row_key
                 WHERE body_due > 0 AND body_due >= ? AND state = 'live'"""
        return int(self._db.value(sql, [at_least]))

    def stop_waiting_for_minute(self, read_before: float) -> None:
        """Stop waiting for the minute to close on bodies not read since `read_before`."""
        sql = """UPDATE pages SET body_due = ?
                 WHERE body_due > 0 AND body_due = ? AND body_read_at < ?"""
        self._db.run(sql, [BodyDue.BACKGROUND, BodyDue.SAME_MINUTE, read_before])

    def reread_bodies(self) -> None:
        sql = "UPDATE pages SET body_due = ? WHERE body_due = 0 AND body_read_at > 0"
        self._db.run(sql, [BodyDue.BACKGROUND])

    def queue_refetch(self, page_id: str, database: str) -> None:
        """Note that only fetching this page can tell what it holds."""
        sql = "INSERT INTO doubts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET raised = raised + 1"
        self._db.run(sql, [page_id, database])

    def any_unlisted(self, database: str, listing: int) -> bool:
        sql = """SELECT 1 FROM pages CROSS JOIN rows ON row_key = key
                 WHERE listing < ? AND home = ? AND state = 'live' LIMIT 1"""
        return bool(self._db.value(sql, [listing, database]))

    def refetch_unlisted(self, database: str, listing: int) -> None:
        self._db.run(
            """INSERT INTO doubts SELECT id, home, 1 FROM rows JOIN pages ON row_key = key
               WHERE home = ? AND listing < ? AND state = 'live'
               ON CONFLICT DO UPDATE SET raised = raised + 1""",
            [database, listing],
        )

    def next_refetch(
        self, databases: Collection[str], busy: Collection[str]
    ) -> tuple[str, str, int] | None:
        """A page id, its database, and how many times it was queued."""
        sql = """SELECT * FROM doubts WHERE home IN (SELECT value FROM json_each(?))
                 AND id NOT IN (SELECT value FROM json_each(?))
                 AND id NOT IN (SELECT id FROM sends JOIN rows ON key = row_key)
                 ORDER BY rowid LIMIT 1"""
        found: tuple[str, str, int] | None = self._db.one(
            sql, [dumps([*databases]), dumps([*busy])]
        )
        return found

    def refetches_of(self, page_id: str) -> int:
        return int(self._db.value("SELECT raised FROM doubts WHERE id = ?", [page_id]) or 0)

    def clear_refetch(self, page_id: str, times_queued: int) -> None:
        """A page that was queued again during the fetch stays queued: the answer may be too old."""
        self._db.run("DELETE FROM doubts WHERE id = ? AND raised = ?", [page_id, times_queued])

    def orphans(self) -> list[int]:
        """The keys that have page state but no row."""
        return self._db.column("SELECT row_key FROM pages EXCEPT SELECT key FROM rows")

    def drop(self, row_key: int) -> None:
        self._db.run("DELETE FROM pages WHERE row_key = ?", [row_key])


def _page(key: int, stamp: float, listing: int, fetched_at: float, *rest: Any) -> PageState:
    due, read_at, truncated, unrendered, version = rest
    flags = (bool(truncated), bool(unrendered))
    return PageState(key, stamp, listing, fetched_at, BodyDue(due), read_at, *flags, version)
