"""The full-text index of live memories, tasks and decisions. The rows can rebuild all of it."""

from collections.abc import Collection

from lore_notion.cache.database import Database, dumps
from lore_notion.cache.filters import where
from lore_notion.cache.term_matches import TermMatches, match_any, term_matches
from lore_notion.cache.vectors import Vectors
from lore_notion.cache.word_index import WordIndex
from lore_notion.model.errors import CacheDamaged
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.words import indexed_texts, query_terms, searchable

_SCORED = """SELECT rowid AS found, -bm25(keywords, 2.0, 1.0, 1.0) AS score FROM keywords
             WHERE keywords MATCH ? ORDER BY score DESC, rowid DESC LIMIT ?"""
_COMMON_ROWS = 1_000


class Keywords(WordIndex):
    _name, _columns = "keywords", "title, terms, body"

    def __init__(self, db: Database, vectors: Vectors) -> None:
        super().__init__(db)
        self._vectors = vectors

    def update(self, row: Row, before: Row | None) -> None:
        old, new = indexed_texts(before) if before else None, indexed_texts(row)
        if old == new:
            return
        if before:
            self._db.run("DELETE FROM keywords WHERE rowid = ?", [row.key])
        if new:
            sql = "INSERT INTO keywords (rowid, title, terms, body) VALUES (?, ?, ?, ?)"
            self._db.run(sql, [row.key, *map(searchable, new)])
            self._vectors.queue(row.key)
        else:
            self._vectors.drop(row.key)

    def best(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Row keys with their BM25 scores, best first. Nothing in `query` is syntax."""
        match = match_any(query)
        return self._db.all(_SCORED, [match, limit]) if match else []

    def search(self, query: str, wanted: Filter, limit: int) -> list[tuple[int, float]]:
        """The best of the rows that `wanted` lets through."""
        clause, parameters = where(wanted, by_key=True)
        # The join keeps the subquery's order, so rows are read only until there are enough.
        sql = f"""SELECT key, score FROM ({_SCORED}) CROSS JOIN rows ON key = found
                  WHERE {clause} LIMIT ?"""
        match = match_any(query)
        return self._db.all(sql, [match, -1, *parameters, limit]) if match else []

    def matches(self, query: str, keys: Collection[int]) -> TermMatches:
        return term_matches(self._db, "keywords", query, keys)

    def rarest(self, text: str, count: int) -> list[str]:
        """The words of `text` that the fewest rows hold, less any that very many do."""
        sql = "SELECT count(*) FROM (SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT ?)"
        rows = {t: self._db.value(sql, [match_any(t), _COMMON_ROWS]) for t in query_terms(text)}
        # One row is the one that `text` came from.
        return sorted((t for t in rows if 1 < rows[t] < _COMMON_ROWS), key=rows.__getitem__)[:count]

    def mismatched(self, rows: Collection[Row]) -> set[int]:
        """The keys of those of these rows for which the index holds other text than it should."""
        sql = """SELECT keywords.rowid, title, terms, body
                 FROM json_each(?) CROSS JOIN keywords ON keywords.rowid = value"""
        found = self._db.all(sql, [dumps([row.key for row in rows])])
        held = {columns[0]: columns[1:] for columns in found}
        return {row.key for row in rows if held.get(row.key) != _entry(row)}

    def is_sound(self) -> bool:
        """Whether the index agrees with its own text, and has no entry for a row that is gone."""
        try:
            self._db.run("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
        except CacheDamaged:
            return False
        sql = "SELECT count(*) FROM keywords WHERE rowid NOT IN (SELECT key FROM rows)"
        return not self._db.value(sql)


def _entry(row: Row) -> tuple[str, ...] | None:
    texts = indexed_texts(row)
    return texts and tuple(map(searchable, texts))
