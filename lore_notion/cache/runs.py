"""Runs of plans. A step is kept only until it is applied; after that the journal has it."""

from collections.abc import Collection, Iterable
from typing import Any

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.cache.reuse import Reuse
from lore_notion.cache.steps import step_from_json, step_to_json
from lore_notion.model.plan import Run, Step

_READ = "SELECT *, (SELECT count(*) FROM steps WHERE run_id = runs.id) FROM runs"
_CHANGED = """SELECT value, (SELECT count(DISTINCT row_key) FROM journal WHERE run_id = value)
              FROM json_each(?)"""


class Runs:
    def __init__(self, db: Database, reuse: Reuse) -> None:
        self._db = db
        self._reuse = reuse

    def add(self, run: Run, steps: Iterable[Step] = ()) -> None:
        options = dumps({"restores": run.restores, "allow_secrets": run.allow_secrets})
        self._db.run(
            "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
            [run.id, run.kind, run.summary, run.actor, run.started_at, run.undoes, options],
        )
        self._db.run_many(
            "INSERT INTO steps VALUES (NULL, ?, ?, ?)",
            ((run.id, step.row_id, dumps(step_to_json(step))) for step in steps),
        )

    def get(self, run_id: str) -> Run | None:
        found = self._select("id = ?", [run_id])
        return found[0] if found else None

    def exists(self, run_id: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM runs WHERE id = ?", [run_id]))

    def all(self) -> list[Run]:
        """Newest first."""
        return self._select("1", [])

    def unfinished(self) -> list[Run]:
        return self._select("id IN (SELECT run_id FROM steps)", [])

    def has_undo(self, run_id: str) -> bool:
        return bool(self._db.one("SELECT 1 FROM runs WHERE undoes = ?", [run_id]))

    def next_steps(self, run_id: str, limit: int) -> list[tuple[int, Step]]:
        sql = "SELECT id, step FROM steps WHERE run_id = ? ORDER BY id LIMIT ?"
        found = self._db.all(sql, [run_id, limit])
        return [(number, step_from_json(self._db.loads(step))) for number, step in found]

    def drop_steps(self, run_id: str, *, through: int | None = None) -> None:
        sql = "DELETE FROM steps WHERE run_id = ? AND id <= coalesce(?, 1e18)"
        self._db.run(sql, [run_id, through])

    def erase_steps(self, row_ids: Collection[str]) -> None:
        sql = "DELETE FROM steps WHERE row_id IN (SELECT value FROM json_each(?))"
        self._db.run(sql, [dumps([*row_ids])])

    def prune(self, started_before: float) -> None:
        sql = """DELETE FROM runs WHERE started_at < ?
                 AND NOT EXISTS (SELECT 1 FROM journal WHERE run_id = runs.id)
                 AND NOT EXISTS (SELECT 1 FROM steps WHERE run_id = runs.id)"""
        self._db.run(sql, [started_before])

    def _select(self, clause: str, parameters: Parameters) -> list[Run]:
        found = self._db.all(f"{_READ} WHERE {clause} ORDER BY rowid DESC", parameters)
        ids = dumps([columns[0] for columns in found])
        changes = self._reuse(("changes", ids), lambda: dict(self._db.all(_CHANGED, [ids])))
        return [self._run(columns, changes[columns[0]]) for columns in found]

    def _run(self, columns: tuple[Any, ...], changes: int) -> Run:
        run_id, kind, summary, actor, started_at, undoes, options, left = columns
        known = self._db.loads(options) | {"changes": changes, "steps_left": left}
        return Run(run_id, kind, summary, actor, started_at, undoes, **known)
