"""Values of ours that lost to Notion's, kept until somebody resolves them."""

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.model import cells
from lore_notion.model.outgoing import Conflict
from lore_notion.model.values import Value


class Conflicts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self, row_key: int, field: str, ours: Value, theirs: Value, reason: str, now: float
    ) -> None:
        sql = """INSERT INTO conflicts SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS
                 (SELECT 1 FROM conflicts WHERE row_key = ?1 AND field = ?2 AND ours = ?3)"""
        self._db.run(sql, [row_key, field, dumps(ours), dumps(theirs), reason, now])

    def get(self, conflict_id: int) -> Conflict | None:
        found = self._select("id = ?", [conflict_id])
        return found[0] if found else None

    def all(self) -> list[Conflict]:
        return self._select("1", [])

    def of_row(self, row_key: int) -> list[Conflict]:
        return self._select("row_key = ?", [row_key])

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM conflicts"))

    def drop(self, conflict_id: int) -> None:
        self._db.run("DELETE FROM conflicts WHERE id = ?", [conflict_id])

    def _select(self, clause: str, parameters: Parameters) -> list[Conflict]:
        found = self._db.all(f"SELECT * FROM conflicts WHERE {clause} ORDER BY id", parameters)
        loads = self._db.loads
        conflicts = []
        for number, row_key, field, stored, theirs, reason, at in found:
            ours = loads(stored)
            detail = ours if isinstance(ours, dict) else None
            ours = cells.plain_of(detail) if detail else ours
            conflicts.append(
                Conflict(number, row_key, field, ours, loads(theirs), reason, at, detail)
            )
        return conflicts
