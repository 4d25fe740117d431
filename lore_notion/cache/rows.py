"""Rows, with the indexes that are written together with them: links, labels and keywords."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from lore_notion.cache.database import Database, Parameters, dumps
from lore_notion.cache.fact_words import FactWords
from lore_notion.cache.keywords import Keywords
from lore_notion.cache.vectors import Vectors
from lore_notion.model.derived import derived_values, natural_key
from lore_notion.model.fields import Field
from lore_notion.model.labels import labels_of
from lore_notion.model.registry import BODY, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.values import difference, patched
from lore_notion.model.words import indexed_texts

_READ = "key, id, home, state, created_at, edited_at, created_by, edited_by, fields, base, body"
_INDEXED = "collection, state, title, natural_key, receipt, derived"
_WRITTEN = f"id, home, created_at, edited_at, created_by, edited_by, fields, base, body, {_INDEXED}"
_SLOTS = ", ".join("?" * len(_WRITTEN.split(",")))
_BATCH = 500


class Rows:
    def __init__(
        self, db: Database, keywords: Keywords, facts: FactWords, vectors: Vectors
    ) -> None:
        self._db = db
        self._vectors = vectors
        self._keywords = keywords
        self._facts = facts

    def get(self, row_id: str) -> Row | None:
        """By its id, or by any provisional id that it once had."""
        clause = """key = coalesce((SELECT key FROM rows WHERE id = ?1),
                                   (SELECT row_key FROM aliases WHERE id = ?1))"""
        found = self.select(clause, [row_id])
        return found[0] if found else None

    def title_of(self, row_id: str) -> str | None:
        return row.title if (row := self.get(row_id)) else None

    def at(self, key: int) -> Row | None:
        found = self.select("key = ?", [key])
        return found[0] if found else None

    def each(self, collection: str | None = None) -> Iterator[Row]:
        """Every row, whatever its state, in the order stored and in constant memory."""
        last = 0
        clause = "key > ?1 AND (?2 IS NULL OR collection = ?2) ORDER BY key LIMIT ?3"
        while batch := self.select(clause, [last, collection, _BATCH]):
            yield from batch
            last = batch[-1].key

    def each_archived(self, collections: Collection[str]) -> Iterator[Row]:
        """As `each`, but only the rows in the trash."""
        sql = """SELECT key FROM rows WHERE state = 'archived'
                 AND collection IN (SELECT value FROM json_each(?)) ORDER BY key"""
        return self.each_at(self._db.column(sql, [dumps([*collections])]))

    def each_of_projects(
        self, collection: str, project_ids: Collection[str], *, unscoped: bool
    ) -> Iterator[Row]:
        """As `each`, but only the live rows of these projects and, if asked, those of none."""
        return self.each_at(self.keys_of_projects(collection, project_ids, unscoped=unscoped))

    def each_at(self, keys: Sequence[int]) -> Iterator[Row]:
        """In that order, and in constant memory."""
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            found = self.select("key IN (SELECT value FROM json_each(?))", [dumps([*batch])])
            yield from filter(None, map({row.key: row for row in found}.get, batch))

    def oldest_first(
        self, keys: Collection[int], ties_by: Literal["key", "id"] = "key"
    ) -> list[int]:
        """Keys follow the order of arrival, and ids give the same order on every machine."""
        sql = f"""SELECT key FROM rows WHERE key IN (SELECT value FROM json_each(?))
                  ORDER BY created_at, {ties_by}"""
        return self._db.column(sql, [dumps([*keys])])

    def live_keys(self, collection: str) -> list[int]:
        sql = "SELECT key FROM rows WHERE collection = ? AND state = 'live'"
        return self._db.column(sql, [collection])

    def keys_of_projects(
        self, collection: str, project_ids: Collection[str], *, unscoped: bool
    ) -> list[int]:
        """The indexes alone choose them, so other projects' rows are never read."""
        theirs = """SELECT key FROM links CROSS JOIN rows ON key = row_key
                    WHERE target IN (SELECT value FROM json_each(?2)) AND field = 'Project'
                    AND collection = ?1 AND state = 'live'"""
        nobodys = """SELECT key FROM rows WHERE collection = ?1 AND state = 'live' AND NOT EXISTS
                     (SELECT 1 FROM links WHERE row_key = key AND field = 'Project')"""
        sql = f"{theirs} UNION {nobodys}" if unscoped else theirs
        return sorted(set(self._db.column(sql, [collection, dumps([*project_ids])])))

    def with_natural_key(self, key: str) -> list[Row]:
        """The survivor first: pages before provisional rows, then by age, then by id."""
        return self.select("natural_key = ? ORDER BY base IS NULL, created_at, id", [key])

    def with_lore_id(self, lore_id: str) -> list[Row]:
        return self.select("receipt = ? ORDER BY created_at, id", [lore_id])

    def shared_keys(self, column: Literal["natural_key", "receipt"]) -> list[str]:
        """The values that more than one row has in this column. `receipt` is the Lore ID."""
        sql = f"SELECT {column} FROM rows WHERE {column} IS NOT NULL GROUP BY 1 HAVING count(*) > 1"
        return self._db.column(sql)

    def unconfirmed(self) -> list[int]:
        """The keys of rows whose `local` is not their `base`."""
        return self._db.column("SELECT key FROM rows WHERE base IS NOT '{}' ORDER BY key")

    def edited_without_key(self, database: str) -> list[Row]:
        """Pages with a pending change and no natural key, which Notion's copy may still have."""
        return self.select("base != '{}' AND home = ? AND +natural_key IS NULL", [database])

    def any_archived(self) -> bool:
        sql = """SELECT 1 FROM rows WHERE collection IN (SELECT value FROM json_each(?))
                 AND state = 'archived' AND base IS NOT NULL LIMIT 1"""
        return bool(self._db.value(sql, [dumps([*COLLECTIONS])]))

    def hidden(self, collection: str) -> list[Row]:
        return self.select("collection = ? AND state = 'hidden'", [collection])

    def archived_but_linked(self, collection: str) -> list[Row]:
        clause = "collection = ? AND state = 'archived' AND id IN (SELECT target FROM links)"
        return self.select(clause, [collection])

    def archived_since(self, collection: str, moment: str) -> list[Row]:
        clause = "collection = ? AND state = 'archived' AND edited_at >= ?"
        return self.select(clause, [collection, moment])

    def with_short_id(self, short: str) -> list[Row]:
        """By the end of its id, or of a provisional id that it had on any machine."""
        clause = """key IN (SELECT key FROM rows WHERE substr(id, -8) = ?1
                    UNION SELECT key FROM rows WHERE receipt > '' AND substr(receipt, -8) = ?1
                    UNION SELECT row_key FROM aliases WHERE substr(id, -8) = ?1)
                    ORDER BY created_at, id"""
        return self.select(clause, [short])

    def ids_resembling(self, row_id: str) -> list[str]:
        """Those that share its first or its last part, as a mistyped id would."""
        sql = """SELECT id FROM (SELECT id FROM rows UNION ALL SELECT id FROM aliases)
                 WHERE substr(id, 1, 18) = ? OR substr(id, 19) = ? LIMIT 200"""
        return self._db.column(sql, [row_id[:18], row_id[18:]])

    def last_key(self) -> int:
        return int(self._db.value("SELECT max(key) FROM rows") or 0)

    def aliases(self, key: int) -> list[str]:
        """The provisional ids that a row has had."""
        return self._db.column("SELECT id FROM aliases WHERE row_key = ?", [key])

    def count_at(self, database: str, *, up_to: int) -> int:
        kinds = [
            name for name, c in COLLECTIONS.items() if database in (name, *c.databases.values())
        ]
        sql = """SELECT count(*) FROM (SELECT 1 FROM rows WHERE state = 'live' AND home = ?
                 AND collection IN (SELECT value FROM json_each(?)) LIMIT ?)"""
        return int(self._db.value(sql, [database, dumps(kinds), up_to]))

    def linking_to(self, row_id: str, field: str | None = None) -> list[Row]:
        clause = (
            "key IN (SELECT row_key FROM links WHERE target = ?1 AND field = coalesce(?2, field))"
        )
        return self.select(clause, [row_id, field])

    def keys_linking_to(self, row_id: str) -> list[int]:
        return self._db.column("SELECT DISTINCT row_key FROM links WHERE target = ?", [row_id])

    def counts(self) -> dict[str, int]:
        sql = "SELECT collection, count(*) FROM rows WHERE state = 'live' GROUP BY collection"
        return dict.fromkeys(COLLECTIONS, 0) | dict(self._db.all(sql))

    def link_counts(self, field: str) -> dict[tuple[str, str], int]:
        """How many live rows of each collection link to each target through `field`."""
        sql = """SELECT target, collection, count(*) FROM links JOIN rows ON key = row_key
                 WHERE field = ? AND state = 'live' GROUP BY 1, 2"""
        return {(target, name): count for target, name, count in self._db.all(sql, [field])}

    def put(self, row: Row, before: Row | None) -> Row:
        """Only `Store` calls this, as it journals the change in the same transaction."""
        fields = dict(row.local)
        fields.pop(BODY, None)
        base = None if row.base is None else dumps(difference(row.local, row.base))
        values = [
            *(row.id, row.database, row.created_at, row.edited_at, row.created_by, row.edited_by),
            *(dumps(fields), base, row.body, *_indexed(row)),
        ]
        if before is None:
            sql = f"INSERT INTO rows ({_WRITTEN}) VALUES ({_SLOTS})"
            row = replace(row, key=self._db.run(sql, values).lastrowid or 0)
        else:
            sql = f"UPDATE rows SET ({_WRITTEN}) = ({_SLOTS}) WHERE key = ?"
            self._db.run(sql, [*values, row.key])
        if before is None or before.id != row.id:
            self._db.run("DELETE FROM outside WHERE id = ?", [row.id])
        if before and before.id != row.id:
            self._db.run("INSERT OR REPLACE INTO aliases VALUES (?, ?)", [before.id, row.key])
        if (links := _links(row)) != (_links(before) if before else set()):
            self._write_links(row.key, links)
        if (labels := labels_of(row)) != (labels_of(before) if before else set()):
            if before:
                self._db.run("DELETE FROM labels WHERE row_key = ?", [row.key])
            self._add_labels(row.key, labels)
        self._keywords.update(row, before)
        self._facts.update(row, before)
        return row

    def stale_indexes(self, rows: Collection[Row]) -> dict[int, list[str]]:
        """By row key, the names of the indexes that do not match each of these rows."""
        keys = [row.key for row in rows]
        each, chosen = "(SELECT value FROM json_each(?)) CROSS JOIN", [dumps(keys)]
        found = self._db.all(f"SELECT key, {_INDEXED} FROM {each} rows ON key = value", chosen)
        indexed = {columns[0]: columns[1:] for columns in found}
        links: dict[int, set[tuple[str, str]]] = {key: set() for key in keys}
        sql = f"SELECT row_key, field, target FROM {each} links ON row_key = value"
        for key, field, target in self._db.all(sql, chosen):
            links[key].add((field, target))
        labels: dict[int, set[str]] = {key: set() for key in keys}
        sql = f"SELECT row_key, label FROM {each} labels ON row_key = value"
        for key, label in self._db.all(sql, chosen):
            labels[key].add(label)
        no_vectors, wrong_keywords = self._vectors.missing(keys), self._keywords.mismatched(rows)
        wrong_keywords |= self._facts.mismatched(rows)
        stale = {}
        for row in rows:
            sound = {
                "label": labels[row.key] == labels_of(row),
                "vector": row.key not in no_vectors or not indexed_texts(row),
                "key": indexed.get(row.key) == _indexed(row),
                "link": links[row.key] == _links(row),
                "keyword": row.key not in wrong_keywords,
            }
            stale[row.key] = [name for name, fine in sound.items() if not fine]
        return stale

    def dangling_links(self) -> list[tuple[str, str]]:
        """Row and target, for each link that neither resolves nor is marked outside the vault."""
        return self._db.all(
            """SELECT (SELECT id FROM rows WHERE key = row_key), target FROM links
               WHERE (target IN (SELECT id FROM rows)) = (target IN (SELECT id FROM outside))"""
        )

    def rebuild_indexes(self) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM links")
            self._db.run("DELETE FROM outside")
            self._db.run("DELETE FROM labels")
            self._keywords.start_over()
            self._facts.start_over()
            for row in self.each():
                if row.database in COLLECTIONS:
                    sql = f"UPDATE rows SET ({_INDEXED}) = (?, ?, ?, ?, ?, ?) WHERE key = ?"
                    self._db.run(sql, [*_indexed(row), row.key])
                    self._write_links(row.key, _links(row))
                    self._add_labels(row.key, labels_of(row))
                    self._keywords.update(row, None)
                    self._facts.update(row, None)

    def _add_labels(self, key: int, labels: set[str]) -> None:
        self._db.run_many("INSERT INTO labels VALUES (?, ?)", [(label, key) for label in labels])

    def _write_links(self, key: int, links: set[tuple[str, str]]) -> None:
        self._db.run("DELETE FROM links WHERE row_key = ?", [key])
        self._db.run_many("INSERT INTO links VALUES (?, ?, ?)", [(key, *link) for link in links])
        # A target that we do not hold counts as outside the vault until it arrives.
        self._db.run_many(
            "INSERT OR IGNORE INTO outside SELECT ?1 WHERE ?1 NOT IN (SELECT id FROM rows)",
            [(target,) for _, target in links],
        )

    def select(self, clause: str, parameters: Parameters) -> list[Row]:
        """Only for use inside this package, as `clause` is SQL."""
        found = self._db.all(f"SELECT {_READ} FROM rows WHERE {clause}", parameters)
        return [self._row(*columns) for columns in found]

    def _row(self, key: int, row_id: str, database: str, state: str, *rest: Any) -> Row:
        created_at, edited_at, created_by, edited_by, fields, to_base, body = rest
        local = self._db.loads(fields)
        if body:
            local[BODY] = body
        base = None
        if to_base is not None:
            base = dict(local) if to_base == "{}" else patched(local, self._db.loads(to_base))
        made = (created_at, edited_at, created_by, edited_by)
        return Row(row_id, database, local, base, *made, hidden=state == "hidden", key=key)


def _indexed(row: Row) -> tuple[Any, ...]:
    state = "hidden" if row.hidden else "archived" if row.archived else "live"
    derived = derived_values(row)
    keys = (natural_key(row), row.local.get(Field.LORE_ID), dumps(derived) if derived else None)
    return (row.collection, state, row.title, *keys)


def _links(row: Row) -> set[tuple[str, str]]:
    return {(name, target) for name in row.record.links for target in row.local.get(name, ())}
