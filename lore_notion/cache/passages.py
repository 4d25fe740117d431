"""The search index of documents. Its unit is the passage, as a page may be very long."""

from collections.abc import Collection, Generator
from contextlib import closing
from itertools import islice

from lore_notion.cache.database import Database, dumps
from lore_notion.cache.state_keys import StateKey
from lore_notion.cache.term_matches import TermMatches, match_any, term_matches
from lore_notion.cache.vectors import Vectors
from lore_notion.cache.word_index import WordIndex
from lore_notion.model.documents import Passage
from lore_notion.model.errors import CacheDamaged
from lore_notion.model.words import searchable

_SCORED = """SELECT rowid AS found, -bm25(passage_words, 2.0, 2.0, 1.0) AS score FROM passage_words
             WHERE passage_words MATCH ? ORDER BY score DESC, rowid DESC LIMIT ?"""
_USUAL_DEPTH = 50  # finding the best few is quicker than sorting all
_OF_DOCUMENTS = "SELECT id FROM passages WHERE document_key IN (SELECT value FROM json_each(?))"


class Passages(WordIndex):
    _name, _columns = "passage_words", "title, heading, text"

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.vectors = Vectors(db, "passage_vectors", "unembedded_passages")

    def start_over(self) -> None:
        """Makes the keyword index afresh from the passages."""
        super().start_over()
        for passage_id, *texts in self._db.run("SELECT id, title, heading, text FROM passages"):
            self._index(passage_id, Passage(*texts))

    def version(self) -> object:
        """It changes whenever a passage comes, goes or moves to another root."""
        sql = "SELECT value FROM meta WHERE name = ?"
        return self._db.value(sql, [StateKey.PASSAGES_VERSION])

    def note_change(self) -> None:
        sql = "INSERT OR REPLACE INTO meta VALUES (?, random())"
        self._db.run(sql, [StateKey.PASSAGES_VERSION])

    def any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM passages LIMIT 1"))

    def last_id(self) -> int:
        return int(self._db.value("SELECT max(id) FROM passages") or 0)

    def get(self, passage_id: int) -> tuple[int, Passage] | None:
        """With its document's key."""
        sql = "SELECT document_key, title, heading, text FROM passages WHERE id = ?"
        found = self._db.one(sql, [passage_id])
        return (found[0], Passage(*found[1:])) if found else None

    def of_document(self, key: int) -> dict[Passage, int]:
        sql = "SELECT id, title, heading, text FROM passages WHERE document_key = ? ORDER BY id"
        return {Passage(*texts): passage_id for passage_id, *texts in self._db.all(sql, [key])}

    def replace(self, key: int, passages: Collection[Passage]) -> None:
        """A passage that has not changed keeps its id, and so its vector."""
        held = self.of_document(key)
        self._drop([held[passage] for passage in held.keys() - set(passages)])
        for passage in passages:
            if passage not in held:
                sql = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)"
                passage_id = self._db.run(sql, [key, *passage]).lastrowid or 0
                self._index(passage_id, passage)
                self.vectors.queue(passage_id)
                self.note_change()

    def drop_documents(self, keys: Collection[int]) -> None:
        self._drop(self._db.column(_OF_DOCUMENTS, [dumps([*keys])]))

    def under(self, roots: Collection[str]) -> list[int]:
        sql = """SELECT passages.id FROM documents JOIN passages ON document_key = key
                 WHERE root IN (SELECT value FROM json_each(?))"""
        return self._db.column(sql, [dumps([*roots])])

    def best(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Passage ids with their BM25 scores, best first."""
        match = match_any(query)
        return self._db.all(_SCORED, [match, limit]) if match else []

    def search(
        self, query: str, roots: Collection[str]
    ) -> Generator[tuple[int, float], None, None]:
        """The same, under these roots. They are read only as far as the caller goes."""
        sql = f"""SELECT found, score FROM ({_SCORED}) CROSS JOIN passages ON passages.id = found
                  CROSS JOIN documents ON key = document_key
                  WHERE root IN (SELECT value FROM json_each(?))"""
        if match := match_any(query):
            best = self._db.all(sql, [match, _USUAL_DEPTH, dumps([*roots])])
            yield from best
            with closing(self._db.each(sql, [match, -1, dumps([*roots])])) as every:
                yield from islice(every, len(best), None)

    def matches(self, query: str, ids: Collection[int]) -> TermMatches:
        return term_matches(self._db, "passage_words", query, ids)

    def titled(self, text: str, roots: Collection[str], limit: int) -> list[int]:
        """The first passage of each document whose title contains the text, last edited first."""
        sql = """SELECT min(passages.id) FROM documents JOIN passages ON document_key = key
                 WHERE root IN (SELECT value FROM json_each(?))
                   AND instr(casefold(documents.title), ?)
                 GROUP BY key ORDER BY stamp DESC, key DESC LIMIT ?"""
        return self._db.column(sql, [dumps([*roots]), text.casefold(), limit])

    def queue_missing(self) -> None:
        self._db.run(
            """INSERT OR REPLACE INTO unembedded_passages SELECT NULL, id FROM passages
               WHERE id NOT IN (SELECT row_key FROM passage_vectors)"""
        )

    def is_sound(self) -> bool:
        """Whether the keyword index has exactly the passages, each of which has a document."""
        try:
            self._db.run("INSERT INTO passage_words (passage_words) VALUES ('integrity-check')")
        except CacheDamaged:
            return False
        sql = """SELECT (SELECT count(*) FROM passage_words), (SELECT count(*) FROM passages),
                        (SELECT count(*) FROM passages JOIN documents ON key = document_key
                         JOIN passage_words ON passage_words.rowid = passages.id)"""
        return len(set(self._db.one(sql))) == 1

    def drop_strays(self) -> None:
        sql = "SELECT id FROM passages WHERE document_key NOT IN (SELECT key FROM documents)"
        self._drop(self._db.column(sql))

    def _index(self, passage_id: int, passage: Passage) -> None:
        sql = "INSERT INTO passage_words (rowid, title, heading, text) VALUES (?, ?, ?, ?)"
        self._db.run(sql, [passage_id, *map(searchable, passage)])

    def _drop(self, ids: list[int]) -> None:
        for passage_id in ids:
            self._db.run("DELETE FROM passages WHERE id = ?", [passage_id])
            self._db.run("DELETE FROM passage_words WHERE rowid = ?", [passage_id])
            self.vectors.forget(passage_id)
        if ids:
            self.note_change()
