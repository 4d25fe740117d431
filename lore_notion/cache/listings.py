"""Rows that match a `Filter`."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from lore_notion.cache.database import Database, dumps
from lore_notion.cache.filters import where
from lore_notion.cache.rows import Rows
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row

Place = tuple[str, int]  # a row's place in a listing: when it was edited, and its key
# A row's key, id, collection and title, and some values. Rows may share a list: never change one.
Cells = tuple[int, str, str, str, list[Any]]

_SCANNED = " || char(10) || ".join(
    [
        "title",
        *(f"coalesce(json_extract(fields, '$.{n}'), '')" for n in (Field.KEYWORDS, Field.SYNOPSIS)),
    ]
)
_IN_PROJECTS_OR_NONE = """(
    key IN (SELECT row_key FROM links
            WHERE target IN (SELECT value FROM json_each(?)) AND field = 'Project')
    OR NOT EXISTS (SELECT 1 FROM links WHERE row_key = key AND field = 'Project'))"""
_FIRST_BATCH = 32
_BATCH = 500
_LAST_LETTER = "\U0010ffff"


def place_of(row: Row) -> Place:
    return row.edited_at, row.key


class Listings:
    def __init__(self, db: Database, rows: Rows) -> None:
        self._db = db
        self._rows = rows
        db.connection.create_function("casefold", 1, str.casefold, deterministic=True)

    def find(
        self, wanted: Filter, limit: int = -1, *, containing: str = "", after: Place | None = None
    ) -> list[Row]:
        """Last edited first. `containing` looks in title, Keywords and Synopsis, in any case."""
        found: list[Row] = []
        # The index gives this order within one collection, so each is read apart.
        for collection in wanted.collections:
            clause, parameters = where(replace(wanted, collections=[collection]))
            if containing:
                clause += f" AND instr(casefold({_SCANNED}), ?)"
                parameters.append(containing.casefold())
            if after:
                clause += " AND (edited_at, key) < (?, ?)"
                parameters += after
            order = "ORDER BY edited_at DESC, key DESC LIMIT ?"
            found += self._rows.select(f"{clause} {order}", [*parameters, limit])
        found.sort(key=place_of, reverse=True)
        return found if limit < 0 else found[:limit]

    def keys_by_time(self, wanted: Filter, containing: str = "") -> Sequence[int]:
        """The keys of what `find` gives, for one collection."""
        clause, parameters = where(wanted)
        if containing:
            clause += f" AND instr(casefold({_SCANNED}), ?)"
            parameters.append(containing.casefold())
        sql = f"SELECT key FROM rows WHERE {clause} ORDER BY edited_at DESC, key DESC"
        return array("q", (key for (key,) in self._db.each(sql, parameters)))

    def newest(self, wanted: Filter) -> Iterator[Row]:
        """As `find`, but read only as far as the caller goes."""
        after, size = None, _FIRST_BATCH
        while batch := self.find(wanted, size, after=after):
            yield from batch
            if len(batch) < size:
                return
            after, size = place_of(batch[-1]), min(size * 4, 2_000)

    def each(self, wanted: Filter) -> Iterator[Row]:
        """In the order stored and in constant memory. Other projects' rows are never read."""
        for clause, parameters in self._batches(wanted):
            yield from self._rows.select(clause, parameters)

    def cells(self, wanted: Filter, names: Sequence[Field]) -> Iterator[Cells]:
        """As `each`, but several times as quick, as it reads only these two or more fields."""
        paths = ", ".join(f"""'$."{name}"'""" for name in names)
        columns = f"key, id, collection, title, json_extract(fields, {paths})"
        loads = lru_cache(_BATCH)(self._db.loads)
        for clause, parameters in self._batches(wanted):
            found = self._db.all(f"SELECT {columns} FROM rows WHERE {clause}", parameters)
            for key, row_id, collection, title, values in found:
                yield key, row_id, collection, title, loads(values)

    def _batches(self, wanted: Filter) -> Iterator[tuple[str, list[Any]]]:
        """Clauses that each match some of the rows. The indexes alone choose those to look at."""
        sql = "SELECT key FROM rows WHERE collection = ? AND state = 'live'"
        projects = []
        if wanted.project_ids is not None:
            sql, projects = f"{sql} AND {_IN_PROJECTS_OR_NONE}", [dumps([*wanted.project_ids])]
        for collection in wanted.collections:
            keys = sorted(self._db.column(sql, [collection, *projects]))
            rest = replace(wanted, collections=[collection], project_ids=None)
            clause, parameters = where(rest, by_key=True)
            clause += " AND key IN (SELECT value FROM json_each(?)) ORDER BY key"
            for start in range(0, len(keys), _BATCH):
                yield clause, [*parameters, dumps(keys[start : start + _BATCH])]

    def with_key_prefix(self, prefix: str) -> list[Row]:
        """The live rows whose natural key starts with `prefix`, oldest first."""
        clause = "natural_key >= ? AND natural_key < ? ORDER BY base IS NULL, created_at, id"
        return self._rows.select(clause, [prefix, prefix + _LAST_LETTER])

    def session_neighbours(self, keys: Collection[int]) -> list[tuple[int, int]]:
        """Each key with that of the row just before it, and just after it, in the same session."""
        nearest = (
            "SELECT {}(row_key) FROM labels WHERE label = own.label AND row_key {} own.row_key"
        )
        sql = f"""SELECT row_key, ({nearest.format("max", "<")}), ({nearest.format("min", ">")})
                  FROM labels AS own WHERE row_key IN (SELECT value FROM json_each(?))
                  AND +label GLOB 'session *'"""
        found = self._db.all(sql, [dumps([*keys])])
        return [(key, other) for key, *others in found for other in others if other]

    def any(self, wanted: Filter) -> bool:
        clause, parameters = where(wanted)
        return bool(self._db.value(f"SELECT 1 FROM rows WHERE {clause} LIMIT 1", parameters))

    def count(self, wanted: Filter) -> int:
        clause, parameters = where(wanted)
        return int(self._db.value(f"SELECT count(*) FROM rows WHERE {clause}", parameters))

    def keys(self, wanted: Filter, among: Collection[int] | None = None) -> list[int]:
        clause, parameters = where(wanted, by_key=True)
        if among is not None:
            clause += " AND key IN (SELECT value FROM json_each(?))"
            parameters.append(dumps([*among]))
        return self._db.column(f"SELECT key FROM rows WHERE {clause}", parameters)
