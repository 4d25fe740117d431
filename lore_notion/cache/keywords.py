"""The full-text index of live rows. It holds nothing that the rows cannot rebuild."""

from lore_notion.cache.database import Database
from lore_notion.cache.filters import where
from lore_notion.model.errors import CacheDamaged
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.words import is_lone_letter, query_terms, searchable

_TABLE = (
    "CREATE VIRTUAL TABLE keywords USING "
    "fts5(title, terms, body, tokenize = 'porter unicode61 remove_diacritics 2')"
)
_TERM_FIELDS = ("Keywords", "Synopsis", "Entity", "Aliases", "Description", "Predicate", "Object")
_PROSE_FIELDS = ("Alternatives", "Consequences")
_WEIGHTS = "3.0, 2.0, 1.0"


class Keywords:
    def __init__(self, db: Database) -> None:
        self._db = db

    def is_current(self) -> bool:
        sql = "SELECT sql FROM sqlite_master WHERE name = 'keywords'"
        return bool(self._db.value(sql) == _TABLE)

    def start_over(self) -> None:
        self._db.run("DROP TABLE IF EXISTS keywords")
        self._db.run(_TABLE)

    def compact(self) -> None:
        """Deleted words stay in the index's segments until these are merged."""
        self._db.run("INSERT INTO keywords (keywords) VALUES ('optimize')")

    def update(self, row: Row, before: Row | None) -> None:
        old, new = _texts(before) if before else None, _texts(row)
        if old == new:
            return
        if before:
            self._db.run("DELETE FROM keywords WHERE rowid = ?", [row.key])
        if new:
            sql = "INSERT INTO keywords (rowid, title, terms, body) VALUES (?, ?, ?, ?)"
            self._db.run(sql, [row.key, *map(searchable, new)])

    def search(self, query: str, wanted: Filter, limit: int) -> list[tuple[int, float]]:
        """Row keys with their BM25 scores, best first. Nothing in `query` is syntax."""
        terms = [f'"{term}"' + "*" * is_lone_letter(term) for term in query_terms(query)]
        if not terms:
            return []
        clause, parameters = where(wanted)
        sql = f"""SELECT key, -bm25(keywords, {_WEIGHTS}) AS score
                  FROM keywords CROSS JOIN rows ON key = keywords.rowid
                  WHERE keywords MATCH ? AND {clause} ORDER BY score DESC, id LIMIT ?"""
        return self._db.all(sql, [" OR ".join(terms), *parameters, limit])

    def matches(self, row: Row) -> bool:
        texts = _texts(row)
        held = self._db.one("SELECT title, terms, body FROM keywords WHERE rowid = ?", [row.key])
        return bool(held == (texts and tuple(map(searchable, texts))))

    def is_sound(self) -> bool:
        """Whether the index agrees with its own text, and has no entry for a row that is gone."""
        try:
            self._db.run("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
        except CacheDamaged:
            return False
        sql = "SELECT count(*) FROM keywords WHERE rowid NOT IN (SELECT key FROM rows)"
        return not self._db.value(sql)


def _texts(row: Row) -> tuple[str, str, str] | None:
    if not row.live:
        return None
    terms = [str(row.local[name]) for name in _TERM_FIELDS if name in row.local]
    prose = [str(row.local[name]) for name in _PROSE_FIELDS if name in row.local]
    return row.title, " ".join([*terms, *row.members("Tags")]), "\n".join([row.body, *prose])
