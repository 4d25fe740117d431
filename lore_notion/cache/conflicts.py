"""Values of ours that lost to Notion's, kept until somebody resolves them."""

from typing import Any

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.model import cells
from lore_notion.model.outgoing import Conflict, PassagePlace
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

    def add_passages(self, conflicts: list[Conflict], body: str) -> None:
        """`body` is the merged text that holds all of these passages. It is stored once."""
        if not conflicts:
            return
        held = {(c.ours, c.theirs, c.place) for c in self.of_row(conflicts[0].row_key) if c.place}
        body_id = None
        for c in conflicts:
            if (c.ours, c.theirs, c.place) in held:
                continue
            sql = "INSERT INTO conflict_bodies VALUES (NULL, ?)"
            body_id = body_id or self._db.run(sql, [body]).lastrowid
            sql = "INSERT INTO conflicts VALUES (NULL, ?, ?, ?, ?, ?, ?)"
            values = [c.row_key, c.field, dumps(c.ours), dumps(c.theirs), c.reason, c.at]
            number = self._db.run(sql, values).lastrowid
            sql = "INSERT OR REPLACE INTO conflict_passages VALUES (?, ?, ?, ?)"
            self._db.run(sql, [number, c.base, dumps(c.place), body_id])

    def body_of(self, conflict_id: int) -> str:
        """The whole body as it was when the conflict over one of its passages arose."""
        sql = """SELECT body FROM conflict_bodies
                 WHERE id = (SELECT body_id FROM conflict_passages WHERE id = ?)"""
        if (body := self._db.value(sql, [conflict_id])) is None:
            raise self._db.damaged(f"the text of conflict {conflict_id} is missing")
        return str(body)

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
        self._db.run("DELETE FROM conflict_passages WHERE id = ?", [conflict_id])
        self._db.run("""DELETE FROM conflict_bodies WHERE NOT EXISTS
                        (SELECT 1 FROM conflict_passages WHERE body_id = conflict_bodies.id)""")

    def _select(self, clause: str, parameters: Parameters) -> list[Conflict]:
        sql = f"""SELECT conflicts.*, base, place FROM conflicts
                  LEFT JOIN conflict_passages USING (id) WHERE {clause} ORDER BY id"""
        return [self._conflict(*columns) for columns in self._db.all(sql, parameters)]

    def _conflict(self, number: int, row_key: int, field: str, *rest: Any) -> Conflict:
        stored, theirs, reason, at, base, place = rest
        ours, theirs = self._db.loads(stored), self._db.loads(theirs)
        detail = ours if isinstance(ours, dict) else None
        ours = cells.plain_of(detail) if detail else ours
        if place is not None:
            path, *position = self._db.loads(place)
            place = PassagePlace(tuple(path), *position)
        return Conflict(number, row_key, field, ours, theirs, reason, at, detail, base, place)
