"""The full-text index of the facts that hold. It is apart, so that they change no other score."""

from collections.abc import Collection

from lore_notion.cache.database import dumps
from lore_notion.cache.term_matches import TermMatches, match_any, term_matches
from lore_notion.cache.word_index import WordIndex
from lore_notion.model.row import Row
from lore_notion.model.words import fact_text, searchable


class FactWords(WordIndex):
    _name, _columns = "fact_words", "text"

    def update(self, row: Row, before: Row | None) -> None:
        old, new = fact_text(before) if before else "", fact_text(row)
        if old and old != new:
            self._db.run("DELETE FROM fact_words WHERE rowid = ?", [row.key])
        if new and old != new:
            sql = "INSERT INTO fact_words (rowid, text) VALUES (?, ?)"
            self._db.run(sql, [row.key, searchable(new)])

    def any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM fact_words_docsize LIMIT 1"))

    def best(self, query: str, limit: int) -> list[int]:
        sql = "SELECT rowid FROM fact_words WHERE fact_words MATCH ? ORDER BY rank LIMIT ?"
        return self._db.column(sql, [match, limit]) if (match := match_any(query)) else []

    def matches(self, query: str, keys: Collection[int]) -> TermMatches:
        return term_matches(self._db, "fact_words", query, keys)

    def mismatched(self, rows: Collection[Row]) -> set[int]:
        sql = """SELECT fact_words.rowid, text
                 FROM json_each(?) CROSS JOIN fact_words ON fact_words.rowid = value"""
        facts = [row for row in rows if row.record.name == "fact"]
        held = dict(self._db.all(sql, [dumps([row.key for row in facts])]))
        return {row.key for row in facts if held.get(row.key, "") != searchable(fact_text(row))}
