"""What sync still has to ask Notion about documents."""

from collections.abc import Collection

from lore_notion.cache.database import Database, dumps
from lore_notion.model.documents import Need
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import DOCUMENTS

_FETCHED = ", ".join(f"'{name}'" for name, spec in DOCUMENTS.kinds.items() if spec.fetched)
# Nothing is asked about a tree that Notion does not show, or that nobody uses.
_ACTIVE = f"""kind IN ({_FETCHED})
    AND root NOT IN (SELECT id FROM document_roots WHERE lost_at OR unused_at)"""
_PAGES = f"kind IN ('page', 'row') AND {_ACTIVE}"
_HOLDS = "EXISTS (SELECT 1 FROM documents AS child WHERE child.parent = documents.id)"
_IN_SOURCE = "root IN (SELECT id FROM document_roots WHERE kind = 'source')"
_NOT_BUSY = "id NOT IN (SELECT value FROM json_each(?))"


class DocumentQueue:
    def __init__(self, db: Database) -> None:
        self._db = db

    def ask(self, document_ids: Collection[str], need: Need, due: BodyDue) -> None:
        sql = f"""UPDATE documents SET need = need | ?1, due = max(due, ?2), asked = asked | ?1
                  WHERE id IN (SELECT value FROM json_each(?3)) AND kind IN ({_FETCHED})"""
        self._db.run(sql, [need, due, dumps([*document_ids])])

    def begin(self, document_id: str) -> None:
        self._db.run("UPDATE documents SET asked = 0 WHERE id = ? AND asked", [document_id])

    def next(self, due: BodyDue, busy: Collection[str], stamp_before: float) -> str | None:
        """In the order that they were found, which puts a parent before what it holds."""
        sql = f"""SELECT id FROM documents WHERE due > 0 AND due = ? AND stamp <= ?
                  AND {_ACTIVE} AND {_NOT_BUSY} ORDER BY key LIMIT 1"""
        found: str | None = self._db.value(sql, [due, stamp_before, dumps([*busy])])
        return found

    def dues(self) -> list[BodyDue]:
        """Those in use, most pressing first. The engine asks at every step."""
        sql = "SELECT EXISTS (SELECT 1 FROM documents WHERE due > 0 AND due = ?)"
        return [due for due in sorted(BodyDue, reverse=True) if due and self._db.value(sql, [due])]

    def unread(self) -> int:
        sql = f"SELECT count(*) FROM documents WHERE due > 0 AND due >= ? AND {_ACTIVE}"
        return int(self._db.value(sql, [BodyDue.FIRST]))

    def stop_waiting_for_minute(self, read_before: float) -> None:
        sql = """UPDATE documents SET due = ?
                 WHERE due > 0 AND due < ? AND read_at < ? AND problem = ''"""
        self._db.run(sql, [BodyDue.FIRST, BodyDue.FIRST, read_before])

    def any_pages(self) -> bool:
        """Of the kinds that the vault's own polls say nothing about."""
        return bool(self._db.value(f"SELECT 1 FROM documents WHERE {_PAGES} LIMIT 1"))

    def page_count(self) -> int:
        return int(self._db.value(f"SELECT count(*) FROM documents WHERE {_PAGES}"))

    def stalest(self, read_before: float, busy: Collection[str], *, holder: bool) -> str | None:
        """The one that was read longest ago. A `holder` has others below it."""
        sql = f"""SELECT id FROM documents WHERE read_at < ? AND +due = 0 AND {_ACTIVE}
                  AND {_NOT_BUSY} {f"AND {_HOLDS}" if holder else ""} ORDER BY read_at LIMIT 1"""
        found: str | None = self._db.value(sql, [read_before, dumps([*busy])])
        return found

    def every(self) -> list[str]:
        return self._db.column(f"SELECT id FROM documents WHERE {_ACTIVE}")

    def holders(self) -> list[str]:
        """Those that hold others or could, and those that could not be read."""
        sql = f"""SELECT id FROM documents WHERE {_ACTIVE}
                  AND ({_HOLDS} OR kind NOT IN ('page', 'row') OR problem != '')"""
        return self._db.column(sql)

    def small_holders(self, most_children: int, limit: int) -> list[str]:
        """Stalest first. The vault's own databases and projects count only if they hold some."""
        sql = f"""SELECT id FROM documents WHERE {_ACTIVE}
                  AND ({_HOLDS} OR kind = 'data source' OR (id = root AND {_IN_SOURCE}))
                  AND (kind != 'data source' OR (SELECT count(*) FROM documents AS child
                                                 WHERE child.parent = documents.id) < ?)
                  ORDER BY read_at LIMIT ?"""
        return self._db.column(sql, [most_children, limit])

    def undated(self) -> list[str]:
        """Pages whose text has been read, which does not say when they were edited."""
        sql = f"SELECT id FROM documents WHERE stamp = 0 AND read_at > 0 AND +due = 0 AND {_PAGES}"
        return self._db.column(f"{sql} AND problem = ''")

    def note_listed(self, document_ids: Collection[str], at: float) -> None:
        sql = "UPDATE documents SET listed_at = ? WHERE id IN (SELECT value FROM json_each(?))"
        self._db.run(sql, [at, dumps([*document_ids])])

    def unlisted(self, since: float, *, listed_before: bool) -> list[str]:
        """Pages that search has not shown since then; if asked, only those that it once did."""
        sql = f"SELECT id FROM documents WHERE listed_at < ? AND listed_at >= ? AND {_PAGES}"
        return self._db.column(sql, [since, int(listed_before)])

    def unqueried(self, data_source_id: str, since: float) -> list[str]:
        """The rows that no query or check has shown since then."""
        sql = "SELECT id FROM documents WHERE parent = ? AND checked_at < ?"
        return self._db.column(sql, [data_source_id, since])
