"""What is kept about a body beside its stored text."""

from lore_notion.cache.database import Database


class Bodies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def v2_text(self, row_key: int) -> str | None:
        """The page as Notion returned it, if it was last read in Markdown v2."""
        text: str | None = self._db.value("SELECT text FROM v2_bodies WHERE row_key = ?", [row_key])
        return text

    def set_v2_text(self, row_key: int, text: str | None) -> None:
        if text is None:
            self._db.run("DELETE FROM v2_bodies WHERE row_key = ?", [row_key])
        else:
            self._db.run("INSERT OR REPLACE INTO v2_bodies VALUES (?, ?)", [row_key, text])

    def take_typed(self, row_key: int) -> bool:
        """True once for each body that was pending when the cache left format 1."""
        return bool(self._db.run("DELETE FROM typed_bodies WHERE row_key = ?", [row_key]).rowcount)
