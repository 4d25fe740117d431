"""This machine's Dream diaries, and what Dream has tried and should not try again."""

from dataclasses import asdict

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.cache.steps import step_from_json, step_to_json
from lore_notion.model.dream import Diary, Mark, Note, State


class Dreams:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, diary: Diary) -> None:
        facts = dumps({"scope": diary.scope, "model": diary.model, "queries": diary.queries})
        self._db.run("INSERT INTO dreams VALUES (?, ?, ?)", [diary.id, diary.at, facts])
        self._db.run_many(
            "INSERT INTO dream_notes VALUES (?, ?, ?, ?)",
            [(diary.id, n.number, dumps(n.row_keys), _note_text(n)) for n in diary.notes],
        )

    def update(self, diary: Diary, note: Note) -> None:
        sql = "UPDATE dream_notes SET note = ? WHERE dream_id = ? AND number = ?"
        self._db.run(sql, [_note_text(note), diary.id, note.number])

    def get(self, dream_id: str) -> Diary | None:
        return next(iter(self._select("WHERE id = ?", [dream_id])), None)

    def latest(self, limit: int) -> list[Diary]:
        """Newest first."""
        return self._select("ORDER BY rowid DESC LIMIT ?", [limit])

    def was_tried(self, signature: str, now: float) -> bool:
        sql = "SELECT 1 FROM tried WHERE signature = ? AND until > ?"
        return bool(self._db.value(sql, [signature, now]))

    def remember(self, tried: dict[str, float]) -> None:
        """Signatures, each with the moment from which it may be tried again."""
        self._db.run_many("INSERT OR REPLACE INTO tried VALUES (?, ?)", tried.items())

    def erase_notes_on(self, row_key: int) -> None:
        sql = "DELETE FROM dream_notes WHERE ? IN (SELECT value FROM json_each(row_keys))"
        self._db.run(sql, [row_key])

    def prune(self, made_before: float, now: float) -> None:
        self._db.run("DELETE FROM dreams WHERE at < ?", [made_before])
        self._db.run("DELETE FROM dream_notes WHERE dream_id NOT IN (SELECT id FROM dreams)")
        self._db.run("DELETE FROM tried WHERE until <= ?", [now])

    def _select(self, clause: str, parameters: Parameters) -> list[Diary]:
        return [
            Diary(dream_id, at, **self._db.loads(facts), notes=self._notes(dream_id))
            for dream_id, at, facts in self._db.all(f"SELECT * FROM dreams {clause}", parameters)
        ]

    def _notes(self, dream_id: str) -> list[Note]:
        sql = "SELECT note FROM dream_notes WHERE dream_id = ? ORDER BY number"
        notes = [Note(**self._db.loads(text)) for text in self._db.column(sql, [dream_id])]
        for note in notes:
            note.state, note.mark = State(note.state), Mark(note.mark)
            note.steps = [step_from_json(step) for step in note.steps]  # type: ignore[arg-type]
        return notes


def _note_text(note: Note) -> str:
    return dumps(asdict(note) | {"steps": [step_to_json(step) for step in note.steps]})
