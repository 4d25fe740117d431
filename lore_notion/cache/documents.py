"""The trees of documents, and their roots. A document's passages are written together with it."""

from collections.abc import Collection, Iterator
from dataclasses import astuple, fields, replace
from typing import Any

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.cache.filters import where
from lore_notion.cache.passages import Passages
from lore_notion.model.documents import (
    Cell,
    Document,
    DocumentKind,
    Need,
    Root,
    RootKind,
    fingerprint_of,
    passages_of,
)
from lore_notion.model.filter import Filter
from lore_notion.model.progress import BodyDue

_NAMES = [field.name for field in fields(Document)]
_WRITTEN = [name for name in _NAMES if name != "key"]
_BATCH = 200
# A document and those below it, down to but without any other root.
_SUBTREE = """WITH RECURSIVE below(id) AS (
                  SELECT ?1 UNION SELECT documents.id FROM below
                  JOIN documents ON parent = below.id AND root != documents.id)
              SELECT key FROM documents WHERE id IN below"""


class Documents:
    def __init__(self, db: Database, passages: Passages) -> None:
        self._db = db
        self._passages = passages

    def get(self, document_id: str) -> Document | None:
        return next(iter(self._select("id = ?", [document_id])), None)

    def at(self, key: int) -> Document | None:
        return next(iter(self._select("key = ?", [key])), None)

    def with_short_id(self, short: str) -> list[Document]:
        return self._select("substr(id, -8) = ?", [short])

    def each(self) -> Iterator[Document]:
        last = 0
        while batch := self._select("key > ? ORDER BY key LIMIT ?", [last, _BATCH]):
            yield from batch
            last = batch[-1].key

    def children(self, parent: str) -> dict[str, str]:
        """Their titles by id, in the order that they were found."""
        sql = "SELECT id, title FROM documents WHERE parent = ? ORDER BY key"
        return dict(self._db.all(sql, [parent]))

    def lineage(self, document_id: str) -> list[tuple[str, str]]:
        """The id and title of it and of each above it, nearest first."""
        found: dict[str, str] = {}
        sql = "SELECT title, parent FROM documents WHERE id = ?"
        while document_id not in found and (held := self._db.one(sql, [document_id])):
            found[document_id], document_id = held
        return [*found.items()]

    def put(self, document: Document) -> Document:
        """Moving it under another root takes along what is below it."""
        before = self.get(document.id)
        is_rewritten = before is None or _shown(before) != _shown(document)
        if is_rewritten:
            document = replace(document, fingerprint=fingerprint_of(document))
        if before and before.root != document.root:
            sql = f"UPDATE documents SET root = ?2 WHERE key IN ({_SUBTREE})"
            self._db.run(sql, [document.id, document.root])
            self._passages.note_change()
        values = [dumps(v) if n == "cells" else v for n in _WRITTEN for v in [getattr(document, n)]]
        columns, slots = ", ".join(_WRITTEN), ", ".join("?" * len(_WRITTEN))
        if before:
            sql = f"UPDATE documents SET ({columns}) = ({slots}) WHERE key = ?"
            self._db.run(sql, [*values, before.key])
            document = replace(document, key=before.key)
        else:
            added = self._db.run(f"INSERT INTO documents ({columns}) VALUES ({slots})", values)
            document = replace(document, key=added.lastrowid or 0)
        if is_rewritten:
            self._passages.replace(document.key, passages_of(document))
            if document.read_at or document.checked_at:
                self._db.run("DELETE FROM gone_documents WHERE id = ?", [document.id])
        return document

    def drop(self, document_id: str, *, is_gone: bool = False) -> None:
        """With what is below it. `is_gone` is remembered, for the memories that cite them."""
        keys = self._db.column(_SUBTREE, [document_id])
        chosen, among = "key IN (SELECT value FROM json_each(?))", [dumps(keys)]
        ids = f"SELECT id FROM documents WHERE {chosen}"
        if is_gone:
            self._db.run(f"INSERT OR IGNORE INTO gone_documents SELECT id, 0 FROM ({ids})", among)
        self._db.run(f"UPDATE documents SET parent = '' WHERE parent IN ({ids})", among)
        self._db.run(
            f"DELETE FROM meta WHERE name IN (SELECT 'scan rows ' || id FROM ({ids}))", among
        )
        self._passages.drop_documents(keys)
        self._db.run(f"DELETE FROM documents WHERE {chosen}", among)
        self._db.run("DELETE FROM document_roots WHERE id = ?", [document_id])

    def was_dropped(self, document_id: str) -> bool:
        """Whether it was once found to be trashed, unshared or moved out of every source."""
        return bool(self._db.value("SELECT 1 FROM gone_documents WHERE id = ?", [document_id]))

    def decline(self, document_id: str, at: float) -> None:
        """For one that is gone, though its parent names it: it is not checked at each read."""
        self._db.run("UPDATE gone_documents SET declined_at = ? WHERE id = ?", [at, document_id])

    def declined_at(self, document_id: str) -> float:
        sql = "SELECT declined_at FROM gone_documents WHERE id = ?"
        return float(self._db.value(sql, [document_id]) or 0)

    def forget_declined(self) -> None:
        self._db.run("UPDATE gone_documents SET declined_at = 0 WHERE declined_at")

    def clear(self) -> None:
        """Leaves no trace of their text. Sync reads them again."""
        for root_id in self.roots():
            self.drop(root_id)
        self._passages.start_over()

    def reindex(self) -> None:
        with self._db.transaction():
            self._passages.start_over()
            self._passages.drop_strays()
            for document in self.each():
                self._passages.replace(document.key, passages_of(document))

    def roots(self, *kinds: RootKind) -> dict[str, Root]:
        sql = "SELECT * FROM document_roots WHERE kind IN (SELECT value FROM json_each(?))"
        found = self._db.all(sql, [dumps(kinds or [*RootKind])])
        return {each[0]: Root(each[0], RootKind(each[1]), *each[2:]) for each in found}

    def root(self, root_id: str) -> Root | None:
        found = self._db.one("SELECT * FROM document_roots WHERE id = ?", [root_id])
        return Root(found[0], RootKind(found[1]), *found[2:]) if found else None

    def put_root(self, root: Root) -> None:
        self._db.run("INSERT OR REPLACE INTO document_roots VALUES (?, ?, ?, ?, ?)", astuple(root))

    def merge_root(self, root: Document, into: str) -> None:
        """It becomes an ordinary document of the tree that holds it."""
        self._db.run("DELETE FROM document_roots WHERE id = ?", [root.id])
        self.put(replace(root, root=into))

    def vault_roots(self, wanted: Filter) -> list[str]:
        """The roots that are rows of the vault which `wanted` lets through."""
        clause, parameters = where(wanted, by_key=True)
        sql = f"SELECT id FROM rows WHERE id IN (SELECT id FROM document_roots) AND {clause}"
        return self._db.column(sql, parameters)

    def vault_databases(self) -> list[str]:
        sql = """SELECT id FROM document_roots JOIN documents USING (id)
                 WHERE document_roots.kind = 'vault' AND documents.kind = 'database'"""
        return self._db.column(sql)

    def row_keys(self) -> list[int]:
        """Of the vault's rows that have a document's id."""
        return self._db.column("SELECT rows.key FROM documents CROSS JOIN rows USING (id)")

    def projects_without_one(self) -> list[int]:
        """The row keys of projects that have a page, and no document yet."""
        return self._db.column(
            """SELECT key FROM rows WHERE collection = 'projects' AND state = 'live'
               AND base IS NOT NULL AND id NOT IN (SELECT id FROM documents)"""
        )

    def edited_projects(self) -> list[tuple[str, float]]:
        """Those whose row has a later stamp than their document, with that stamp."""
        return self._db.all(
            """SELECT id, pages.stamp FROM rows CROSS JOIN documents USING (id)
               CROSS JOIN pages ON row_key = rows.key
               WHERE collection = 'projects' AND state = 'live' AND pages.stamp > documents.stamp"""
        )

    def counts(self, root_id: str) -> tuple[int, int, int]:
        """A tree's pages, its documents that are due to be read, and those not all read."""
        sql = """SELECT total(kind IN ('page', 'row', 'upstream memory')), total(due >= ?),
                        total(truncated OR problem != '')
                 FROM documents WHERE root = ?"""
        pages, unread, flawed = self._db.one(sql, [BodyDue.FIRST, root_id])
        return int(pages), int(unread), int(flawed)

    def page_count(self, root_id: str) -> int:
        sql = "SELECT count(*) FROM documents WHERE root = ? AND kind IN ('page', 'row')"
        return int(self._db.value(sql, [root_id]))

    def flawed(self, root_id: str, limit: int) -> list[Document]:
        return self._select("root = ? AND (truncated OR problem != '') LIMIT ?", [root_id, limit])

    def strays(self) -> list[str]:
        """Those whose root is not the one that their parent has, or that they are."""
        return self._db.column(
            """SELECT own.id FROM documents AS own
               LEFT JOIN documents AS above ON above.id = own.parent
               WHERE own.root IS NOT CASE WHEN own.id IN (SELECT id FROM document_roots)
                                          THEN own.id ELSE above.root END
               UNION SELECT id FROM document_roots WHERE id NOT IN (SELECT id FROM documents)"""
        )

    def _select(self, clause: str, parameters: Parameters) -> list[Document]:
        sql = f"SELECT {', '.join(_NAMES)} FROM documents WHERE {clause}"
        return [self._document(columns) for columns in self._db.all(sql, parameters)]

    def _document(self, columns: Collection[Any]) -> Document:
        held = Document(*columns)
        held.kind, held.truncated = DocumentKind(held.kind), bool(held.truncated)
        held.need, held.asked, held.due = Need(held.need), Need(held.asked), BodyDue(held.due)
        held.cells = [Cell(*cell) for cell in self._db.loads(str(held.cells))]
        return held


def _shown(document: Document) -> tuple[object, ...]:
    """All that its passages and its fingerprint are made from."""
    is_read = bool(document.read_at or document.checked_at)
    return document.kind, document.title, document.cells, document.body, is_read
