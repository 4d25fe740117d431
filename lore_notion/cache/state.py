"""Small facts about the vault as a whole: its binding, sync's watermarks, and warnings."""

from dataclasses import asdict
from typing import Any

from lore_notion.cache.database import Database, dumps
from lore_notion.cache.state_keys import Notice, QualifiedKey, StateKey
from lore_notion.model.binding import Binding
from lore_notion.model.progress import Scan, Watermarks, Window


class State:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._binding = (0, Binding())
        self._watermarks: dict[str, tuple[str | None, dict[str, Any]]] = {}

    def get(self, key: StateKey | QualifiedKey) -> Any:
        text = self._text(key)
        return None if text is None else self._db.loads(text)

    def _text(self, key: StateKey | QualifiedKey) -> str | None:
        text: str | None = self._db.value("SELECT value FROM meta WHERE name = ?", [key])
        return text

    def set(self, key: StateKey | QualifiedKey, value: Any) -> None:
        self._db.remembered.pop(key, None)
        if value is None:
            self._db.run("DELETE FROM meta WHERE name = ?", [key])
        else:
            self._db.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, dumps(value)])

    def binding(self) -> Binding:
        # It is large and asked for often, so it is parsed again only when somebody changed it.
        known = self._db.remembered
        if (version := known.get(StateKey.BINDING_VERSION)) is None:
            version = known[StateKey.BINDING_VERSION] = self.get(StateKey.BINDING_VERSION) or 0
        if version != self._binding[0]:
            self._binding = (
                version,
                Binding.from_json(self.get(StateKey.BINDING)) if version else Binding(),
            )
        return self._binding[1]

    def set_binding(self, binding: Binding) -> None:
        with self._db.transaction():
            self.set(StateKey.BINDING, binding.to_json())
            # Random, since a count could be reused after a rollback.
            self.set(StateKey.BINDING_VERSION, self._db.value("SELECT random() | 1"))

    def watermarks(self, database: str) -> Watermarks:
        # The engine asks at every step, so the text is parsed again only when it has changed.
        text = self._text(StateKey.WATERMARKS.of(database))
        if self._watermarks.get(database, ("",))[0] != text:
            self._watermarks[database] = (text, self._db.loads(text or "{}"))
        return Watermarks(**self._watermarks[database][1])

    def set_watermarks(self, database: str, marks: Watermarks) -> None:
        self.set(StateKey.WATERMARKS.of(database), asdict(marks))

    def scan(self, kind: str, database: str) -> Scan | None:
        saved = self.get(StateKey.SCAN.of(kind, database))
        if saved is None:
            return None
        return Scan(**{**saved, "windows": [Window(**window) for window in saved["windows"]]})

    def set_scan(self, kind: str, database: str, scan: Scan | None) -> None:
        self.set(StateKey.SCAN.of(kind, database), scan and asdict(scan))

    def notices(self) -> dict[str, str]:
        """The current warnings by subject, oldest first. Each lasts until its cause is gone."""
        return dict(self._db.all("SELECT subject, message FROM notices ORDER BY at, subject"))

    def dated_notices(self) -> list[tuple[str, str, float]]:
        """Each one's subject and message, and when it was raised."""
        return self._db.all("SELECT subject, message, at FROM notices ORDER BY at, subject")

    def raise_notice(self, subject: Notice | QualifiedKey, message: str, now: float) -> None:
        sql = """INSERT INTO notices VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET message = ?2, at = ?3 WHERE message != ?2"""
        self._db.run(sql, [subject, message, now])

    def expire_notices(self, prefix: str, raised_before: float) -> None:
        sql = "DELETE FROM notices WHERE substr(subject, 1, ?) = ? AND at < ?"
        self._db.run(sql, [len(prefix), prefix, raised_before])

    def clear_notice(self, subject: Notice | QualifiedKey) -> None:
        if self._db.value("SELECT 1 FROM notices WHERE subject = ?", [subject]):
            self._db.run("DELETE FROM notices WHERE subject = ?", [subject])
