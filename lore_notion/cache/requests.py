"""How a command asks the syncing process for a pass, and gets the result."""

from typing import Any

from lore_notion.cache.database import Database, dumps


class PassRequests:
    def __init__(self, db: Database) -> None:
        self._db = db

    def post(self, options: dict[str, bool]) -> int:
        sql = "INSERT INTO pass_requests (wish) VALUES (?)"
        return self._db.run(sql, [dumps(options)]).lastrowid or 0

    def waiting(self) -> dict[int, dict[str, bool]]:
        """Request ids, each with what it wants of the pass."""
        found = self._db.all("SELECT id, wish FROM pass_requests WHERE result IS NULL")
        return {request_id: self._db.loads(options) for request_id, options in found}

    def answer(self, request_ids: list[int], result: dict[str, Any]) -> None:
        with self._db.transaction(durable=False):
            sql = "UPDATE pass_requests SET result = ? WHERE id = ?"
            self._db.run_many(sql, [(dumps(result), request_id) for request_id in request_ids])
            # Answers to commands that were killed while they waited.
            sql = "DELETE FROM pass_requests WHERE result IS NOT NULL AND id < ?"
            self._db.run(sql, [min(request_ids) - 100])

    def result(self, request_id: int) -> dict[str, Any] | None:
        text = self._db.value("SELECT result FROM pass_requests WHERE id = ?", [request_id])
        return None if text is None else dict(self._db.loads(text))

    def withdraw(self, request_id: int) -> None:
        self._db.run("DELETE FROM pass_requests WHERE id = ?", [request_id])
